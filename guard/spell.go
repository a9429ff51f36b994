package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"paddock/chain"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// Spell gives the document that an owner signs for some rules: canonical JSON, with programs and instructions checked
// against the registry and every default written out, so that no upgrade can widen what was signed.
// Spelling a document again gives the same document.
func Spell(rules *sandbox.Rules, registry *chain.Registry) (document string, err error) {
	spelled, err := spell(rules, registry)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(spelled)
	return string(text), err
}

func spell(rules *sandbox.Rules, registry *chain.Registry) (*sandbox.Rules, error) {
	if err := rules.Validate(); err != nil {
		return nil, err
	}
	spelled := *rules
	spelled.Programs = make([]sandbox.ProgramRule, len(rules.Programs))
	for i, rule := range rules.Programs {
		var err error
		if spelled.Programs[i], err = spellProgram(rule, registry); err != nil {
			return nil, fmt.Errorf("programs[%d]%w", i, err)
		}
	}
	spelled.TransferAllowlist = append([]string{}, rules.TransferAllowlist...)
	spelled.Tokens = slices.Clone(rules.Tokens)
	spelled.Limits.MaxNetworkFeeLamports = cmp.Or(rules.Limits.MaxNetworkFeeLamports, new(sandbox.DefaultMaxNetworkFeeLamports))
	spelled.Limits.PriorityFees = cmp.Or(rules.Limits.PriorityFees,
		&sandbox.LamportLimit{Lamports: sandbox.DefaultPriorityFeeLamports, WindowSeconds: sandbox.DefaultPriorityFeeSeconds})
	// A third party chooses a route, so rules that enable one assert on chain unless they say not to.
	if spelled.AssertOnChain == nil && enabledRule(&spelled, jupiter.ID.String()) != nil && takesRoutes(policyOf(registry, jupiter.ID)) {
		spelled.AssertOnChain = new(true)
	}
	// One program may have been listed by its id and again by its name.
	return &spelled, spelled.Validate()
}

// spellProgram's errors continue the path of the rule's place.
func spellProgram(rule sandbox.ProgramRule, registry *chain.Registry) (sandbox.ProgramRule, error) {
	known, err := findPolicy(rule, registry)
	if err != nil {
		return rule, err
	}
	rule.ProgramID, rule.Name = known.Program.String(), known.Name
	if rule.Instructions, err = spellInstructions(rule.Instructions, known); err != nil {
		return rule, err
	}
	if rule.Helpers, err = spellCalls(rule.Helpers, known.Helpers); err != nil {
		return rule, fmt.Errorf(".helpers%w", err)
	}
	if rule.Exits, err = spellCalls(rule.Exits, known.Exits); err != nil {
		return rule, fmt.Errorf(".exits%w", err)
	}
	switch {
	case rule.Markets == nil:
		rule.Markets = slices.Clone(known.Markets)
	case known.Markets == nil:
		return rule, fmt.Errorf(".markets: %s has no markets to choose from", known.Name)
	}
	return rule, nil
}

func findPolicy(rule sandbox.ProgramRule, registry *chain.Registry) (*policy.Policy, error) {
	key, reference := ".programId", rule.ProgramID
	if reference == "" {
		key, reference = ".name", rule.Name
	}
	program, ok := registry.Lookup(reference)
	switch {
	case ok && program.Baseline:
		return nil, fmt.Errorf("%s: %s is part of the baseline, which every sandbox has; leave it out", key, program.Name)
	case !ok || program.Policy() == nil || len(program.Policy().Instructions) == 0:
		return nil, fmt.Errorf("%s: %q has no policy, so it cannot be enabled; these have one: %s (A4_PROGRAMS_DIR adds more)",
			key, reference, strings.Join(enablable(registry), ", "))
	}
	if named, ok := registry.Lookup(rule.Name); ok && named != program {
		return nil, fmt.Errorf(".name: %s is %s, but the programId is that of %s", named.Name, named.ID, program.Name)
	}
	return program.Policy(), nil
}

func enablable(registry *chain.Registry) []string {
	var list []string
	for _, program := range registry.Programs() {
		if known := program.Policy(); known != nil && len(known.Instructions) > 0 {
			list = append(list, program.Name)
		}
	}
	return list
}

func spellInstructions(listed []string, known *policy.Policy) ([]string, error) {
	if listed == nil {
		listed = known.Safe
	}
	spelled := make([]string, len(listed))
	for i, name := range listed {
		instruction := known.Instruction(name)
		if instruction == nil {
			var choices []string
			for _, choice := range known.Instructions {
				choices = append(choices, choice.Name)
			}
			return nil, fmt.Errorf(".instructions[%d]: %s has no policy for %q; choose from %s", i, known.Name, name, strings.Join(choices, ", "))
		}
		spelled[i] = instruction.Name
	}
	return spelled, nil
}

// spellCalls lets rules narrow what a policy declares, and never widen it.
func spellCalls(listed []sandbox.ProgramCalls, declared []policy.Calls) ([]sandbox.ProgramCalls, error) {
	all := make([]sandbox.ProgramCalls, len(declared))
	for i, calls := range declared {
		all[i] = sandbox.ProgramCalls{ProgramID: calls.Program.String(), Name: calls.Name, Instructions: []string{}}
		for _, selector := range calls.Instructions {
			all[i].Instructions = append(all[i].Instructions, selector.Name)
		}
	}
	if listed == nil {
		return all, nil
	}
	spelled := make([]sandbox.ProgramCalls, len(listed))
	for i, calls := range listed {
		found := slices.IndexFunc(all, func(c sandbox.ProgramCalls) bool {
			return c.ProgramID == calls.ProgramID || (calls.ProgramID == "" && hasName([]string{c.Name}, calls.Name))
		})
		if found < 0 {
			return nil, fmt.Errorf("[%d]: the program's policy does not declare %s", i, cmp.Or(calls.ProgramID, calls.Name))
		}
		spelled[i] = all[found]
		for n, name := range calls.Instructions {
			if !hasName(all[found].Instructions, name) {
				return nil, fmt.Errorf("[%d].instructions[%d]: %q is not among %s", i, n, name, strings.Join(all[found].Instructions, ", "))
			}
		}
		if calls.Instructions != nil {
			spelled[i].Instructions = slices.DeleteFunc(slices.Clone(all[found].Instructions), func(name string) bool {
				return !hasName(calls.Instructions, name)
			})
		}
	}
	return spelled, nil
}

// firstDefault names the first place that a document leaves to a default, if any.
func firstDefault(rules *sandbox.Rules) string {
	for i, rule := range rules.Programs {
		switch {
		case rule.ProgramID == "":
			return fmt.Sprintf("programs[%d].programId", i)
		case rule.Instructions == nil:
			return fmt.Sprintf("programs[%d].instructions", i)
		case rule.Helpers == nil:
			return fmt.Sprintf("programs[%d].helpers", i)
		case rule.Exits == nil:
			return fmt.Sprintf("programs[%d].exits", i)
		}
	}
	switch {
	case rules.Limits.MaxNetworkFeeLamports == nil:
		return "limits.maxNetworkFeeLamports"
	case rules.Limits.PriorityFees == nil:
		return "limits.priorityFees"
	}
	return ""
}
