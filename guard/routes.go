package guard

import (
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// A route is a call of Jupiter that its API wrote. Its policy lets value go to any pool that it names, so these checks
// see to it that the call can do nothing but trade an amount from one of the sandbox's accounts into another.

// takesRoutes is false for an operator's own policy for Jupiter, which is judged as that of any added program.
func takesRoutes(known *policy.Policy) bool {
	return known != nil && known.Program == jupiter.ID && !known.Added
}

func isRoute(s *scene, step *replay.Step) bool {
	return s.frame(step).policy != nil && takesRoutes(s.frame(step).permit.policy)
}

func checkRoutes(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if !isRoute(e.scene, step) {
			continue
		}
		route, readable := jupiter.Read(step.Accounts, step.Data)
		if !readable || step.Parent != nil {
			return refuseStep(e.scene, step, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s, which is not a route of the swap action.",
				describe(e.scene, step)).WithHint("Use the swap action.")
		}
		if refusal := checkRouteVenues(e.scene, step); refusal != nil {
			return refusal
		}
		if flaw := routeFlaw(e.scene, step, &route); flaw != "" {
			return refuseStep(e.scene, step, sandbox.CodeDestinationNotAllowed, "Jupiter's route %s.", flaw).WithHint(jupiter.Hint)
		}
	}
	return nil
}

// checkRouteVenues refuses even a program that the rules enable, unless they also list it among Jupiter's helpers.
func checkRouteVenues(s *scene, call *replay.Step) *sandbox.Refusal {
	for _, step := range s.Steps {
		if step.Root == call && step != call && !slices.Contains([]frameKind{frameBaseline, frameHelper, frameEvent}, s.frame(step).kind) {
			return refuseStep(s, step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, which the rules do not list among Jupiter's helpers.",
				describe(s, step)).WithHint(jupiter.Hint)
		}
	}
	return nil
}

func routeFlaw(s *scene, call *replay.Step, route *jupiter.Route) string {
	if flaw := route.Flaw(s.guard.wallet); flaw != "" {
		return flaw
	}
	// By the landing, a stranger may have handed over an account that the route names.
	if other, found := otherAccountIn(s, call, route); found && s.trace.Simulated {
		return jupiter.UsesOther(other)
	}
	var spent sandbox.Amount
	for i := range s.Flows {
		switch flow := &s.Flows[i]; {
		case flow.Step.Root != call || (!s.isOwn(flow.From) && !flow.WalletSigned):
		case flow.From == nil || flow.From.Address != route.Source.Account || !flow.AsTokens:
			return fmt.Sprintf("takes %s from the sandbox, beside its input", quantity(flow.Amount, assetName(flow.Asset)))
		default:
			spent = spent.Plus(flow.Amount)
		}
	}
	switch paid, least := routeOutput(s, call, route), sandbox.Amount(route.Least()); {
	case spent > sandbox.Amount(route.Amount):
		return fmt.Sprintf("spends %d, and its amount is %d", spent, route.Amount)
	case paid < least && !s.failed():
		return fmt.Sprintf("pays %d, and its minimum is %d", paid, least)
	}
	return ""
}

// otherAccountIn finds a third token account of the sandbox: one that is open, or that could be by the landing.
func otherAccountIn(s *scene, call *replay.Step, route *jupiter.Route) (solana.PublicKey, bool) {
	mints := []solana.PublicKey{baseline.WrappedSOL}
	for _, address := range call.Accounts {
		account := s.At(address, call)
		if account == nil || !account.IsToken {
			continue
		}
		if s.isOwn(account) && !route.Trades(address) {
			return address, true
		}
		if !slices.Contains(mints, account.Mint) {
			mints = append(mints, account.Mint)
		}
	}
	return route.OtherAccount(s.guard.wallet, call.Accounts, mints)
}

// routeOutput is what arrived at a route's destination, which a transfer fee can make less than was sent.
func routeOutput(s *scene, call *replay.Step, route *jupiter.Route) (paid sandbox.Amount) {
	destination, bearsFee := s.At(route.Destination.Account, call), false
	for i := range s.Flows {
		if flow := &s.Flows[i]; flow.Step.Root == call && flow.AsTokens && flow.To == destination && flow.From != destination {
			paid, bearsFee = paid.Plus(flow.Amount), bearsFee || mayBearFee(flow)
		}
	}
	if bearsFee {
		return min(paid, destination.TokensAfter.Minus(destination.TokensBefore))
	}
	return paid
}

// boundedRoute reads a call with the quote that it must carry. The API's own could be too low, which would leave the
// route with no real minimum, so it is raised to what the trial paid.
func boundedRoute(s *scene, call *replay.Step) (route jupiter.Route, raised, found bool) {
	if !isRoute(s, call) {
		return route, false, false
	}
	if route, found = jupiter.Read(call.Accounts, call.Data); !found {
		return route, false, false
	}
	paid := uint64(routeOutput(s, call, &route))
	raised, route.Quote = paid > route.Quote, max(paid, route.Quote)
	return route, raised, true
}

// withRouteBounds has a trial's routes judged by the minimum that they will carry. checkBoundsWritten passes no other.
func withRouteBounds(s *scene, trades []trade) []trade {
	for i := range trades {
		t := &trades[i]
		if route, _, found := boundedRoute(s, t.root); found && t.stated && s.trace.Simulated {
			t.received, t.leastOut = routeOutput(s, t.root, &route), sandbox.Amount(route.Least())
		}
	}
	return trades
}

// quotesOf gives the quote that each route must carry, by its index among the action's instructions, and whether all do.
func quotesOf(e *evidence) (quotes map[int]uint64, carried bool) {
	carried = true
	for i, call := range e.outlay.calls[budgetCalls(e.scene):] {
		if route, raised, found := boundedRoute(e.scene, call.root); found {
			if quotes == nil {
				quotes = map[int]uint64{}
			}
			quotes[i], carried = route.Quote, carried && !raised
		}
	}
	return quotes, carried
}
