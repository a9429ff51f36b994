package jobs

import (
	"errors"
	"slices"
	"time"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/guard"
	"paddock/sandbox"
)

const (
	// A node whose simulations keep lacking what the guard needs will not mend by itself.
	maxIncompleteRetries = 2
	// After this many failed calls the action gives its place in the worker to another, and starts again later.
	maxNodeRetries = 4
)

// round is one pass through the stages. Each result is nil until its stage has run.
type round struct {
	choices choices
	plan    *plan
	trial   *trial
	verdict *guard.Verdict
}

// choices is all that one round hands on to the next. The zero value is a first round's.
type choices struct {
	build buildChoices
	// amended adds to the plan the bounds that its last trial called for.
	amended amendedPlan
	// measured is the compute that this action was found to need. measureAgain distrusts what like actions needed.
	measured     *measure
	measureAgain bool
	// exactBudget keeps the fee that the amount of a withdrawal of "all" was worked out with.
	exactBudget *budget
	// relay is the one at which the action has a turn. untipped gives up the tip, and baseFeeOnly the unasked price too.
	relay                 *relay
	untipped, baseFeeOnly bool

	renewedBlockhash  bool
	incompleteRetries int
	nodeRetries       int
}

// buildChoices are those that change the instructions.
type buildChoices struct {
	// fresh skips the builder's caches.
	fresh       bool
	allLamports uint64
	// sellAtMost, unless zero, stands for a sale's "all", of which unsold is then left over.
	sellAtMost, unsold sandbox.Amount
	// routeFailure is why a route of Jupiter's was given up. It is the outcome if no other venue has an offer.
	routeFailure *routeFailure
}

// next says whether another round could mend what ended this one, and with which choices.
// Every way to go on uses up a choice, so the rounds of one attempt come to an end.
func (r round) next(o *order, cause error) (next choices, again bool) {
	next = r.choices
	if r.trial != nil && r.trial.budget.relay != nil {
		next.relay = r.trial.budget.relay
	}
	refusal, _ := errors.AsType[*sandbox.Refusal](cause)
	switch {
	case errors.Is(cause, errBlockhashUnusable) && !next.renewedBlockhash:
		next.renewedBlockhash = true
	case errors.Is(cause, errBudgetTooTight):
		next.measureAgain = true
		next.exactBudget, next.build.allLamports = nil, 0
	case errors.Is(cause, errMeasured):
		next.measured = r.trial.measured
	case errors.Is(cause, errBalanceFound):
		next.exactBudget, next.build.allLamports = &r.trial.budget, r.trial.trace.Keys[0].After
	case r.mayAmend():
		next.amended, next.measured = r.amend(), nil
	case isIncomplete(cause) && next.incompleteRetries < maxIncompleteRetries:
		next.incompleteRetries++
	case isPassingNodeFault(cause) && next.nodeRetries < maxNodeRetries:
		next.nodeRetries++
	case refusal == nil && r.routeFailed():
		return next.withoutRoute(cause), true
	case refusal == nil:
		return next, false
	case (refusal.Code == sandbox.CodeTrialFailed || r.priceMayHaveMoved(o, refusal)) && !next.build.fresh:
		// The builder's cached view of a program's settings may be what failed the trial.
		next.build.fresh, next.measured = true, nil
		next.exactBudget, next.build.allLamports = nil, 0
	case r.tipMayHaveStopped(refusal):
		// The agent asked for neither a tip nor a priority fee, so ours must not be what stops it.
		next.untipped = true
		next.exactBudget, next.build.allLamports = nil, 0
	case r.unaskedPriceMayHaveStopped(refusal):
		next.baseFeeOnly = true
		next.exactBudget, next.build.allLamports = nil, 0
	case r.routeFailed():
		return next.withoutRoute(refusal), true
	case next.build.sellAtMost == 0 && !errors.Is(cause, errWaiting):
		next.build.sellAtMost, next.build.unsold = sellablePart(o.action, r.verdict, refusal)
		return next, next.build.sellAtMost > 0
	default:
		return next, false
	}
	return next, true
}

// priceMayHaveMoved reports whether the builder's bounds were too wide for the trial, as when the price improved since its read.
func (r round) priceMayHaveMoved(o *order, refusal *sandbox.Refusal) bool {
	return refusal.Code == sandbox.CodeTradeSlippage && r.verdict != nil && o.action.Action != sandbox.ActionInvoke && o.action.Args.MinOut == nil
}

// delayAfter gives the time that the node needs before the next round.
func (r round) delayAfter(cause error) time.Duration {
	switch {
	case r.mayAmend():
	case isIncomplete(cause):
		return retryDelay(r.choices.incompleteRetries)
	case isPassingNodeFault(cause):
		return min(max(retryDelay(r.choices.nodeRetries), rpc.RetryAfter(cause)), maxRetryDelay)
	}
	return 0
}

// isPassingNodeFault reports whether a call failed that may well succeed if it is made again.
func isPassingNodeFault(cause error) bool {
	return slices.ContainsFunc([]error{rpc.ErrRateLimited, rpc.ErrBehind, rpc.ErrTimeout, rpc.ErrUnavailable, rpc.ErrMalformed},
		func(kind error) bool { return errors.Is(cause, kind) })
}

// isIncomplete reports whether the node's simulation lacked something that the guard needs, or did not add up.
func isIncomplete(cause error) bool {
	refusal, refused := errors.AsType[*sandbox.Refusal](cause)
	return errors.Is(cause, chain.ErrIncomplete) || (refused && refusal.Code == sandbox.CodeGuardUnavailable && !errors.Is(cause, errPanicked))
}
