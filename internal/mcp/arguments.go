package mcp

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

// Models and clients send objects as JSON text, numbers in quotes, and blanks for the options that they do not use.
// This file rewrites those to what they plainly mean, by the tool's own schema, before anything is parsed strictly.
// What it cannot read it leaves as it is, for the strict parser to name.

// textKey is the one key that a free-form object declares. It holds the whole object as JSON text.
const textKey = "json"

type members = map[string]json.RawMessage

// plainArguments also takes a whole action in place of its name, as models that copy an example often send it.
func plainArguments(schema *jsonschema.Schema, arguments json.RawMessage) json.RawMessage {
	given, isObject := objectIn(arguments)
	if whole, nested := objectIn(given["action"]); isObject && nested && schema.Properties["args"] != nil {
		for key, value := range whole {
			if key != "action" && !isBlank(given[key]) {
				return arguments
			}
			given[key] = value
		}
		arguments = encode(given)
	}
	return plain(schema, "", arguments)
}

func plain(schema *jsonschema.Schema, name string, value json.RawMessage) json.RawMessage {
	switch schema.Type {
	case "object":
		if given, isObject := objectIn(value); isObject {
			return encode(plainMembers(schema, name, given))
		}
	case "array":
		var items []json.RawMessage
		if strictjson.Decode(unquoted(value), &items) == nil && items != nil {
			for i, item := range items {
				items[i] = plain(schema.Items, "", item)
			}
			return encode(items)
		}
	case "integer", "boolean":
		if inner := unquoted(value); json.Valid(inner) {
			return inner
		}
	}
	return value
}

func plainMembers(schema *jsonschema.Schema, name string, given members) members {
	if inner, isObject := objectIn(given[textKey]); isObject && schema.Properties[textKey] != nil {
		delete(given, textKey)
		for key, value := range inner {
			if isBlank(given[key]) {
				given[key] = value
			} else if !bytes.Equal(given[key], value) {
				given[textKey] = value // The two disagree, so the strict parser must meet an unknown key.
			}
		}
	}
	for key, value := range given {
		declared, property := propertyOf(schema, key)
		if property != nil {
			given[key] = plain(property, declared, value)
		}
		// Only a declared option, or an account, has a safe default. A blank for an instruction's argument may stand
		// where a bound belongs, and an empty list of remaining accounts is a choice.
		isOption := (property != nil && !slices.Contains(schema.Required, declared)) || name == "accounts"
		if isOption && isUnused(declared, given[key]) {
			delete(given, key)
		}
	}
	return given
}

func propertyOf(schema *jsonschema.Schema, key string) (string, *jsonschema.Schema) {
	for declared, property := range schema.Properties {
		if names.Fold(declared) == names.Fold(key) {
			return declared, property
		}
	}
	return "", nil
}

func isUnused(name string, value json.RawMessage) bool {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil || items == nil {
		return isBlank(value)
	}
	// A list that was filled with one item of blanks is as unused as an empty one.
	return name != "remainingAccounts" && !slices.ContainsFunc(items, func(item json.RawMessage) bool {
		fields, isObject := objectIn(item)
		return !isObject || slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(field json.RawMessage) bool {
			return !isBlank(field) && string(field) != "[]"
		})
	})
}

// isBlank is never true of a 0 or a false.
func isBlank(value json.RawMessage) bool {
	text := string(bytes.TrimSpace(unquoted(value)))
	return text == "" || string(value) == "null" || text == "{}"
}

// objectIn reads an object, or a string that holds one.
func objectIn(value json.RawMessage) (given members, isObject bool) {
	return given, strictjson.Decode(unquoted(value), &given) == nil && given != nil
}

// unquoted gives the text of a JSON string, and any other value as it is.
func unquoted(value json.RawMessage) json.RawMessage {
	var text string
	if !bytes.HasPrefix(bytes.TrimSpace(value), []byte(`"`)) || json.Unmarshal(value, &text) != nil {
		return value
	}
	return json.RawMessage(strings.TrimSpace(text))
}

func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value) // Its parts were read as JSON.
	return text
}
