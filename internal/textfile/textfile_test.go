package textfile_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"paddock/internal/textfile"
)

func TestClean_AnyEncodingAndLineEndingReadsTheSame(t *testing.T) {
	t.Parallel()
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`\{[a-z0-9 \n"é漢🐎]{0,40}`).Draw(t, "text")
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		saved, err := encodings[rapid.IntRange(0, len(encodings)-1).Draw(t, "encoding")].NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", ending)))
		require.NoError(t, err)
		clean, err := textfile.Clean(saved)
		require.NoError(t, err)
		require.Equal(t, text, string(clean))
	})
}

func TestReadFrom_BadTextNamesTheCause(t *testing.T) {
	t.Parallel()
	for want, data := range map[string][]byte{
		"f.json: line 2 is not UTF-8": []byte("{\n\"caf\xe9\"}"),
		"f.json: the text ends in":    []byte("\xff\xfe{\x00}"),
		"f.json: larger than":         bytes.Repeat([]byte(" "), textfile.MaxSize+1),
	} {
		_, err := textfile.ReadFrom(bytes.NewReader(data), "f.json")
		require.ErrorContains(t, err, want)
	}
}
