package draft

import (
	"slices"
	"sync"

	"paddock/chain"
	"paddock/guard"
	"paddock/sandbox"
)

var builtIn = sync.OnceValues(func() (*chain.Registry, error) { return chain.LoadRegistry("") })

// widened names a key that the file leaves out and that the draft fills with more than this build's default.
// The defaults of a program that an operator has added are known to the server alone, and pass.
func widened(registry *chain.Registry, want, got sandbox.ProgramRule) string {
	spelled := spelledAlone(registry, got.ProgramID)
	if spelled == nil {
		return ""
	}
	own := spelled.Programs[0]
	switch {
	case want.Instructions == nil && !within(got.Instructions, own.Instructions):
		return "instructions"
	case want.Helpers == nil && !callsWithin(got.Helpers, own.Helpers):
		return "helpers"
	case want.Exits == nil && !callsWithin(got.Exits, own.Exits):
		return "exits"
	case want.Markets == nil && own.Markets != nil && (got.Markets == nil || !within(got.Markets, own.Markets)):
		return "markets"
	default:
		return ""
	}
}

// defaultAssertion gives what this build writes for assertOnChain in rules with these programs.
func defaultAssertion(programs []sandbox.ProgramRule) *bool {
	registry, err := builtIn()
	if err != nil {
		return nil
	}
	for _, program := range programs {
		if own := spelledAlone(registry, program.ProgramID); program.Enabled && own != nil && own.AssertOnChain != nil {
			return own.AssertOnChain
		}
	}
	return nil
}

// spelledAlone gives this build's defaults for rules that enable one program, or nil if it does not know the program.
func spelledAlone(registry *chain.Registry, programID string) *sandbox.Rules {
	bare := sandbox.ProgramRule{ProgramID: programID, Enabled: true}
	document, err := guard.Spell(&sandbox.Rules{Version: sandbox.RulesVersion, Programs: []sandbox.ProgramRule{bare}}, registry)
	if err != nil {
		return nil
	}
	spelled, err := sandbox.ParseRules([]byte(document))
	if err != nil {
		return nil
	}
	return spelled
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}

func callsWithin(some, all []sandbox.ProgramCalls) bool {
	return !slices.ContainsFunc(some, func(calls sandbox.ProgramCalls) bool {
		return !slices.ContainsFunc(all, func(own sandbox.ProgramCalls) bool {
			return own.ProgramID == calls.ProgramID && within(calls.Instructions, own.Instructions) && sameOtherwise(own, calls)
		})
	})
}
