package pump

import (
	"encoding/json"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/internal/base/baseline"
)

var (
	swapper = &build.Swapper{
		Offer:   func(c *build.Call, order build.Order) (*build.Offer, error) { return call{c}.offer(order) },
		Markets: func(c *build.Call, mint solana.PublicKey) ([]build.Market, error) { return call{c}.markets(mint) },
	}

	// A swap names its input, so it prefers the forms that do.
	curveSwaps = []string{"buyExactSolIn", "buyExactQuoteInV2", "buyExactQuoteInV3", "buy", "buyV2", "buyV3"}
	poolSwaps  = []string{"buyExactQuoteIn", "buyExactQuoteInV2", "buy", "buyV2"}
)

// findCoin reads a mint's curve. It gives nil for a token that has none.
func (c call) findCoin(mint solana.PublicKey) (*trade, error) {
	address, err := c.curveOf(mint)
	if err != nil {
		return nil, err
	}
	if exists, err := c.Exists(address); !exists {
		_, _ = c.Account(mint) // A coin's mint is read too, and this way in the same request.
		return nil, err
	}
	t := &trade{mint: mint}
	return t, c.readCurve(t)
}

func (c call) offer(order build.Order) (*build.Offer, error) {
	mint, onCurve, onPool := order.To, curveSwaps, poolSwaps
	if order.IsSale() {
		mint, onCurve, onPool = order.From, curveSells, poolSells
	}
	t, err := c.findCoin(mint)
	switch {
	case t == nil || err != nil:
		return nil, err
	case t.quoteMint != baseline.WrappedSOL:
		// The guard counts such a coin as bought, which a swap with no SOL side must not make it.
		return nil, build.Invalid("%s is a Pump.fun coin that is priced in %s, not in SOL.", mint, t.quoteMint).
			WithHint("Trade it with the call action's buy and sell.")
	case !order.IsSale() && !order.IsPurchase():
		return nil, nil
	case t.program() != c.Program.ID && (!t.onPool || c.Allows(pumpSwapProgram, "")):
		return nil, nil // The other program answers. Where it may not, the refusal below says that the coin has graduated.
	}
	if err := c.openMarket(t, onCurve, onPool); err != nil {
		return nil, err
	}
	offer := &build.Offer{Program: t.program(), Market: t.address, FeeMint: baseline.WrappedSOL}
	if order.IsSale() {
		offer.Out, offer.Fee = t.market.Sell(order.Amount), t.market.SaleFees(order.Amount)
		offer.PriceImpactBps = build.ShareBps(order.Amount, sum(t.market.Tokens, whole(order.Amount)))
		offer.Add = func(minOut uint64) error { return c.addSale(t, order.Amount, minOut) }
		return offer, nil
	}
	offer.FixedOut = !strings.Contains(t.step.Name(), "Exact")
	if offer.Out, err = t.tokensFor(order.Amount, !offer.FixedOut); err != nil {
		return nil, err
	}
	offer.Fee, offer.PriceImpactBps = t.market.PurchaseFees(order.Amount), build.ShareBps(offer.Out, t.market.Tokens)
	offer.Add = func(minOut uint64) error {
		t.step.SetArg("trackVolume", json.RawMessage("true"))
		if offer.FixedOut {
			return c.addTrade(t, order.Amount, offer.Expected(minOut), order.Amount)
		}
		return c.addTrade(t, order.Amount, order.Amount, max(minOut, 1))
	}
	return offer, nil
}

func (c call) markets(mint solana.PublicKey) ([]build.Market, error) {
	t, err := c.findCoin(mint)
	if t == nil || err != nil || t.program() != c.Program.ID {
		return nil, err
	}
	if err := c.openMarket(t, curveSells, poolSells); err != nil {
		return nil, err
	}
	return []build.Market{{Address: t.address, Against: t.quoteMint, Tokens: t.heldTokens, Liquidity: t.heldQuote}}, nil
}
