// Package textfile reads text files as people save them: with a byte order mark, in UTF-16, with any line ending.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file that is read.
const MaxSize = 32 << 20

// Read returns the clean text of the file at path, or of standard input if path is "-".
func Read(path string) ([]byte, error) {
	if path == "-" {
		return ReadFrom(os.Stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(file, path)
}

// ReadFrom returns the clean text of a reader. Errors start with name.
func ReadFrom(reader io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxSize>>20)
	}
	if data, err = Clean(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// Clean returns the text as UTF-8 with no byte order mark and with lines that end in a line feed.
func Clean(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(decoderFor(data), data)
	if err != nil {
		return nil, fmt.Errorf("save the file as UTF-8: %w", err)
	}
	if bytes.HasSuffix(data, []byte(string(utf8.RuneError))) {
		return nil, errors.New("the text ends in the middle of a character; save the file again, as UTF-8")
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 or UTF-16 text; save the file as UTF-8", number)
		}
	}
	return data, nil
}

// Stream gives a reader's text as UTF-8 with no byte order mark, for a file too large to hold. Line ends stay as they are.
func Stream(reader io.Reader) io.Reader {
	buffered := bufio.NewReader(reader)
	start, _ := buffered.Peek(2)
	return transform.NewReader(buffered, decoderFor(start))
}

// decoderFor follows the byte order mark. Without one, UTF-16 shows by the zero byte in a first character that is ASCII.
func decoderFor(start []byte) transform.Transformer {
	var unmarked transform.Transformer = transform.Nop
	switch bytes.IndexByte(start[:min(len(start), 2)], 0) {
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return unicode.BOMOverride(unmarked)
}
