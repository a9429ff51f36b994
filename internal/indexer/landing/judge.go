package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

// errUnknownTerms means that the rules or policies which an action was signed under cannot be had, however often asked for.
var errUnknownTerms = errors.New("what it was signed under is not known")

// judgement is what the guard makes of a landing.
type judgement struct {
	verdict   guard.Verdict
	spent     sandbox.Charges
	violation *sandbox.Refusal
}

// judge holds a landing to the rules and policies that signed it, and to its worst case.
// The worst case needs neither rules nor policies, so it applies even when they cannot be had.
func (r *Reader) judge(ctx context.Context, tx Transaction, under store.SignedUnder) (judgement, error) {
	rules, err := r.guardThatSigned(ctx, tx, under)
	tampered, _ := errors.AsType[*sandbox.Refusal](err)
	if errors.Is(err, errUnknownTerms) {
		r.deps.Metrics.LandingPartlyJudged()
		r.deps.Logger.Warn("landing judged by its cost alone", "action", tx.ActionID, "sandbox", tx.SandboxID, "error", err)
	} else if err != nil && tampered == nil {
		return judgement{}, err
	}
	if rules != nil && !under.Inferred {
		verdict := rules.Judge(tx.Trace, under.Withdrawal)
		return judgement{verdict, rules.Settle(verdict, nil), cmp.Or(verdict.Refusal, verdict.Overrun(under.Worst))}, nil
	}

	measuring, forOwner, err := r.guardsWithoutRules(under.Terms)
	if err != nil {
		return judgement{}, err
	}
	verdict := measuring.Judge(tx.Trace, under.Withdrawal)
	found := judgement{verdict, measuring.Settle(verdict, nil), cmp.Or(verdict.Overrun(under.Worst), tampered)}
	// The action may have been the owner's own withdrawal, which no rules govern.
	if rules != nil && found.violation == nil && forOwner.Judge(tx.Trace, true).Refusal != nil {
		if found.violation = rules.Judge(tx.Trace, under.Withdrawal).Refusal; found.violation != nil {
			found.violation.Message += fmt.Sprintf(
				" The revision that signed it is not recorded, so it was judged by revision %d, the last known at its time.", under.Terms.RulesRevision)
		}
	}
	return found, nil
}

// guardThatSigned opens the action's revision with the worker's programs. Rules that no longer verify give a refusal.
func (r *Reader) guardThatSigned(ctx context.Context, tx Transaction, under store.SignedUnder) (*guard.Guard, error) {
	if under.Inferred && under.Terms.RulesRevision == 0 && !under.Withdrawal {
		return nil, fmt.Errorf("%w: the database has no rules as old as the action", errUnknownTerms)
	}
	guards, err := r.programs.guards(ctx, under.ProgramSet)
	if err != nil {
		return nil, err
	}
	rules, err := guards.Open(ctx, tx.SandboxID, under.Terms)
	if err != nil {
		return nil, err
	}
	if under.ProgramSet == 0 {
		if program, missing := r.missingPolicy(rules.Rules(), tx.Trace); missing {
			return nil, fmt.Errorf("%w: the worker's programs are not recorded, and no policy is loaded for %s", errUnknownTerms, program)
		}
	}
	return rules, nil
}

// missingPolicy finds a program that the rules enable and the transaction names, and that this process has no policy for.
func (r *Reader) missingPolicy(rules *sandbox.Rules, trace *chain.Trace) (programID string, missing bool) {
	for _, rule := range rules.Programs {
		program, known := r.deps.Registry.Lookup(rule.ProgramID)
		if rule.Enabled && (!known || program.Policy() == nil) &&
			slices.ContainsFunc(trace.Keys, func(key chain.Key) bool { return key.Address.String() == rule.ProgramID }) {
			return rule.ProgramID, true
		}
	}
	return "", false
}

// guardsWithoutRules gives a guard that only measures spend, for which it has every program enabled, and the guard of
// the owner's own withdrawals.
func (r *Reader) guardsWithoutRules(terms store.Terms) (measuring, forOwner *guard.Guard, err error) {
	wallet, err := solana.PublicKeyFromBase58(terms.Wallet)
	if err != nil {
		return nil, nil, fmt.Errorf("the sandbox's wallet: %w", err)
	}
	// An owner that is no address has already shown as tampering, and measuring needs none.
	owner, _ := solana.PublicKeyFromBase58(terms.Owner)
	rules := &sandbox.Rules{Version: sandbox.RulesVersion}
	for _, program := range r.deps.Registry.Programs() {
		if policy := program.Policy(); policy != nil && len(policy.Instructions) > 0 {
			rules.Programs = append(rules.Programs, sandbox.ProgramRule{ProgramID: program.ID.String(), Enabled: true})
		}
	}
	measuring, err = guard.New(rules, r.deps.Registry, wallet, owner)
	return measuring, guard.ForOwner(r.deps.Registry, wallet, owner), err
}
