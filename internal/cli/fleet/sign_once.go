package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

var errAnotherSignature = errors.New("its rules need a signature of their own: apply the file again, with --message-out")

// SignsRules reports whether the plan has rules left to sign.
func (p *Plan) SignsRules() bool {
	return slices.ContainsFunc(p.Changes, func(change *Change) bool { return change.rules != nil })
}

// OwnerOnly names, as the start of a sentence, a step that no token may take. It is empty if there is none.
func (p *Plan) OwnerOnly() string {
	if len(p.Budgets) > 0 {
		return "Setting a budget"
	}
	for _, change := range p.Changes {
		switch {
		case change.rules != nil:
			return "Signing rules"
		case change.Archive:
			return "Archiving"
		case change.Labels != nil && !change.Create:
			return fmt.Sprintf("Changing the labels of %q", change.Name)
		}
	}
	return ""
}

// RulesSet is the sandboxes of a plan that get the same rules, which one signature puts in force.
type RulesSet struct {
	*client.UnsignedRules
	// Created counts the sandboxes that had to be created first, since the text covers their wallets.
	Created int

	changes []*Change
}

// NextRulesSet prepares the first rules that the plan has left to sign. Call it only while SignsRules holds.
func (p *Plan) NextRulesSet(ctx context.Context, owner *client.Owner, showLimits bool, progress Progress) (*RulesSet, error) {
	set := &RulesSet{}
	for _, change := range p.Changes {
		if change.rules != nil && (len(set.changes) == 0 || change.rules == set.changes[0].rules) {
			set.changes = append(set.changes, change)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(set.changes), func(change *Change) bool { return change.id != "" })
	if err := ensureSandboxes(ctx, owner, missing); err != nil {
		return nil, err
	}
	set.Created = len(missing)
	deadline := time.Now().Add(provisionWait)
	err := set.each(ctx, "Drafting rules", progress, func(ctx context.Context, change *Change) error {
		return change.draftRules(ctx, owner.Sandbox(change.id), deadline)
	})
	if err != nil {
		return nil, err
	}
	drafts := map[string]*sandbox.RulesDraft{}
	for _, change := range set.changes {
		drafts[change.id] = change.draft
	}
	set.UnsignedRules, err = owner.PrepareRules(set.changes[0].rules.Text, drafts, showLimits)
	return set, err
}

// PutInForce revokes before it submits, as Apply does, and leaves the grants to Apply.
func (s *RulesSet) PutInForce(ctx context.Context, owner *client.Owner, signature string, progress Progress) error {
	err := s.each(ctx, "Revoking", progress, func(ctx context.Context, change *Change) error {
		return change.revoke(ctx, owner.Sandbox(change.id))
	})
	if err == nil {
		err = s.Submit(ctx, signature)
	}
	if err != nil {
		return err
	}
	for _, change := range s.changes {
		change.rules = nil
	}
	return nil
}

func (s *RulesSet) each(ctx context.Context, what string, progress Progress, do func(context.Context, *Change) error) error {
	for i, err := range Each(ctx, what, len(s.changes), Parallelism, progress, func(ctx context.Context, i int) error { return do(ctx, s.changes[i]) }) {
		if err != nil {
			return fmt.Errorf("sandbox %s: %w", s.changes[i].Name, err)
		}
	}
	return nil
}

// LeaveUnsigned has Apply report, and not grant, the sandboxes whose rules are still to be signed.
func (p *Plan) LeaveUnsigned() {
	for _, change := range p.Changes {
		change.unsigned = change.rules != nil
	}
}
