// Package draft checks that a server's spelled-out rules say no more than the owner's file.
package draft

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paddock/internal/names"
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
	if place := difference(want, got); place != "" {
		return errors.New("the server's draft differs from the rules file in " + place)
	}
	return checkPrograms(want.Programs, got.Programs)
}

func difference(want, got *sandbox.Rules) string {
	switch {
	case !sameSet(want.TransferAllowlist, got.TransferAllowlist, jsonText):
		return "transferAllowlist"
	case jsonText(withDefaults(want.Limits)) != jsonText(withDefaults(got.Limits)):
		return "limits"
	case !sameSet(want.Tokens, got.Tokens, jsonText):
		return "tokens"
	case want.OnlyListedTokens != got.OnlyListedTokens:
		return "onlyListedTokens"
	case len(want.Programs) != len(got.Programs):
		return "programs"
	default:
		return ""
	}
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

func programDifference(want, got sandbox.ProgramRule) string {
	switch {
	case want.Enabled != got.Enabled:
		return "enabled"
	case jsonText(want.SpendLimit) != jsonText(got.SpendLimit):
		return "spendLimit"
	case want.Instructions != nil && !sameSet(want.Instructions, got.Instructions, names.Fold):
		return "instructions"
	case want.Helpers != nil && !sameCalls(want.Helpers, got.Helpers):
		return "helpers"
	case want.Exits != nil && !sameCalls(want.Exits, got.Exits):
		return "exits"
	case want.Markets != nil && !sameSet(want.Markets, got.Markets, jsonText):
		return "markets"
	default:
		return ""
	}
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
			return sameProgram(w.ProgramID, w.Name, g.ProgramID, g.Name) && (w.Instructions == nil || sameSet(w.Instructions, g.Instructions, names.Fold))
		})
	})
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

func sameSet[T any](a, b []T, key func(T) string) bool {
	canonical := func(list []T) string {
		keys := make([]string, len(list))
		for i, item := range list {
			keys[i] = key(item)
		}
		slices.Sort(keys)
		return strings.Join(keys, "\n")
	}
	return canonical(a) == canonical(b)
}

func jsonText[T any](value T) string {
	text, _ := json.Marshal(value) // Rules hold plain values alone.
	return string(text)
}
