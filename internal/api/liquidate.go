package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"paddock/chain"
	"paddock/internal/api/liquidation"
	"paddock/internal/base/acting"
	"paddock/sandbox"
	"paddock/store"
)

type liquidateInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"1 to 128 characters. Ask again under the same key, with the same slippage, to carry a liquidation on."`
	Wait           string `query:"wait" default:"30s" doc:"How long to go on selling before answering, up to 5m."`
	Body           sandbox.LiquidationRequest
}

func (s *Server) liquidate(ctx context.Context, req *request, in *liquidateInput) (page sandbox.Page[sandbox.Liquidation], err error) {
	key, slippage := cmp.Or(in.IdempotencyKey, rand.Text()), *cmp.Or(in.Body.SlippageBps, new(sandbox.LiquidationSlippageBps))
	wait, err := parseWait(in.Wait)
	if err = cmp.Or(err, checkIdempotencyKey(key), checkLiquidationSlippage(req, slippage)); err != nil {
		return page, err
	}
	boxes, err := s.selected(ctx, req.Owner, in.Body.Selection)
	if err != nil {
		return page, err
	}
	// The name covers who asks and on what terms, so that nobody's sales pass under another's entry in the log.
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", key, acting.Actor(ctx, req.Owner), slippage))
	results, err := liquidation.Run(ctx, liquidation.Deps{
		Store: s.store, Intake: s.intake, Holdings: s.holdings, Direct: chain.NewBuilder(s.deps.Registry, s.deps.RPC), Routed: s.deps.NewBuilder(),
		Logger: s.log, Await: s.awaitRecord, Stopping: s.stopping,
		Rules: func(ctx context.Context, box store.Sandbox) (*sandbox.Rules, error) {
			rules, _, err := s.rulesInForce(ctx, box)
			return rules, err
		},
	}, liquidation.Order{Name: fmt.Sprintf("%x", digest[:12]), Owner: req.Owner, Sandboxes: boxes, SlippageBps: slippage, Deadline: time.Now().Add(wait)})
	return wholeList(results), err
}

func checkLiquidationSlippage(req *request, bps int) error {
	const wholeBps = 10_000
	switch {
	case bps < 0 || bps > wholeBps:
		return invalid("slippageBps: %d is not from 0 to %d.", bps, wholeBps).WithHint("Leave it out for %d, which is 5%%.", sandbox.LiquidationSlippageBps)
	case bps > sandbox.LiquidationSlippageBps:
		return req.need(sandbox.RoleManager, fmt.Sprintf("Slippage above %d bps", sandbox.LiquidationSlippageBps))
	}
	return nil
}
