package mcp

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

// actionName and actionArgs are raw JSON, with schemas of their own, so that the server judges the agent's very text.
type (
	actionName struct{ json.RawMessage }
	actionArgs struct{ json.RawMessage }
)

func text(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

func object(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Description: description}
}

func argsSchema() *jsonschema.Schema {
	type properties = map[string]*jsonschema.Schema
	instruction := &jsonschema.Schema{Type: "object", Required: []string{"program", "instruction"}, Properties: properties{
		"program":     text("The program's name or id."),
		"instruction": text("The instruction's name."),
		"args":        object("Its arguments by name, with integers as strings."),
		"accounts":    object("Addresses by account name. Give only those that sandbox_rules lists; the rest are filled in."),
		"remainingAccounts": {Type: "array", Items: &jsonschema.Schema{
			Type: "object", Required: []string{"address"}, Properties: properties{"address": {Type: "string"}, "writable": {Type: "boolean"}},
		}},
	}}
	return &jsonschema.Schema{Type: "object", Description: "The action's arguments. Give only those of its kind.", Properties: properties{
		"program":                       text(`For call: the program, such as "Pump.fun".`),
		"function":                      text(`For call: one of its functions in sandbox_rules, such as "buy" or "sell".`),
		"input":                         object("For call: the function's input."),
		"instructions":                  {Type: "array", Description: "For invoke: 1 to 32 instructions, run as one transaction.", Items: instruction},
		"lamports":                      text(`For withdraw: how many, or "all".`),
		"computeUnitLimit":              {Type: "integer", Description: "Rarely needed."},
		"computeUnitPriceMicroLamports": text("The priority fee. Rarely needed."),
		"transactionFormat":             {Type: "string", Enum: []any{"v0", "v1"}, Description: "Rarely needed."},
	}}
}

func inputSchema[T any]() *jsonschema.Schema {
	return schemaFor[T](map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[actionName]():                 {Type: "string", Enum: []any{sandbox.ActionCall, sandbox.ActionInvoke, sandbox.ActionWithdraw}},
		reflect.TypeFor[sandbox.Status]():             text("Only this status: " + names.OneOf(sandbox.Statuses()) + "."),
		reflect.TypeFor[actionArgs]():                 argsSchema(),
		reflect.TypeFor[map[string]json.RawMessage](): {Type: "object"},
		reflect.TypeFor[[]sandbox.Seed]():             {Type: "array", Items: schemaFor[sandbox.Seed](nil)},
	})
}

// outputSchema requires no key and forbids none: a refusal comes back in the same place, and a newer server may add keys.
func outputSchema[T any]() *jsonschema.Schema {
	schema := schemaFor[T](map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[sandbox.Amount]():      {Type: "string"},
		reflect.TypeFor[sandbox.Delta]():       {Type: "string"},
		reflect.TypeFor[time.Time]():           {Type: "string"},
		reflect.TypeFor[json.RawMessage]():     {Description: "Any JSON."},
		reflect.TypeFor[sandbox.Action]():      object("Arguments for sandbox_preview or sandbox_invoke."),
		reflect.TypeFor[sandbox.Refusal]():     object("A refusal: code, rule, error and hint."),
		reflect.TypeFor[sandbox.Timeline]():    object("When the action reached each stage."),
		reflect.TypeFor[sandbox.Instruction](): object("A call: program, programName, name, args, and in inner the calls that it made."),
	})
	if cursor := schema.Properties["nextCursor"]; cursor != nil {
		cursor.Type, cursor.Types = "", []string{"null", "string"}
	}
	loosen(schema)
	return schema
}

func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	schema.Required, schema.AdditionalProperties, schema.Minimum, schema.Maximum = nil, nil, nil, nil
	loosen(schema.Items)
	for _, property := range schema.Properties {
		loosen(property)
	}
}

func schemaFor[T any](overrides map[reflect.Type]*jsonschema.Schema) *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: overrides})
	if err != nil {
		panic(fmt.Sprintf("a tool's type has no schema: %v", err))
	}
	return schema
}
