package sandbox

import (
	"cmp"
	"fmt"
	"strings"
)

// Quote is what a swap would give now. An amount is in lamports where its side is SOL, and else in raw token units.
type Quote struct {
	From     string `json:"from"`
	To       string `json:"to"`
	AmountIn Amount `json:"amountIn"`
	// AmountOut is after the venue's fees. The swap would fail on chain rather than give less than MinOut.
	AmountOut Amount `json:"amountOut"`
	MinOut    Amount `json:"minOut"`
	// PriceImpactBps is how far the trade's own size puts its price below the market's, fees aside.
	PriceImpactBps int `json:"priceImpactBps"`
	// Fees are the venue's. The network's fee and any rent come on top.
	Fees []QuoteFee `json:"fees"`
	// Venue names the program, and Market is its curve or pool. A route through several has no Market.
	Venue     string `json:"venue"`
	ProgramID string `json:"programId"`
	Market    string `json:"market,omitempty"`
}

// QuoteFee is a fee in a mint, or in SOL.
type QuoteFee struct {
	Mint   string `json:"mint"`
	Amount Amount `json:"amount"`
}

// swapSide spells SOL one way, whether it is named or given as the mint of wrapped SOL.
func swapSide(side string) string {
	const wrappedSOL = "So11111111111111111111111111111111111111112"
	if side = strings.TrimSpace(side); strings.EqualFold(side, SOL) || side == wrappedSOL {
		return SOL
	}
	return side
}

// swapKey names an argument that is set and that only a swap takes, or is empty.
func (a *Args) swapKey() string {
	switch {
	case a.From != "":
		return "from"
	case a.To != "":
		return "to"
	case a.SlippageBps != nil:
		return "slippageBps"
	case a.MinOut != nil:
		return "minOut"
	}
	return ""
}

func (a *Args) swapProblem() string {
	if problem := cmp.Or(missing("args.from", a.From), missing("args.to", a.To)); problem != "" {
		return problem + `: give a mint's address or "SOL"`
	}
	switch {
	case a.From == a.To:
		return "args.from and args.to are the same"
	case a.Amount == nil || *a.Amount == Quantity{}:
		return `Give args.amount: raw units of args.from, above 0, or "all"`
	case a.SlippageBps != nil && a.MinOut != nil:
		return "Give args.slippageBps or args.minOut, not both"
	case a.SlippageBps != nil && *a.SlippageBps > wholeBps:
		return fmt.Sprintf("args.slippageBps is %d; the most is %d", *a.SlippageBps, wholeBps)
	}
	return ""
}
