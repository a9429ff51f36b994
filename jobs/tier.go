package jobs

import (
	"context"

	"paddock/chain"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
	"paddock/sandbox"
	"paddock/store"
)

// tierOf says how urgent an action is, from the request alone. Only the guard knows a true exit, so a request that
// merely looks like one is let ahead too. The backlog bounds what that can gain.
func tierOf(registry *chain.Registry, who store.Principal, action *sandbox.Action, outline *sandbox.Effects) priority.Tier {
	if who.IsOwner() {
		return priority.Owner
	}
	if isSwapForSOL(action) {
		return priority.Exit
	}
	tier := priority.Action
	for _, instruction := range outline.Instructions {
		program, known := registry.Lookup(instruction.Program)
		switch {
		case !known:
			return priority.Action
		case program.Baseline && instruction.Name == "closeAccount":
			tier = priority.Exit
		case program.Policy() != nil:
			if policy := program.Policy().Instruction(instruction.Name); policy == nil || policy.Buys != nil {
				return priority.Action
			} else if policy.Sells != nil {
				tier = priority.Exit
			}
		}
	}
	return tier
}

// restingLane is kept on the row of a postponed action, so that its next attempt has the same tier.
func restingLane(ctx context.Context) string {
	return queue.Lane{Tier: priority.TierOf(ctx), Rank: queue.Ranks - 1}.String()
}
