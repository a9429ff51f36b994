package cli

import (
	"context"

	"paddock/client"
	"paddock/internal/cli/fleet"
)

// checkMayApply refuses a plan that the caller could only half carry out.
func (d *detached) checkMayApply(ctx context.Context, owner *client.Owner, plan *fleet.Plan) error {
	switch {
	case plan.SignsRules():
		return d.checkSigner(ctx, owner, "Signing rules")
	case d.inUse():
		return usagef("the plan has no rules to sign; apply it without --message-out and --signature")
	case plan.OwnerOnly() != "":
		return d.app.needOwner(ctx, owner, plan.OwnerOnly())
	}
	return nil
}

// signPlan takes one signature for each rules file of a plan. A wallet on another machine gives one in a run.
// written means that a text went to a file instead.
func (d *detached) signPlan(ctx context.Context, owner *client.Owner, plan *fleet.Plan, showLimits bool, progress *progress) (written bool, err error) {
	for plan.SignsRules() {
		set, err := plan.NextRulesSet(ctx, owner, showLimits, progress.update)
		progress.clear()
		if err != nil {
			return false, err
		}
		if set.Created > 0 {
			d.changed = "Created " + sandboxes(set.Created) + ", since the text covers their wallets. Nothing else is changed yet."
		}
		signature, err := d.sign(set.Owner, set.Message)
		if err != nil || signature == "" {
			return err == nil, err
		}
		if err := set.PutInForce(ctx, owner, signature, progress.update); err != nil {
			return false, err
		}
		if d.inUse() {
			plan.LeaveUnsigned()
			break
		}
	}
	return false, nil
}
