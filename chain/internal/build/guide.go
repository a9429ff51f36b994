package build

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// Guide describes the named instructions of a program, in that order, and the functions that they make possible.
// Detail says of an instruction whether to list all its accounts.
func (p *Program) Guide(instructions []string, detail func(instruction string) bool) sandbox.ProgramGuide {
	guide := sandbox.ProgramGuide{ProgramID: p.ID.String(), Name: p.Name, Instructions: []sandbox.InstructionGuide{}}
	var listed []string
	for _, name := range instructions {
		t, ok := p.target(name)
		if !ok || p.isSwapOnly() || slices.Contains(listed, t.name) {
			continue
		}
		listed = append(listed, t.name)
		entry := t.guide()
		if !detail(t.name) {
			entry.AllAccounts = nil
		}
		guide.Instructions = append(guide.Instructions, entry)
	}
	for _, f := range p.functions() {
		if slices.ContainsFunc(f.Forms, func(form string) bool { return slices.Contains(listed, form) }) {
			example := sandbox.Action{Action: sandbox.ActionCall, Args: sandbox.Args{Program: p.Name, Function: f.Name}}
			_ = json.Unmarshal([]byte(f.Example), &example.Args.Input) // The example is a constant, and a test builds each one.
			guide.Functions = append(guide.Functions, sandbox.FunctionGuide{Name: f.Name, Summary: f.Summary, Input: maps.Clone(f.Input), Example: example})
		}
	}
	return guide
}

func (t target) guide() sandbox.InstructionGuide {
	if t.base != nil {
		return t.baselineGuide()
	}
	guide := sandbox.InstructionGuide{Name: t.name, Args: map[string]string{}, Accounts: t.recipe.Missing(nil)}
	fields := t.recipe.Instruction.Fields
	for _, field := range fields {
		guide.Args[field.Name] = describeType(field.Type, nil)
		if field.Type.Omissible() || t.recipe.Defaults[field.Name] != nil {
			guide.Args[field.Name] += "?"
		}
	}
	for _, slot := range t.recipe.Slots() {
		guide.AllAccounts = append(guide.AllAccounts,
			sandbox.AccountGuide{Name: slot.Name, Writable: slot.Writable, Signer: slot.Signer, Optional: slot.Optional, Default: slot.Rule})
	}
	return guide
}

// baselineDefaults says what fillBaseline works out, by instruction and account.
var baselineDefaults = map[string]map[string]string{
	"transfer":     {"source": "ata(wallet, mint, programOf(mint))"},
	"closeAccount": {"account": "ata(wallet, mint, programOf(mint))", "destination": "wallet"},
	"syncNative":   {"account": "the wallet's wrapped SOL account"},
	"create": {
		"account": "ata(owner, mint, tokenProgram)", "owner": "wallet",
		"systemProgram": baseline.System.String(), "tokenProgram": "programOf(mint)",
	},
}

func (t target) baselineGuide() sandbox.InstructionGuide {
	guide := sandbox.InstructionGuide{Name: t.name, Args: map[string]string{}}
	for _, arg := range t.base.Args {
		guide.Args[arg.Name] = arg.Type.String()
	}
	if t.name == "transferChecked" {
		guide.Args["decimals"] += "?"
	}
	defaults := baselineDefaults[strings.TrimSuffix(strings.TrimSuffix(t.name, "Checked"), "Idempotent")]
	for i, name := range accountNames(t.program.ID, t.base) {
		account := sandbox.AccountGuide{Name: name, Default: defaults[name]}
		if i < len(t.base.Accounts) {
			account.Writable, account.Signer = t.base.Accounts[i].Writable, t.base.Accounts[i].Signer
			if account.Signer {
				account.Default = "wallet"
			}
			guide.AllAccounts = append(guide.AllAccounts, account)
		}
		if account.Default == "" {
			guide.Accounts = append(guide.Accounts, name)
		}
	}
	return guide
}

// describeType spells a type out as its JSON is shaped. A type within itself, or deep within others, is only named.
func describeType(t *idl.Type, within []*idl.Type) string {
	const deepest = 6
	if t = t.Unwrapped(); slices.Contains(within, t) || len(within) > deepest {
		return t.String()
	}
	within = append(within, t)
	switch t.Kind {
	case idl.Struct:
		return describeFields(t.Fields, within)
	case idl.Enum:
		variants := make([]string, len(t.Variants))
		for i, variant := range t.Variants {
			if variants[i] = variant.Name; len(variant.Fields) > 0 {
				variants[i] = "{" + variant.Name + ": " + describeFields(variant.Fields, within) + "}"
			}
		}
		return strings.Join(variants, " | ")
	case idl.Vec:
		return "[" + describeType(t.Elem, within) + "]"
	case idl.Array:
		return "[" + describeType(t.Elem, within) + "; " + strconv.Itoa(t.Len) + "]"
	case idl.Option, idl.COption:
		return "option<" + describeType(t.Elem, within) + ">"
	default:
		return t.Name
	}
}

func describeFields(fields []idl.Field, within []*idl.Type) string {
	described := make([]string, len(fields))
	for i, field := range fields {
		described[i] = field.Name + ": " + describeType(field.Type, within)
	}
	return "{" + strings.Join(described, ", ") + "}"
}
