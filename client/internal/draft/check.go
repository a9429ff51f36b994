// Package draft checks that a server's spelled-out rules say no more than the owner's file.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Check returns an error unless document is file with its defaults filled in.
func Check(file []byte, document string) error {
	want, err := sandbox.ParseRules(file)
	if err != nil {
		return fmt.Errorf("the rules file: %w", err)
	}
	got, err := sandbox.ParseRules([]byte(document))
	if err != nil {
		return fmt.Errorf("the server's draft: %w", err)
	}
	return compare(*want, *got)
}

// compare first evens out what the server may reorder or fill in, and then wants every key to be equal.
// A key that is new to the rules is therefore compared without being named here.
func compare(want, got sandbox.Rules) error {
	// A draft without the key is for an operator's own Jupiter, and cannot enable the built-in one.
	if want.AssertOnChain == nil && got.AssertOnChain != nil {
		want.AssertOnChain = defaultAssertion(got.Programs)
	}
	if key := differingKey(evenedOut(want), evenedOut(got)); key != "" {
		return errors.New("the server's draft differs from the rules file in " + key)
	}
	return checkPrograms(want.Programs, got.Programs)
}

// evenedOut keeps only the number of programs, since checkPrograms compares each of them.
func evenedOut(rules sandbox.Rules) sandbox.Rules {
	rules.Programs = make([]sandbox.ProgramRule, len(rules.Programs))
	rules.TransferAllowlist = slices.Sorted(slices.Values(rules.TransferAllowlist))
	rules.Tokens = slices.SortedFunc(slices.Values(rules.Tokens), func(a, b sandbox.TokenRule) int { return strings.Compare(a.Mint, b.Mint) })
	rules.Limits = withDefaults(rules.Limits)
	return rules
}

// differingKey gives the JSON name of the first field in which two structs differ, or nothing.
func differingKey[T any](want, got T) string {
	for field := range reflect.TypeFor[T]().Fields() {
		if !reflect.DeepEqual(reflect.ValueOf(want).FieldByIndex(field.Index).Interface(), reflect.ValueOf(got).FieldByIndex(field.Index).Interface()) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return cmp.Or(key, field.Name)
		}
	}
	return ""
}

func checkPrograms(want, got []sandbox.ProgramRule) error {
	registry, err := builtIn()
	if err != nil {
		return err
	}
	for i, program := range want {
		if known, ok := registry.Lookup(program.Name); ok && program.ProgramID == "" {
			program.ProgramID = known.ID.String()
		}
		if !sameProgram(program.ProgramID, program.Name, got[i].ProgramID, got[i].Name) {
			return fmt.Errorf("the server's draft differs from the rules file in programs[%d]; name the program by its programId", i)
		}
		if key := programDifference(program, got[i]); key != "" {
			return fmt.Errorf("the server's draft differs from the rules file in programs[%d].%s", i, key)
		}
		if key := widened(registry, program, got[i]); key != "" {
			return fmt.Errorf("the server's default for programs[%d].%s allows more than this build's; write it in the file, or use the server's version of Paddock", i, key)
		}
	}
	return nil
}

// programDifference compares two rules for the same program. A list that the file leaves out is for widened to check.
func programDifference(want, got sandbox.ProgramRule) string {
	got.ProgramID, got.Name = want.ProgramID, want.Name
	if want.Instructions == nil || sameSet(want.Instructions, got.Instructions, names.Fold) {
		got.Instructions = want.Instructions
	}
	if want.Helpers == nil || sameCalls(want.Helpers, got.Helpers) {
		got.Helpers = want.Helpers
	}
	if want.Exits == nil || sameCalls(want.Exits, got.Exits) {
		got.Exits = want.Exits
	}
	if want.Markets == nil || sameSet(want.Markets, got.Markets, strings.TrimSpace) {
		got.Markets = want.Markets
	}
	return differingKey(want, got)
}

func sameProgram(wantID, wantName, gotID, gotName string) bool {
	if wantID != "" {
		return wantID == gotID
	}
	return names.Fold(wantName) == names.Fold(gotName) || wantName == gotID
}

func sameCalls(want, got []sandbox.ProgramCalls) bool {
	return len(want) == len(got) && !slices.ContainsFunc(want, func(w sandbox.ProgramCalls) bool {
		return !slices.ContainsFunc(got, func(g sandbox.ProgramCalls) bool {
			return sameProgram(w.ProgramID, w.Name, g.ProgramID, g.Name) && sameOtherwise(w, g) &&
				(w.Instructions == nil || sameSet(w.Instructions, g.Instructions, names.Fold))
		})
	})
}

// sameOtherwise compares all but the program and its instructions.
func sameOtherwise(want, got sandbox.ProgramCalls) bool {
	got.ProgramID, got.Name, got.Instructions = want.ProgramID, want.Name, want.Instructions
	return differingKey(want, got) == ""
}

func withDefaults(limits sandbox.Limits) sandbox.Limits {
	if limits.MaxNetworkFeeLamports == nil {
		limits.MaxNetworkFeeLamports = new(sandbox.DefaultMaxNetworkFeeLamports)
	}
	if limits.PriorityFees == nil {
		limits.PriorityFees = &sandbox.LamportLimit{Lamports: sandbox.DefaultPriorityFeeLamports, WindowSeconds: sandbox.DefaultPriorityFeeSeconds}
	}
	return limits
}

func sameSet(a, b []string, key func(string) string) bool {
	canonical := func(list []string) string {
		keys := make([]string, len(list))
		for i, item := range list {
			keys[i] = key(item)
		}
		slices.Sort(keys)
		return strings.Join(keys, "\n")
	}
	return canonical(a) == canonical(b)
}
