package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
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

type properties = map[string]*jsonschema.Schema

// freeForm is an object with keys of the caller's choosing. Some providers refuse an object that declares none,
// and let a model send only those that are declared.
func freeForm(description string, declared properties) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Description: description, Properties: properties{
		textKey: text("Only if you cannot send other keys here: the whole object as JSON text."),
	}}
	maps.Copy(schema.Properties, declared)
	return schema
}

func argsSchema() *jsonschema.Schema {
	instruction := &jsonschema.Schema{Type: "object", Description: "One instruction.", Required: []string{"program", "instruction"}, Properties: properties{
		"program":     text("The program's name or id."),
		"instruction": text("The instruction's name."),
		"args":        freeForm("Its arguments by name, with integers as strings.", nil),
		"accounts":    freeForm("Addresses by account name. Give only those that sandbox_rules lists; the rest are filled in.", nil),
		"remainingAccounts": {Type: "array", Description: "Accounts after those that the instruction names. Rarely needed.", Items: &jsonschema.Schema{
			Type: "object", Description: "One account.", Required: []string{"address"},
			Properties: properties{"address": text("Its address."), "writable": {Type: "boolean", Description: "Whether the instruction may change it."}},
		}},
	}}
	// A blank for a declared key is dropped, so declare none whose default is a looser bound than the caller could mean.
	input := freeForm("For call: the function's input, as sandbox_rules describes it.", properties{
		"mint":        text("The token's mint address."),
		"lamports":    text("For buy: the SOL to spend."),
		"amount":      text(`For sell, deposit and withdraw: raw token units, or "all".`),
		"slippageBps": {Type: "integer", Description: "For buy and sell: how far the price may move, in hundredths of a percent. Default 100."},
		"quoteAmount": text("For buy, in place of lamports, when the coin is priced in another token."),
		"reserve":     text("For lending, in place of mint: the reserve's address."),
		"market":      text("For lending: the market's address. Default: the main market."),
	})
	return &jsonschema.Schema{Type: "object", Description: "The action's arguments. Give only those of its kind.", Properties: properties{
		"from":                          text("For swap: what you pay with, a mint's address or SOL."),
		"to":                            text("For swap: what you get, a mint's address or SOL."),
		"amount":                        text(`For swap: lamports or raw token units of from, or "all".`),
		"slippageBps":                   {Type: "integer", Description: "For swap: how far the price may move, in hundredths of a percent. Default 100."},
		"minOut":                        text("For swap, in place of slippageBps: the least output to accept."),
		"program":                       text(`For call: the program, such as "Pump.fun".`),
		"function":                      text(`For call: one of its functions in sandbox_rules, such as "buy" or "sell".`),
		"input":                         input,
		"instructions":                  {Type: "array", Description: "For invoke: 1 to 32 instructions, run as one transaction.", Items: instruction},
		"lamports":                      text(`For withdraw: how many, or "all".`),
		"computeUnitLimit":              {Type: "integer", Description: "The most compute units. Rarely needed."},
		"computeUnitPriceMicroLamports": text("The priority fee. Rarely needed."),
		"transactionFormat":             {Type: "string", Enum: []any{"v0", "v1"}, Description: "The transaction's format. Rarely needed."},
	}}
}

func inputSchema[T any]() *jsonschema.Schema {
	schema := schemaFor[T](map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[actionName]():                 {Type: "string", Enum: []any{sandbox.ActionSwap, sandbox.ActionCall, sandbox.ActionInvoke, sandbox.ActionWithdraw}},
		reflect.TypeFor[sandbox.Status]():             text("Only this status: " + names.OneOf(sandbox.Statuses()) + "."),
		reflect.TypeFor[sandbox.Amount]():             text(""),
		reflect.TypeFor[sandbox.Quantity]():           text(""),
		reflect.TypeFor[actionArgs]():                 argsSchema(),
		reflect.TypeFor[map[string]json.RawMessage](): freeForm("", nil),
		reflect.TypeFor[map[string]string]():          freeForm("", nil),
		reflect.TypeFor[sandbox.Seed](): {Type: "object", Description: "One seed.", Required: []string{"type", "value"}, Properties: properties{
			"type": text("string, address, hex, u8 to u64, or i8 to i64."), "value": text("The seed, as text."),
		}},
	})
	narrow(schema)
	return schema
}

// narrow keeps a schema to what OpenAI, Gemini and Cursor all accept: one type for each value, and no
// additionalProperties. The server still reads a null as "not given", and still refuses an unknown key.
func narrow(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil // The library lists "null" first.
	}
	schema.AdditionalProperties = nil
	narrow(schema.Items)
	for _, property := range schema.Properties {
		narrow(property)
	}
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
	for _, holder := range []*jsonschema.Schema{schema, cmp.Or(schema.Properties["items"], schema).Items} {
		if holder != nil && holder.Properties["tokenDeltas"] != nil {
			holder.Properties["what"] = text("In a summary: what the action does, in a few words.")
		}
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
