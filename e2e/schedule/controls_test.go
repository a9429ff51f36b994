package schedule

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

// One world in this many has a budget over all its sandboxes.
const (
	worldsPerBudget = 4
	sharedBudget    = sol / 10
)

// approvalGrace gives a worker time to take up an approved action, so that the schedule does not run on without it.
const approvalGrace = 500 * time.Millisecond

func (w *world) hasBudget() bool { return w.seed%worldsPerBudget == 2 }

func (w *world) addBudget() {
	if w.hasBudget() {
		must(w.owner.SetBudget(w.ctx, "all", sandbox.BudgetTerms{Lamports: new(sandbox.Amount(sharedBudget)), WindowSeconds: 86400}))
	}
}

func (w *world) awaitsOwner(f *flight) bool {
	if f.box.profile.approveAbove == 0 {
		return false
	}
	return must(w.Store.ProgressOf(w.ctx, []uuid.UUID{uuid.MustParse(f.id)}))[0].Status == sandbox.StatusHeld
}

// answer has the owner approve or deny the action that has waited longest, while the chain changed around it.
func (w *world) answer() bool {
	i := slices.IndexFunc(w.waiting, w.awaitsOwner)
	if i < 0 {
		return false
	}
	f := w.waiting[i]
	if w.oneIn(6) {
		w.deny(f)
		return true
	}
	// The action may have ended since, or the sandbox may be stopped. The oracle allows only what was signed here.
	draft, err := w.owner.DraftApproval(w.ctx, f.id)
	if err == nil {
		f.approved = draft.Action.Approval.WorstCase
		_, err = w.owner.Approve(w.ctx, draft)
	}
	w.note("the owner approves #%d for %v: %v", f.step, f.approved, err)
	if w.decided(f, time.After(approvalGrace)) {
		w.waiting = slices.Delete(w.waiting, i, i+1)
	}
	return true
}

func (w *world) deny(f *flight) {
	_, err := w.owner.Deny(w.ctx, f.id, "")
	f.denied = err == nil
	w.note("the owner denies #%d: %v", f.step, err)
}

// judgeControls takes what a landing spent that was neither an exit nor a withdrawal.
func (w *world) judgeControls(b *box, o *order, landed *localnet.Landed, spent int64) {
	if w.spent += spent; w.hasBudget() && w.spent > sharedBudget {
		w.report(b, "the shared budget is passed", "%d lamports, of %d", w.spent, sharedBudget)
	}
	if b.profile.approveAbove == 0 {
		return
	}
	allowed := o.approved
	switch {
	case o.denied:
		w.report(b, "a denied action lands", "%d lamports", spent)
	case allowed == nil:
		allowed = sandbox.Debits{sandbox.SOL: sandbox.Amount(b.profile.approveAbove)}
		w.charge(b, "the window for what goes without approval", "", spent, b.profile.unapproved)
	default:
		w.counts["landed on approval"]++
	}
	if sandbox.Amount(spent) > allowed[sandbox.SOL] {
		w.report(b, "more SOL leaves than was approved, or needs no approval", "%d lamports, of %d", spent, allowed[sandbox.SOL])
	}
	for _, m := range slices.Concat(w.tokens, w.coins) {
		if lost := -landed.TokenChange(b.Wallet, m.address); lost > 0 && sandbox.Amount(lost) > allowed[m.address.String()] {
			w.report(b, "more tokens leave than were approved", "%d of %s", lost, m.name)
		}
	}
}
