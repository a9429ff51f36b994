package strictjson_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

type limit struct {
	Lamports      sandbox.Amount `json:"lamports"`
	WindowSeconds uint8          `json:"windowSeconds,omitempty"`
}

type embedded struct {
	Enabled bool `json:"enabled"`
}

type document struct {
	embedded
	Name   string                     `json:"name"`
	Limits []*limit                   `json:"limits"`
	Args   map[string]json.RawMessage `json:"args"`
	Extra  any                        `json:"extra"`
	When   time.Time                  `json:"when"`
	Offset int16
	Hidden string `json:"-"`
}

const sample = "\ufeff" + `{"NAME": "a\u00e9\\u0000", "enabled": true, "offset": -3, "when": "2026-01-02T00:00:00Z",
	"limits": [{"lamports": 18446744073709551615, "window_seconds": "7"}, null],
	"args": {"Max_Cost": [1, {"a": null}], "none": null}, "extra": [9007199254740993]}`

func TestDecode_AnySpelling(t *testing.T) {
	t.Parallel()
	var got document
	require.NoError(t, strictjson.Decode([]byte(sample), &got))
	require.Equal(t, document{
		embedded: embedded{true}, Name: `aé\u0000`, Offset: -3, When: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC),
		Limits: []*limit{{Lamports: 1<<64 - 1, WindowSeconds: 7}, nil},
		Args:   map[string]json.RawMessage{"Max_Cost": []byte(`[1, {"a": null}]`), "none": []byte("null")},
		Extra:  []any{json.Number("9007199254740993")},
	}, got)
}

func TestDecode_NamesThePlace(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\n\"limits\": [{},\n{\"lamport\": 1}]}": "line 3: limits[1].lamport: unknown key; the keys here are lamports, windowSeconds",
		`{"hidden": "x"}`:                         "line 1: hidden: unknown key",
		`{"name": "a", "Na_me": "b"}`:             "Na_me: this key is given twice",
		`{"args": {"a": 1, "a": 2}}`:              "args.a: this key is given twice",
		`{"args": {"a": {"b": 1, "\u0062": 2}}}`:  "args.a.b: this key is given twice",
		`{"limits": [{"windowSeconds": 256}]}`:    "limits[0].windowSeconds: want a whole number from 0 to 255, not 256",
		`{"limits": [{"lamports": 1.5}]}`:         `limits[0].lamports: "1.5" is not a whole number`,
		`{"offset": 1e2}`:                         "offset: want a whole number",
		`{"limits": {}}`:                          "limits: want a list, not an object",
		`{"enabled": "yes"}`:                      `enabled: want true or false, not "yes"`,
		`{"name": 5}`:                             "name: want a string, not 5",
		`[]`:                                      "line 1: want an object, not a list",
		`{"name": "\u0000"}`:                      "name: text may not hold a NUL character",
		"{\n\"name\": \"\xff\"}":                  "line 2: the text is not UTF-8",
		"{}\n{}":                                  "line 2: there is more text after the JSON value",
		"{\n\"name\": \"a\",\n}":                  "line 3: not valid JSON",
		`{"name":`:                                "the JSON ends too soon",
		" ":                                       "the document is empty",
		`{"\u001b[2J": 1}`:                        `\x1b[2J: unknown key`,
		strings.Repeat("[", 1<<20):                "not valid JSON",
		`{"extra":` + nested(strictjson.MaxDepth) + `}`: "nested more than 32 deep",
	} {
		require.ErrorContains(t, strictjson.Decode([]byte(text), new(document)), want)
	}
	require.NoError(t, strictjson.Decode([]byte(`{"extra":`+nested(strictjson.MaxDepth-1)+`}`), new(document)))
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// FuzzDecode holds what is accepted to what encoding/json reads.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{sample, `{"a":[1,"\"",{"b":null}] }`, `"\\"`, `-0.1e3`, nested(40)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = strictjson.Decode(data, new(document))
		var got, want map[string][]string
		if strictjson.Decode(data, &got) == nil {
			require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &want))
			require.Equal(t, want, got)
		}
	})
}
