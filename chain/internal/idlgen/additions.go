package main

import (
	"fmt"
	"slices"
)

// additions bring a package's IDL up to date with the program.
type additions struct {
	// fields are appended to the struct of that name.
	fields map[string][]field
	errors []programError
}

type field struct{ name, kind string }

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
	return nil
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
