package jobs

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/google/uuid"

	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

// unboundedCost stands in a verdict's worst case for a cost that no argument bounds.
const unboundedCost = sandbox.Amount(math.MaxUint64)

// isWayOut reports whether an action is an exit or a withdrawal, which neither a budget nor an approval holds up.
func (o *order) isWayOut(verdict *guard.Verdict) bool { return verdict.Exit || o.isWithdrawal() }

// sharedBudgets lists the budgets that signing the candidate must lock.
func (c candidate) sharedBudgets() []uuid.UUID {
	if c.isWayOut(c.verdict) {
		return nil
	}
	return c.terms.Budgets
}

// recheckBudgets weighs a candidate against the budgets that cover its sandbox now, under their locks.
func (c candidate) recheckBudgets(locked store.Locked, outflow sandbox.Amount) error {
	switch {
	case c.isWayOut(c.verdict):
		return nil
	case len(locked.LockedBudgets) < len(locked.Budgets):
		return fmt.Errorf("%w: a budget is new, or another session keeps it locked", errWaiting)
	}
	return fitBudgets(locked.LockedBudgets, c.verdict, outflow)
}

// previewBudgets is recheckBudgets without a lock.
func (s *stages) previewBudgets(ctx context.Context, o *order, verdict *guard.Verdict, outflow sandbox.Amount) error {
	if o.isWayOut(verdict) {
		return nil
	}
	budgets, err := s.Store.BudgetsIn(ctx, o.terms)
	if err != nil {
		return err
	}
	return fitBudgets(budgets, verdict, outflow)
}

// fitBudgets refuses an outflow that some budget has no room for. One that would fit but for actions in flight waits.
func fitBudgets(budgets []sandbox.Budget, verdict *guard.Verdict, outflow sandbox.Amount) error {
	var waiting error
	for _, b := range budgets {
		switch left := b.Lamports.Minus(b.Used); {
		case verdict.Worst[sandbox.SOL] == unboundedCost:
			return sandbox.Refuse(sandbox.CodeLimitBudget, "No argument bounds how much SOL the action spends, so the shared budget %q could not hold when it lands.", b.Name).
				WithHint("Use an instruction whose arguments cap its cost.")
		case verdict.UnlimitedInput() != "":
			refusal := sandbox.Refuse(sandbox.CodeLimitToken, "The action trades %s for another token under the shared budget %q, which counts only SOL, and that token has no limit of its own.",
				verdict.UnlimitedInput(), b.Name)
			refusal.Mint = verdict.UnlimitedInput()
			return refusal.WithHint("Swap through SOL, or ask the owner to give the mint a spendLimit under the rules' tokens.")
		case outflow > left:
			return overBudget(b, outflow)
		case outflow > left.Minus(b.Reserved):
			refusal := overBudget(b, outflow)
			refusal.Message += " Actions in flight have reserved the rest."
			waiting = cmp.Or(waiting, fmt.Errorf("%w for actions in flight: %w", errWaiting, refusal))
		}
	}
	return waiting
}

func overBudget(b sandbox.Budget, outflow sandbox.Amount) *sandbox.Refusal {
	left := b.Lamports.Minus(b.Used).Minus(b.Reserved)
	refusal := sandbox.Refuse(sandbox.CodeLimitBudget, "The shared budget %q is %d lamports in %d seconds; %d are left, and the action may take %d.",
		b.Name, *b.Lamports, b.WindowSeconds, left, outflow)
	refusal.Attempted, refusal.Cap, refusal.Remaining = &outflow, new(*b.Lamports), &left
	if outflow > *b.Lamports {
		return refusal.WithHint("Waiting will not make this much fit. Ask for less, with the fee and any rent counted, or ask the owner for a higher budget.")
	}
	return refusal.WithHint("Other sandboxes draw on it too. Ask for less, wait for earlier spending to leave the window, or ask the owner for a higher budget. Exits and withdrawals still pass.")
}

// budgetLimits shows the sandbox's budgets beside the limits of its rules.
func (s *stages) budgetLimits(ctx context.Context, terms store.Terms) ([]sandbox.LimitStatus, error) {
	budgets, err := s.Store.BudgetsIn(ctx, terms)
	var limits []sandbox.LimitStatus
	for _, b := range budgets {
		limits = append(limits, sandbox.LimitStatus{
			Meter: sandbox.Meter("budget:" + b.Name), Label: "shared budget " + b.Name, Cap: *b.Lamports, WindowSeconds: b.WindowSeconds,
			Used: b.Used, Reserved: b.Reserved, Remaining: *b.Remaining,
		})
	}
	return limits, err
}
