package fastjson_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/fastjson"
	"paddock/internal/testkit/testenv"
)

type landing struct {
	Slot        *uint64         `json:"slot"`
	Transaction json.RawMessage `json:"transaction"`
	Data        []byte          `json:"data"`
	Meta        struct {
		Err          any      `json:"err"`
		PostBalances []uint64 `json:"postBalances"`
		LogMessages  []string `json:"logMessages"`
	} `json:"meta"`
}

func requireSameAsStandard(t *testing.T, text []byte) {
	var got, want landing
	if err := fastjson.Unmarshal(text, &got); json.Unmarshal(text, &want) != nil {
		require.Error(t, err, "%.200s", text)
	} else {
		require.NoError(t, err, "%.200s", text)
		require.Equal(t, want, got)
	}
}

func FuzzUnmarshal_ReadsWhatTheStandardDecoderReads(f *testing.F) {
	for _, seed := range []string{
		`{"slot": 18446744073709551615, "data": "AQI=", "transaction": null, "meta": {"err": {"a": [1]}, "postBalances": []}}`,
		`{"SLOT": 1, "\u0073lot": 2, "s_lot": 3, "meta": null}`, "{\"meta\": {\"logMessages\": [\"\\ud800\\\"\xff\", null]}}",
		`{"slot": 18446744073709551616}`, `{"slot": -1}`, `{"slot": 1.0}`, `{"slot": "1"}`, `{"other": [1,]}`, `{} x`, `{"\`, ``, `null`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(requireSameAsStandard)
}

func recordedLandings(t testing.TB) (texts [][]byte) {
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "*.json"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var compact bytes.Buffer
		if bytes.Contains(text, []byte(`"postBalances"`)) && json.Compact(&compact, text) == nil {
			texts = append(texts, compact.Bytes())
		}
	}
	require.NotEmpty(t, texts)
	return texts
}

func TestUnmarshal_ReadsMainnetAsTheStandardDecoderDoes(t *testing.T) {
	t.Parallel()
	for _, text := range recordedLandings(t) {
		requireSameAsStandard(t, text)
	}
}

func BenchmarkUnmarshal(b *testing.B) {
	texts := recordedLandings(b)
	for name, unmarshal := range map[string]func([]byte, any) error{"fast": fastjson.Unmarshal, "standard": json.Unmarshal} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, text := range texts {
					require.NoError(b, unmarshal(text, new(landing)))
				}
			}
		})
	}
}
