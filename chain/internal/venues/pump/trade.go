package pump

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

const (
	// A pool made before the account grew to this size is extended first, as the makers' client does.
	fullPoolSize = 300
	// dustSell can sell an amount that is worth less than its fees, on which a pool's plain sell fails.
	dustSell     = "sellV2"
	slippageHelp = "optional, 0 to 10000, default 100"
)

var (
	pumpProgram     = solana.MustPublicKeyFromBase58("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P")
	pumpSwapProgram = solana.MustPublicKeyFromBase58("pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA")
	pumpFeeProgram  = solana.MustPublicKeyFromBase58("pfeeUxB6jkeY1Hxd7CsFCAjcbHA9rWtchMGdZ6VojVZ")

	// The forms of each trade, the preferred first. The curve's oldest take only SOL.
	curveBuys  = []string{"buy", "buyExactSolIn", "buyV2", "buyExactQuoteInV2", "buyV3", "buyExactQuoteInV3"}
	curveSells = []string{"sell", "sellV2", "sellV3"}
	poolBuys   = []string{"buy", "buyExactQuoteIn", "buyV2", "buyExactQuoteInV2"}
	poolSells  = []string{"sell", "sellV2"}

	pumpFunctions     = tradeFunctions(" Uses the curve or, after graduation, the PumpSwap pool.", curveBuys, curveSells)
	pumpSwapFunctions = tradeFunctions(" Uses a graduated coin's own pool.", poolBuys, poolSells)
)

func tradeFunctions(where string, buys, sells []string) []build.Function {
	return []build.Function{{
		Name: "buy", Summary: "Buy a coin for an amount, paying at most slippageBps more." + where, Forms: buys, Add: func(c *build.Call) error { return call{c}.buy() },
		Input: map[string]string{
			"mint": "address", "lamports": "SOL to spend, trading fees included", "slippageBps": slippageHelp,
			"quoteAmount": "in place of lamports, for a coin priced in another token",
		},
		Example: `{"mint":"<mint>","lamports":"100000000","slippageBps":100}`,
	}, {
		Name: "sell", Summary: "Sell a coin, taking at most slippageBps less than quoted." + where, Forms: sells, Add: func(c *build.Call) error { return call{c}.sell() },
		Input:   map[string]string{"mint": "address", "amount": `raw token units, or "all"`, "slippageBps": slippageHelp},
		Example: `{"mint":"<mint>","amount":"all","slippageBps":100}`,
	}}
}

type tradeInput struct {
	Mint        string          `json:"mint"`
	SlippageBps *sandbox.Amount `json:"slippageBps"`
}

// trade is a coin, where it trades now, and the instruction to trade it with.
type trade struct {
	mint, quoteMint solana.PublicKey
	slippage        uint64
	curve           fill.Record
	onPool          bool
	step            *build.Step
	market          Market
	// address is the curve's or the pool's. What it really holds is less than the reserves that set its price.
	address               solana.PublicKey
	heldTokens, heldQuote uint64
}

func (t *trade) program() solana.PublicKey {
	if t.onPool {
		return pumpSwapProgram
	}
	return pumpProgram
}

// tokensFor is how many tokens spend buys, fees included. A curve that is told to spend exactly that rounds as a pool does.
func (t *trade) tokensFor(spend uint64, exactly bool) (uint64, error) {
	tokens := t.market.CurveBuy(spend)
	if t.onPool || exactly {
		tokens = t.market.PoolBuy(spend)
	}
	if !t.onPool {
		tokens = min(tokens, t.heldTokens)
	}
	if tokens == 0 {
		return 0, build.Invalid("%d buys none of this coin.", spend).WithHint("Spend more.")
	}
	return tokens, nil
}

func (c call) buy() error {
	var input struct {
		tradeInput
		Lamports    sandbox.Amount `json:"lamports"`
		QuoteAmount sandbox.Amount `json:"quoteAmount"`
	}
	if err := c.ReadInput(&input); err != nil {
		return err
	}
	if (input.Lamports == 0) == (input.QuoteAmount == 0) {
		return c.BadInput("Give input.lamports, an amount above 0, or else input.quoteAmount")
	}
	t, err := c.openTrade(input.tradeInput, curveBuys, poolBuys)
	if err != nil {
		return err
	}
	if input.Lamports > 0 && t.quoteMint != baseline.WrappedSOL {
		return build.Invalid("This coin is priced in %s, not in SOL.", t.quoteMint).WithHint("Give input.quoteAmount, in raw units of that token.")
	}
	spend := uint64(cmp.Or(input.Lamports, input.QuoteAmount))
	tokens, err := t.tokensFor(spend, false)
	if err != nil {
		return err
	}
	// The makers' client sets this too, so that the sandbox earns what the program pays for volume.
	t.step.SetArg("trackVolume", json.RawMessage("true"))
	if strings.Contains(t.step.Name(), "Exact") {
		return c.addTrade(t, spend, spend, max(build.Lower(tokens, t.slippage), 1))
	}
	most := Raise(spend, t.slippage)
	return c.addTrade(t, most, tokens, most)
}

func (c call) sell() error {
	var input struct {
		tradeInput
		Amount sandbox.Quantity `json:"amount"`
	}
	if err := c.ReadInput(&input); err != nil {
		return err
	}
	if input.Amount == (sandbox.Quantity{}) {
		return c.BadInput(`Give input.amount, above 0 or "all"`)
	}
	t, err := c.openTrade(input.tradeInput, curveSells, poolSells)
	if err != nil {
		return err
	}
	tokens := uint64(input.Amount.Amount)
	if input.Amount.All {
		if tokens, err = c.WholeBalance(c.Associated(c.Wallet, t.mint, c.Known(t.mint).Owner), t.mint); err != nil {
			return err
		}
	}
	return c.addSale(t, tokens, build.Lower(t.market.Sell(tokens), t.slippage))
}

func (c call) addSale(t *trade, tokens, minOut uint64) (err error) {
	if t.onPool && t.market.Sell(tokens) == 0 && c.Allows(pumpSwapProgram, dustSell) {
		if t.step, err = c.NewStep(pumpSwapProgram, dustSell, build.Accounts{"mint": t.mint}); err != nil {
			return err
		}
	}
	return c.addTrade(t, 0, tokens, minOut)
}

// openTrade finds where the coin of a call trades, and opens that market.
func (c call) openTrade(input tradeInput, onCurve, onPool []string) (*trade, error) {
	if input.SlippageBps != nil && *input.SlippageBps > WholeBps {
		return nil, c.BadInput("input.slippageBps is %d; the most is %d", *input.SlippageBps, WholeBps)
	}
	slippage, err := c.Slippage(input.SlippageBps)
	if err != nil {
		return nil, err
	}
	t := &trade{slippage: slippage}
	if t.mint, err = c.InputAddress("mint", input.Mint); err != nil {
		return nil, err
	}
	if err := c.readCurve(t); err != nil {
		return nil, err
	}
	return t, c.openMarket(t, onCurve, onPool)
}

// openMarket picks a form that the rules allow, and reads the market, for a coin whose curve has been read.
func (c call) openMarket(t *trade, onCurve, onPool []string) (err error) {
	if t.onPool {
		if t.step, err = c.Step(pumpSwapProgram, build.Accounts{"mint": t.mint}, onPool...); err != nil {
			return graduated(err)
		}
		return c.readPoolMarket(t)
	}
	if c.Program.ID == pumpSwapProgram {
		return build.Invalid("This coin has not graduated, so it has no pool.").WithHint("Until it does, it trades only on Pump.fun. Call that, if the rules enable it.")
	}
	for t.quoteMint != baseline.WrappedSOL && !strings.Contains(onCurve[0], "V2") {
		onCurve = onCurve[1:]
	}
	if t.step, err = c.Step(pumpProgram, build.Accounts{"mint": t.mint}, onCurve...); err != nil {
		return err
	}
	return c.readCurveMarket(t)
}

func graduated(err error) error {
	if refusal, ok := err.(*sandbox.Refusal); ok { //nolint:errorlint // Screen's refusal, not wrapped.
		refusal.Message = "This coin has graduated to PumpSwap. " + refusal.Message
	}
	return err
}

// addTrade adds the trade. A pool deals in wrapped SOL, so wrap lamports are wrapped before it.
func (c call) addTrade(t *trade, wrap, amount, bound uint64) error {
	if !t.onPool {
		return c.AddWith(t.step, amount, bound)
	}
	pool, err := c.AccountOf(t.step, "pool")
	if err != nil {
		return err
	}
	if len(c.Known(pool).Data) < fullPoolSize && c.Allows(pumpSwapProgram, "extendAccount") {
		err = c.Add(pumpSwapProgram, "extendAccount", build.Accounts{"account": pool})
	}
	return build.Worst(err, c.WithWrappedSOL(t.quoteMint, wrap, func() error { return c.AddWith(t.step, amount, bound) }))
}
