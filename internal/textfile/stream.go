package textfile

import (
	"bufio"
	"io"
)

// Stream gives a reader's text as UTF-8 with no byte order mark, for a file too large to hold. Line ends stay as they are.
func Stream(reader io.Reader) io.Reader {
	buffered := bufio.NewReader(reader)
	start, _ := buffered.Peek(4)
	if wide, _ := wideEncoding(start); wide != nil {
		buffered = bufio.NewReader(wide.NewDecoder().Reader(buffered))
	}
	for mark, _ := buffered.Peek(3); string(mark) == "\ufeff"; mark, _ = buffered.Peek(3) {
		_, _ = buffered.Discard(len(mark))
	}
	return buffered
}
