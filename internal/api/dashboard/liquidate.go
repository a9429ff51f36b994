package dashboard

import (
	"slices"
	"strconv"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

// liquidationWait is how long one request sells before the page shows its progress and asks again.
const liquidationWait = 15 * time.Second

type liquidationPage struct {
	Key, SlippageBps string
	// Results leaves out the sandboxes that had nothing to sell, which Empty counts.
	Results                      []sandbox.Liquidation
	Empty                        int
	Started, Unfinished, Remains bool
}

func (v *visit) confirmLiquidation() error {
	page := liquidationPage{Key: client.NewIdempotencyKey(), SlippageBps: strconv.Itoa(sandbox.LiquidationSlippageBps)}
	if v.isWrite() {
		page.Key, page.SlippageBps = v.field("key"), v.field("slippageBps")
	}
	return v.render("liquidate", page)
}

// liquidationTargets is the page's sandbox, or else those with the form's labels, or else all.
func (v *visit) liquidationTargets() sandbox.Selection {
	if v.Sandbox != nil {
		return sandbox.Selection{Sandboxes: []string{v.Sandbox.ID}}
	}
	labels := commaList(v.field("label"))
	return sandbox.Selection{All: labels == nil, Labels: labels}
}

func (v *visit) liquidate() error {
	page := liquidationPage{Key: v.field("key"), SlippageBps: v.field("slippageBps"), Started: true}
	if page.Key == "" {
		return errNoKey
	}
	bps, err := strconv.Atoi(page.SlippageBps)
	if err != nil {
		return v.again(invalid("Slippage is a whole number of basis points, such as 500 for 5%%."), (*visit).confirmLiquidation)
	}
	results, err := v.owner.Liquidate(v.ctx(), sandbox.LiquidationRequest{Selection: v.liquidationTargets(), SlippageBps: &bps},
		client.ActOptions{IdempotencyKey: page.Key, Wait: liquidationWait})
	if err != nil {
		return v.again(err, (*visit).confirmLiquidation)
	}
	page.Unfinished = slices.ContainsFunc(results, func(r sandbox.Liquidation) bool { return !r.Done })
	page.Remains = slices.ContainsFunc(results, func(r sandbox.Liquidation) bool { return len(r.Remaining) > 0 })
	page.Empty = len(results)
	page.Results = slices.DeleteFunc(results, func(r sandbox.Liquidation) bool {
		return r.Done && len(r.Actions)+len(r.Remaining)+len(r.MayStillLand) == 0
	})
	page.Empty -= len(page.Results)
	return v.render("liquidate", page)
}
