package mcp

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
)

func TestTools_InputSchemas_KeepToWhatEveryProviderTakes(t *testing.T) {
	t.Parallel()
	var walk func(place string, schema map[string]any)
	walk = func(place string, schema map[string]any) {
		for key := range schema {
			require.Contains(t, []string{"type", "description", "properties", "required", "items", "enum"}, key, place)
		}
		require.Contains(t, []any{"object", "array", "string", "integer", "boolean"}, schema["type"], place)
		inner, _ := schema["properties"].(map[string]any)
		require.Equal(t, schema["type"] == "object", len(inner) > 0, place)
		if schema["type"] == "array" {
			inner = map[string]any{"[]": schema["items"]}
		}
		for name, property := range inner {
			require.NotEmpty(t, property.(map[string]any)["description"], place+"."+name)
			walk(place+"."+name, property.(map[string]any))
		}
	}
	for _, tool := range tools() {
		var schema map[string]any
		require.NoError(t, json.Unmarshal(encode(tool.definition.InputSchema), &schema))
		require.Contains(t, schema["properties"], "detail", tool.definition.Name)
		walk(tool.definition.Name, schema)
	}
}

func TestPlainArguments_MeanWhatTheyPlainlyMean(t *testing.T) {
	t.Parallel()
	schema := invokeTool().definition.InputSchema.(*jsonschema.Schema)
	const buy = `{"action": "call", "args": {"program": "P", "function": "buy", "input": {"mint": "M", "lamports": 9007199254740993}}}`
	const input = `"{\"mint\": \"M\", \"lamports\": 9007199254740993}"`
	invoke := func(rest string) string {
		return `{"action": "invoke", "args": {"instructions": [{"program": "P", "instruction": "sell"` + rest + `}]}}`
	}
	for given, want := range map[string]string{
		string(encode(buy)):                       buy,
		`{"action": ` + buy + `, "args": {}}`:     buy,
		`{"action": ` + string(encode(buy)) + `}`: buy,
		`{"action": "call", "args": {"program": "P", "function": "buy", "input": ` + input + `}}`:                       buy,
		`{"action": "call", "args": {"program": "P", "function": "buy", "input": {"mint": "", "json": ` + input + `}}}`: buy,
		`{"sandbox": " ", "detail": null, "waitSeconds": "", "action": "call", "args": {"program": "P", "function": "buy", "lamports": "",
			"instructions": [{"program": "", "instruction": "", "args": {"json": ""}, "remainingAccounts": []}], "transactionFormat": "",
			"input": {"mint": "M", "lamports": 9007199254740993, "amount": "", "slippageBps": null, "json": ""}}}`: buy,
		`{"waitSeconds": "5", "args": {"input": {}, "instructions": "[]"}}`:              `{"waitSeconds": 5, "args": {}}`,
		invoke(`, "accounts": {"mint": "M", "user": ""}, "args": "{\"amount\": \"1\"}"`): invoke(`, "accounts": {"mint": "M"}, "args": {"amount": "1"}`),
	} {
		got := plainArguments(schema, json.RawMessage(given))
		require.JSONEq(t, want, string(got), given)
		if want == buy {
			require.Contains(t, string(got), "9007199254740993")
		}
	}
	for _, kept := range []string{
		`{"waitSeconds": 0, "args": {"computeUnitPriceMicroLamports": "0", "input": {"slippageBps": 0, "minOut": ""}}}`,
		invoke(`, "args": {"minSolOutput": "", "maxCost": null, "exact": false}, "remainingAccounts": []`),
		invoke(`, "remainingAccounts": [{"address": "A", "writable": false}]`),
		`{"action": ` + buy + `, "args": {"lamports": "1"}}`,
		`{"args": {"input": {"unknown": ""}}}`,
	} {
		require.JSONEq(t, kept, string(plainArguments(schema, json.RawMessage(kept))))
	}
	const twice = `{"args": {"lamports": "1", "lamports": "2"}}`
	require.Equal(t, twice, string(plainArguments(schema, json.RawMessage(twice))), "the strict parser must meet both")
	require.Contains(t, string(plainArguments(schema, json.RawMessage(`{"args": {"input": {"mint": "A", "json": "{\"mint\": \"B\"}"}}}`))), `"json"`)
}

func TestIsOwnOrigin(t *testing.T) {
	t.Parallel()
	const public = "https://paddock.example/"
	require.True(t, isOwnOrigin("https://paddock.example", "api:8080", public))
	require.True(t, isOwnOrigin("http://127.0.0.1:8080", "127.0.0.1:8080", ""))
	for _, origin := range []string{"http://paddock.example", "https://paddock.example.other.example", "null", "http://127.0.0.1:9000"} {
		require.False(t, isOwnOrigin(origin, "127.0.0.1:8080", public), origin)
	}
	require.False(t, isOwnOrigin("http://rebound.example:8080", "rebound.example:8080", ""))
}
