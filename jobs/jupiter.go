package jobs

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/routeapi"
)

// Jupiter says where to ask for routes.
type Jupiter struct {
	// URL is the API's base, to which "/build" is added. Key may be empty.
	URL, Key string
	// RequestsPerSecond is shared, through Redis, by every process. Zero is no limit.
	RequestsPerSecond float64
}

// NewBuilder makes a builder that reads the chain through RPC, and asks Jupiter for routes if that is set.
func (d Deps) NewBuilder() *chain.Builder {
	builder := chain.NewBuilder(d.Registry, d.RPC)
	if d.Jupiter != nil {
		builder.UseJupiter(routeapi.New(d.Jupiter.URL, d.Jupiter.Key, d.Jupiter.RequestsPerSecond, d.Redis).Build)
	}
	return builder
}

// routeFailed reports whether the round tried a route of Jupiter's that could not be compiled or simulated, or that the guard refused.
// The swap then goes to the other venues, or a false quote could shut them all out.
func (r round) routeFailed() bool {
	// A call of an operator's own Jupiter is planned again as it was, so a route is given up only once.
	return r.choices.build.routeFailure == nil && r.plan != nil && (r.verdict == nil || r.verdict.Refusal != nil) &&
		slices.ContainsFunc(r.plan.instructions, func(call solana.Instruction) bool { return call.ProgramID() == jupiter.ID })
}

// routeFailure lets choices stay comparable, whatever the error.
type routeFailure struct{ cause error }

func (c choices) withoutRoute(cause error) choices {
	c.build.routeFailure, c.amended, c.measured = &routeFailure{cause}, amendedPlan{}, nil
	return c
}
