package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const liquidationWait = 5 * time.Minute

// compareFlatness plans only what tightens. A file never takes a sandbox out of a pause of any kind.
func (c *Change) compareFlatness(ctx context.Context, owner *client.Owner, member Member, box sandbox.Summary) error {
	c.ExitsOnly = member.ExitsOnly && box.Status != sandbox.StatePaused
	if !member.Liquidate || box.WalletAddress == "" {
		return nil
	}
	held, err := owner.Sandbox(box.ID).Holdings(ctx, false)
	if err == nil {
		c.Liquidate = slices.ContainsFunc(held.Tokens, func(token sandbox.TokenHolding) bool { return token.Mint != baseline.WrappedSOL.String() })
	}
	return err
}

// keepToExits looks at the state again, since from a full pause that came after the plan this would be a resume.
func keepToExits(ctx context.Context, owner *client.Owner, id string) error {
	box, err := owner.Sandbox(id).Status(ctx)
	if err == nil && box.Status != sandbox.StatePaused {
		_, err = owner.PauseExitsOnly(ctx, sandbox.Selection{Sandboxes: []string{id}})
	}
	return err
}

// liquidate sells for all the changes together, under their new rules, and sets the Error of each that is not flat.
func (p *Plan) liquidate(ctx context.Context, owner *client.Owner) (first error) {
	byID := map[string]*Change{}
	var selection sandbox.Selection
	for _, change := range p.Changes {
		if change.Liquidate && change.Error == "" {
			byID[change.id], selection.Sandboxes = change, append(selection.Sandboxes, change.id)
		}
	}
	if len(byID) == 0 {
		return nil
	}
	results, err := owner.Liquidate(ctx, sandbox.LiquidationRequest{Selection: selection}, client.ActOptions{Wait: liquidationWait})
	if err != nil {
		return err
	}
	for _, result := range results {
		if err := unsold(result); err != nil {
			if byID[result.ID].Error = err.Error(); first == nil {
				first = fmt.Errorf("sandbox %s: %w", result.Name, err)
			}
		}
	}
	return first
}

func unsold(result sandbox.Liquidation) error {
	switch {
	case !result.Done:
		return errors.New("the liquidation is not finished")
	case len(result.Remaining) > 0:
		left := result.Remaining[0]
		return fmt.Errorf("%s could not be sold, the first being %s: %s", wording.Count(len(result.Remaining), "holding", "holdings"), wording.Leftover(left), left.Reason)
	}
	return nil
}
