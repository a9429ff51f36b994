package backfill

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestFileRecords_ReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "{\"sandbox\": {\"id\": 1},\n \"items\": [{\"id\":\"é\"}, {\"id\":\"b\"}]}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean": clean, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"bare list": `[{"id":"é"},{"id":"b"}]`, "appended pages": `{"Items":[{"id":"é"}],"nextCursor":"x"} {"items":[{"id":"b"}]}`,
	} {
		var records []string
		for record, err := range fileRecords(strings.NewReader(file)) {
			require.NoError(t, err, name)
			records = append(records, string(record))
		}
		require.Equal(t, []string{`{"id":"é"}`, `{"id":"b"}`}, records, name)
	}
}

func TestFileRecords_NamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		``:                      "after record 0: the file ends too soon",
		`{"items":[{"id":"a"},`: "after record 1: the file ends too soon",
		`{"sol":"1"}`:           "expected what",
		`id,status`:             "invalid character",
		`["` + strings.Repeat("x", 3*maxRecordBytes) + `"]`: "larger than 4 MB",
	} {
		var last error
		for _, err := range fileRecords(strings.NewReader(file)) {
			last = err
		}
		require.ErrorContains(t, last, want)
	}
}
