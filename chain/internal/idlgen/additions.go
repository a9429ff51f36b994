package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// additions bring a package's IDL up to date with the program.
type additions struct {
	// fields are appended to the struct of that name.
	fields map[string][]field
	errors []programError
	// instructions and structs are new. Only an IDL in Anchor's older format can take them.
	instructions []instruction
	structs      map[string][]field
}

type field struct {
	name string
	kind any
}

// instruction spells each account as its name and its flags, with colons between.
type instruction struct {
	name     string
	accounts []string
	args     []field
}

type programError struct {
	code int
	name string
}

// pumpBlock0Tax is the upgrade of 27 November 2026: docs/BLOCK0_TAX.md in pump-fun/pump-public-docs, at e244b35.
var pumpBlock0Tax = additions{
	fields: map[string][]field{
		"BondingCurve":                {{"created_at_slot", "u64"}, {"tax_exempt_creator", "pubkey"}},
		"Global":                      {{"min_configurable_creator_fee_bps", "u64"}, {"block0_tax_bps", "u64"}},
		"TradeEvent":                  {{"block0_fee", "u64"}},
		"PostCompleteBuyEvent":        {{"block0_fee", "u64"}},
		"UpdateCreatorFeeConfigEvent": {{"min_configurable_creator_fee_bps", "u64"}},
	},
	errors: []programError{{6111, "CreatorFeeRangeInvalid"}, {6112, "Block0TaxBpsOutOfRange"}, {6113, "MultiHopBlock0TaxLegRequired"}},
}

// apply fails on an addition that the package already has, so that it is removed when the package catches up.
func (a additions) apply(document map[string]any) error {
	for name, fields := range a.fields {
		layout, found := entryNamed(document["types"], name)["type"].(map[string]any)
		if !found {
			return fmt.Errorf("the IDL has no type %s", name)
		}
		for _, added := range fields {
			if err := appendEntry(layout, "fields", added.name, map[string]any{"type": added.kind}); err != nil {
				return err
			}
		}
	}
	for _, added := range a.errors {
		if err := appendEntry(document, "errors", added.name, map[string]any{"code": added.code}); err != nil {
			return err
		}
	}
	for _, added := range a.instructions {
		if err := appendEntry(document, "instructions", added.name, added.entry()); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.structs)) {
		layout := map[string]any{"kind": "struct", "fields": entriesOf(a.structs[name])}
		if err := appendEntry(document, "types", name, map[string]any{"type": layout}); err != nil {
			return err
		}
	}
	return nil
}

func (in instruction) entry() map[string]any {
	var accounts []any
	for _, spelled := range in.accounts {
		parts := strings.Split(spelled, ":")
		account := map[string]any{"name": parts[0]}
		for _, flag := range parts[1:] {
			account[flag] = true
		}
		accounts = append(accounts, account)
	}
	return map[string]any{"accounts": accounts, "args": entriesOf(in.args)}
}

func entriesOf(fields []field) (entries []any) {
	for _, f := range fields {
		entries = append(entries, map[string]any{"name": f.name, "type": f.kind})
	}
	return entries
}

func appendEntry(parent map[string]any, list, name string, entry map[string]any) error {
	entries, _ := parent[list].([]any)
	if entryNamed(entries, name) != nil {
		return fmt.Errorf("the package now has %s: remove it from the additions", name)
	}
	entry["name"] = name
	parent[list] = append(slices.Clip(entries), entry)
	return nil
}

func entryNamed(list any, name string) map[string]any {
	entries, _ := list.([]any)
	for _, entry := range entries {
		if entry, _ := entry.(map[string]any); entry["name"] == name {
			return entry
		}
	}
	return nil
}
