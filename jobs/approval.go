package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"paddock/guard"
	"paddock/internal/base/approvals"
	"paddock/internal/base/ownersig"
	"paddock/sandbox"
)

// needsApprovalError ends an attempt that passed the guard, and may be signed only once its owner approves.
type needsApprovalError struct{ reason string }

func (e needsApprovalError) Error() string { return "needs approval: " + e.reason }

// approvalRule gives nil for an action that never waits.
func (o *order) approvalRule(verdict *guard.Verdict) *sandbox.ApprovalRule {
	if o.isWayOut(verdict) || o.who.IsOwner() {
		return nil
	}
	return o.guard.Rules().Approval
}

// usageNeeds lists the usage that the guard and the rule on approvals need for a verdict.
func (o *order) usageNeeds(verdict *guard.Verdict) (windows []sandbox.Window, mints []string) {
	windows, mints = o.guard.Needs(*verdict)
	if rule := o.approvalRule(verdict); rule != nil && rule.Window != nil {
		windows = append(windows, sandbox.Window{Meter: approvals.MeterUnapproved, Seconds: rule.Window.WindowSeconds})
	}
	return windows, mints
}

// whyHeld gives the reason for which an action that passes the guard needs approval, or nothing.
func (o *order) whyHeld(verdict *guard.Verdict, usage sandbox.Usage) string {
	rule := o.approvalRule(verdict)
	if rule == nil {
		return ""
	}
	cost := verdict.Worst[sandbox.SOL]
	if cost == sandbox.Unbounded {
		return "No argument bounds how much SOL it spends."
	}
	for _, asset := range slices.Sorted(maps.Keys(verdict.Worst)) {
		if asset != sandbox.SOL && verdict.Worst[asset] > 0 {
			return fmt.Sprintf("It spends the token %s, so its cost has no bound in SOL.", asset)
		}
	}
	if cost > rule.AboveLamports {
		return fmt.Sprintf("It may cost %d lamports, and the rules ask for approval above %d lamports.", cost, rule.AboveLamports)
	}
	if window := rule.Window; window != nil {
		left := window.Lamports.Minus(usage.Settled[approvals.MeterUnapproved]).Minus(usage.Reserved[approvals.MeterUnapproved])
		if cost > left {
			return fmt.Sprintf("It may cost %d lamports, and %d lamports are left of the %d lamports that may go without approval in %d seconds.",
				cost, left, window.Lamports, window.WindowSeconds)
		}
	}
	return ""
}

// recheckApproval decides, under the sandbox's lock, whether a candidate has all the approval that it needs.
// It adds to the charges what goes without one.
func (c candidate) recheckApproval(usage sandbox.Usage, charges sandbox.Charges) error {
	if c.approved != nil {
		return withinApproval(c.verdict.Worst, c.approved.WorstCase)
	}
	if reason := c.whyHeld(c.verdict, usage); reason != "" {
		return needsApprovalError{reason}
	}
	if c.approvalRule(c.verdict) != nil {
		charges[approvals.MeterUnapproved] = charges[sandbox.MeterOutflow]
	}
	return nil
}

func withinApproval(worst, approved sandbox.Debits) error {
	for _, asset := range slices.Sorted(maps.Keys(worst)) {
		now, most := worst[asset], approved[asset]
		if now <= most {
			continue
		}
		unit, mint := "lamports", ""
		if asset != sandbox.SOL {
			unit, mint = "raw units", asset
		}
		refusal := sandbox.Refuse(sandbox.CodeApprovalExceeded, "The action may now cost %d %s of %s, and the owner approved at most %d %s.", now, unit, asset, most, unit)
		refusal.Mint, refusal.Attempted, refusal.Cap = mint, &now, &most
		return refusal.WithHint("The chain changed while it waited, and nothing was signed. If you still want it, ask again under a new key.")
	}
	return nil
}

// verifiedApproval gives the owner's approval of an action, or nil if it has none. The message is made from what this
// attempt runs on, so a changed request, revision, worst case or deadline fails the signature.
func (w *Worker) verifiedApproval(ctx context.Context, a attempt, o *order) (approval *sandbox.Approval, err error) {
	// Approving counts as an attempt, so a first one has nothing to read. Without an approval, an action can only be held.
	if a.Attempt == 0 || o.guard.Rules().Approval == nil {
		return approval, nil
	}
	if approval, err = approvals.In(w.deps.Store).ToVerify(ctx, a.ID); approval == nil {
		return nil, err
	}
	approval.RulesRevision = o.terms.RulesRevision
	subject := sandbox.RulesSubject{Cluster: w.deps.Cluster, SandboxID: o.sandboxID.String(), Wallet: o.wallet.String(), Owner: o.owner.String()}
	message, err := sandbox.ApprovalMessage(subject, a.ID.String(), a.Request, *approval)
	switch {
	case approval.Signature == "":
		// Another attempt has just held it. If the row is queued all the same, it lapses at its deadline.
		return nil, fmt.Errorf("%w for the owner's approval", errWaiting)
	case err != nil || !ownersig.Verify(o.owner, message, approval.Signature):
		return nil, sandbox.Refuse(sandbox.CodeApprovalVoid, "The stored approval is not the owner's signature on this action, so nothing was signed.").
			WithHint("The database was changed outside Paddock. Tell the operator.")
	}
	return approval, nil
}
