package textfile_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"paddock/internal/base/textfile"
)

func TestClean_AnyEncodingAndLineEndingReadsTheSame(t *testing.T) {
	t.Parallel()
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`\{[a-z0-9 \n"é漢🐎]{0,40}`).Draw(t, "text")
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		saved, err := encodings[rapid.IntRange(0, len(encodings)-1).Draw(t, "encoding")].NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", ending)))
		require.NoError(t, err)
		clean, err := textfile.Clean(saved)
		require.NoError(t, err)
		require.Equal(t, text, string(clean))
		streamed, err := io.ReadAll(textfile.Stream(bytes.NewReader(saved)))
		require.NoError(t, err)
		require.Equal(t, strings.ReplaceAll(text, "\n", ending), string(streamed))
	})
}

func TestReadFrom_BadTextNamesTheCause(t *testing.T) {
	t.Parallel()
	for want, data := range map[string][]byte{
		"f.json: line 2 is not UTF-8": []byte("{\n\"caf\xe9\"}"),
		"f.json: line 3 is not UTF-8": []byte("\ufeff{\n\n\"caf\xe9\"}"),
		"f.json: line 1 is not UTF-8": []byte("\xff\xfe\x00\x00{\x00\x00\x00"), // UTF-32
		"f.json: the text ends in":    []byte("\xff\xfe{\x00}"),
		"f.json: larger than":         bytes.Repeat([]byte(" "), textfile.MaxSize+1),
	} {
		_, err := textfile.ReadFrom(bytes.NewReader(data), "f.json")
		require.ErrorContains(t, err, want)
	}
}
