package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"paddock/chain"
	"paddock/client"
	"paddock/guard"
	"paddock/internal/base/names"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// Plan is what it takes to make the server match a fleet.
type Plan struct {
	// NewAgents are created, each with a new key.
	NewAgents []string `json:"newAgents"`
	// Changes has an entry for each sandbox that differs from the file.
	Changes []*Change `json:"changes"`
	// Unchanged counts the sandboxes that already match.
	Unchanged int            `json:"unchanged"`
	Tokens    []TokenChange  `json:"tokens,omitempty"`
	Budgets   []BudgetChange `json:"budgets,omitempty"`
	// Archived and ArchivedAgents are in the file, and are left as they are: archived.
	Archived       []string `json:"archived,omitempty"`
	ArchivedAgents []string `json:"archivedAgents,omitempty"`

	session *sandbox.Session
}

// Change is all that happens to one sandbox.
type Change struct {
	Name   string `json:"name"`
	Create bool   `json:"create,omitempty"`
	// Labels are the sandbox's new labels, when they change.
	Labels []string `json:"labels,omitzero"`
	// Rules names the source of the rules to sign, when they change.
	Rules        string                        `json:"rules,omitempty"`
	RulesChanges []string                      `json:"rulesChanges,omitempty"`
	Warnings     []string                      `json:"warnings,omitempty"`
	Grant        map[string]sandbox.GrantTerms `json:"grant,omitempty"`
	Revoke       []string                      `json:"revoke,omitempty"`
	Archive      bool                          `json:"archive,omitempty"`
	ExitsOnly    bool                          `json:"exitsOnly,omitempty"`
	Liquidate    bool                          `json:"liquidate,omitempty"`
	// Error is set when applying the change has failed.
	Error string `json:"error,omitempty"`

	// id is empty until the sandbox exists.
	id    string
	rules *Rules
	// draft is what the plan showed. A sandbox that has no wallet yet has none.
	draft *sandbox.RulesDraft
	// unsigned is set when this run has no signature for the rules.
	unsigned bool
}

// Empty reports whether the server already matches the fleet.
func (p *Plan) Empty() bool {
	return len(p.NewAgents) == 0 && len(p.Changes) == 0 && len(p.Tokens) == 0 && len(p.Budgets) == 0
}

// MakePlan compares a fleet with the server. It changes nothing. Sandboxes and agents that the file does not name are left alone.
func MakePlan(ctx context.Context, owner *client.Owner, fleet *Fleet, progress Progress) (*Plan, error) {
	builtIn, err := chain.LoadRegistry("")
	if err != nil {
		return nil, err
	}
	if err := checkPrograms(ctx, owner, fleet, builtIn); err != nil {
		return nil, err
	}
	plan := &Plan{Changes: []*Change{}}
	if plan.session, err = owner.Session(ctx); err != nil {
		return nil, err
	}
	if plan.Tokens, err = planTokens(ctx, owner, fleet.Tokens); err != nil {
		return nil, err
	}
	if plan.Budgets, err = planBudgets(ctx, owner, fleet.Budgets); err != nil {
		return nil, err
	}
	if fleet, err = plan.withoutArchived(ctx, owner, fleet); err != nil {
		return nil, err
	}
	now, err := readState(ctx, owner)
	if err != nil {
		return nil, err
	}
	changes := make([]*Change, len(fleet.Sandboxes))
	errs := Each(ctx, "Comparing sandboxes", len(changes), Parallelism, progress, func(ctx context.Context, i int) (err error) {
		changes[i], err = now.compare(ctx, owner, fleet.Sandboxes[i], builtIn)
		return err
	})
	plan.NewAgents = slices.DeleteFunc(append([]string{}, fleet.Agents...), func(name string) bool { return now.agents[name] })
	for i, change := range changes {
		switch {
		case errs[i] != nil:
			return nil, fmt.Errorf("sandbox %s: %w", fleet.Sandboxes[i].Name, errs[i])
		case change.Create || change.Archive || change.ExitsOnly || change.Liquidate,
			change.Labels != nil || change.rules != nil || len(change.Grant)+len(change.Revoke) > 0:
			plan.Changes = append(plan.Changes, change)
		default:
			plan.Unchanged++
		}
	}
	return plan, nil
}

// state is what the server holds, by name.
type state struct {
	sandboxes map[string]sandbox.Summary
	agents    map[string]bool
	grants    map[string]map[string]sandbox.GrantTerms
}

func readState(ctx context.Context, owner *client.Owner) (*state, error) {
	now := &state{sandboxes: map[string]sandbox.Summary{}, agents: map[string]bool{}, grants: map[string]map[string]sandbox.GrantTerms{}}
	for box, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.Summary], error) {
		return owner.Sandboxes(ctx, sandbox.ListQuery{Cursor: cursor, Limit: sandbox.MaxListLimit})
	}) {
		if err != nil {
			return nil, err
		}
		now.sandboxes[box.Name] = box
	}
	for agent, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.Agent], error) {
		return owner.Agents(ctx, cursor, sandbox.MaxListLimit)
	}) {
		if err != nil {
			return nil, err
		}
		now.agents[agent.Name] = true
	}
	for grant, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.Grant], error) {
		return owner.Grants(ctx, sandbox.GrantQuery{Cursor: cursor, Limit: sandbox.MaxListLimit})
	}) {
		if err != nil {
			return nil, err
		}
		if now.grants[grant.SandboxName] == nil {
			now.grants[grant.SandboxName] = map[string]sandbox.GrantTerms{}
		}
		now.grants[grant.SandboxName][grant.AgentName] = grant.GrantTerms
	}
	return now, nil
}

func (s *state) compare(ctx context.Context, owner *client.Owner, member Member, builtIn *chain.Registry) (*Change, error) {
	box, exists := s.sandboxes[member.Name]
	if member.Archived {
		return &Change{Name: member.Name, Archive: exists, id: box.ID}, nil
	}
	change := &Change{Name: member.Name, Create: !exists, id: box.ID}
	if member.Labels != nil && !sameSet(member.Labels, box.Labels) {
		change.Labels = member.Labels
	}
	if member.Grants != nil {
		change.Grant, change.Revoke = compareGrants(member.Grants, s.grants[member.Name])
	}
	err := change.compareFlatness(ctx, owner, member, box)
	if err != nil {
		return nil, err
	}
	if change.Warnings, err = s.undoneByGrants(ctx, owner, change); err != nil || member.Rules == nil {
		return change, err
	}
	if box.WalletAddress == "" {
		// The server drafts only for a wallet, and the owner must be warned before anything is made.
		changes, warnings := guard.Compare(nil, member.Rules.parsed, builtIn, nil)
		change.RulesChanges, change.Warnings = changes, slices.Concat(change.Warnings, wording.NullWarnings(member.Rules.Text), warnings)
	} else {
		draft, err := owner.Sandbox(box.ID).DraftRules(ctx, member.Rules.Text)
		if err != nil || draft.Unchanged {
			return change, err
		}
		change.draft, change.RulesChanges, change.Warnings = draft, draft.Changes, append(change.Warnings, draft.Warnings...)
	}
	change.rules, change.Rules = member.Rules, member.Rules.Source
	return change, nil
}

// compareGrants takes a grant whose time has passed as no grant, so that a file with one can still be applied.
func compareGrants(want, have map[string]sandbox.GrantTerms) (grant map[string]sandbox.GrantTerms, revoke []string) {
	live := func(grants map[string]sandbox.GrantTerms) map[string]sandbox.GrantTerms {
		grants = maps.Clone(grants)
		maps.DeleteFunc(grants, func(_ string, terms sandbox.GrantTerms) bool {
			return terms.ExpiresAt != nil && terms.ExpiresAt.Before(time.Now())
		})
		return grants
	}
	grant = live(want)
	for agent, terms := range live(have) {
		if wanted, isWanted := grant[agent]; !isWanted {
			revoke = append(revoke, agent)
		} else if sameSet(wanted.Actions, terms.Actions) && sameTime(wanted.ExpiresAt, terms.ExpiresAt) {
			delete(grant, agent)
		}
	}
	slices.Sort(revoke)
	return grant, revoke
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func sameTime(a, b *time.Time) bool { return a == b || (a != nil && b != nil && a.Equal(*b)) }

// checkPrograms finds a mistyped program or instruction before anything is created, since a sandbox cannot be deleted.
func checkPrograms(ctx context.Context, owner *client.Owner, fleet *Fleet, builtIn *chain.Registry) error {
	catalogue, err := owner.Programs(ctx)
	if err != nil {
		return err
	}
	checked := map[*Rules]bool{nil: true}
	for _, member := range fleet.Sandboxes {
		if checked[member.Rules] {
			continue
		}
		checked[member.Rules] = true
		for i, program := range member.Rules.parsed.Programs {
			if known, ok := builtIn.Lookup(program.Name); ok && program.ProgramID == "" {
				program.ProgramID = known.ID.String()
			}
			if err := checkProgram(catalogue, program); err != nil {
				return fmt.Errorf("%s: programs[%d]: %w; `a4 owner programs` lists what the server has", member.Rules.Source, i, err)
			}
		}
	}
	return nil
}

func checkProgram(catalogue []sandbox.CatalogueEntry, program sandbox.ProgramRule) error {
	at := slices.IndexFunc(catalogue, func(entry sandbox.CatalogueEntry) bool {
		return entry.ProgramID == program.ProgramID || (program.ProgramID == "" && names.Fold(entry.Name) == names.Fold(program.Name))
	})
	if at < 0 {
		return fmt.Errorf("%q is not a program that rules can enable", cmp.Or(program.Name, program.ProgramID))
	}
	for _, instruction := range program.Instructions {
		if !slices.ContainsFunc(catalogue[at].Instructions, func(known string) bool { return names.Fold(known) == names.Fold(instruction) }) {
			return fmt.Errorf("%s has no instruction %q that rules can allow", catalogue[at].Name, instruction)
		}
	}
	return nil
}
