// Package exportfile writes and reads the files into which retention moves old history.
// A file is gzipped, and holds a heading and then one record of JSON on each line.
package exportfile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// heading is the first line. Its number is the format's version.
const heading = `{"paddockHistoryExport":1}`

// maxLineBytes is far above a record with its raw transaction, which is some tens of kilobytes.
const maxLineBytes = 64 << 20

// Write makes a file of records, and gives their number. When it returns nil the file is on disk under its name, and
// has been read back and found to hold what was written. Until then it is at partialPath, which it replaces.
func Write[Record any](path, partialPath string, records iter.Seq2[Record, error]) (count int, err error) {
	defer os.Remove(partialPath) // It is gone already unless something failed.
	written, err := writeSynced(partialPath, records)
	if err != nil {
		return 0, err
	}
	count, read, err := digest(partialPath)
	if err != nil {
		return 0, err
	}
	if !bytes.Equal(read, written) {
		return 0, fmt.Errorf("%s does not read back as it was written", partialPath)
	}
	if err := os.Rename(partialPath, path); err != nil {
		return 0, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	return count, folder.Sync()
}

// writeSynced gives the SHA-256 of the records' lines.
func writeSynced[Record any](path string, records iter.Seq2[Record, error]) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	zipped, sum := gzip.NewWriter(file), sha256.New()
	if _, err := io.WriteString(zipped, heading+"\n"); err != nil {
		return nil, err
	}
	lines := json.NewEncoder(io.MultiWriter(zipped, sum))
	lines.SetEscapeHTML(false)
	for record, err := range records {
		if err == nil {
			err = lines.Encode(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return sum.Sum(nil), errors.Join(zipped.Close(), file.Sync(), file.Close())
}

// Count reads a file to its end, which checks its checksum, and gives the number of its records.
func Count(path string) (int, error) {
	count, _, err := digest(path)
	return count, err
}

func digest(path string) (count int, sha []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, nil, err
	}
	defer file.Close()
	sum := sha256.New()
	for line, err := range Read(file) {
		if err != nil {
			return 0, nil, fmt.Errorf("%s: %w", path, err)
		}
		count++
		sum.Write(append(line, '\n'))
	}
	return count, sum.Sum(nil), nil
}

// Read yields each record without holding the file. A file that is cut short or damaged ends with an error.
func Read(file io.Reader) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		unzipped, err := gzip.NewReader(file)
		if err != nil {
			yield(nil, fmt.Errorf("expected a .jsonl.gz file as retention writes it: %w", err))
			return
		}
		lines := bufio.NewScanner(unzipped)
		lines.Buffer(nil, maxLineBytes)
		if (!lines.Scan() || lines.Text() != heading) && lines.Err() == nil {
			yield(nil, fmt.Errorf("expected a file that retention wrote, whose first line is %s", heading))
			return
		}
		for lines.Scan() {
			if !yield(bytes.Clone(lines.Bytes()), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, fmt.Errorf("the file is cut short or damaged: %w", err))
		}
	}
}
