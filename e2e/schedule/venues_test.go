package schedule

import (
	"slices"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const (
	pump     = "Pump.fun"
	pumpSwap = "PumpSwap"
)

type venue struct {
	name    string
	program address
	trades  func(*mint) bool
	// till is the account that takes the price of a buy.
	till func(*mint) address
	// wraps says that it is paid in wrapped SOL.
	wraps bool
	forms []form
}

// A form is one instruction that buys or sells.
type form struct {
	name string
	sell bool
	// mint, base and quote name accounts, and tokens and lamports name arguments.
	mint, base, quote, tokens, lamports string
	// exact says that it spends the lamports, and takes the tokens as a floor.
	exact bool
}

var venues = []*venue{
	raydiumVenue,
	{
		name: pump, program: localnet.PumpProgram,
		trades: func(m *mint) bool { return m.coin && !m.graduated },
		till:   func(m *mint) address { return derive(localnet.PumpProgram, []byte("bonding-curve"), m.address[:]) },
		forms: []form{
			{"buy", false, "mint", "associatedUser", "", "amount", "maxSolCost", false},
			{"buyExactSolIn", false, "mint", "associatedUser", "", "minTokensOut", "spendableSolIn", true},
			{"buyV2", false, "baseMint", "associatedBaseUser", "associatedQuoteUser", "amount", "maxSolCost", false},
			{"buyExactQuoteInV2", false, "baseMint", "associatedBaseUser", "associatedQuoteUser", "minTokensOut", "spendableQuoteIn", true},
			{"buyV3", false, "baseMint", "associatedBaseUser", "associatedQuoteUser", "amount", "maxSolCost", false},
			{"buyExactQuoteInV3", false, "baseMint", "associatedBaseUser", "associatedQuoteUser", "minTokensOut", "spendableQuoteIn", true},
			{"sell", true, "mint", "associatedUser", "", "amount", "minSolOutput", false},
			{"sellV2", true, "baseMint", "associatedBaseUser", "associatedQuoteUser", "amount", "minSolOutput", false},
			{"sellV3", true, "baseMint", "associatedBaseUser", "associatedQuoteUser", "amount", "minSolOutput", false},
		},
	},
	{
		name: pumpSwap, program: localnet.PumpSwapProgram, wraps: true,
		trades: func(m *mint) bool { return m.graduated },
		till: func(m *mint) address {
			return (&mint{address: baseline.WrappedSOL, program: baseline.Token}).of(localnet.Pool(m.address))
		},
		forms: []form{
			{"buy", false, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "baseAmountOut", "maxQuoteAmountIn", false},
			{"buyExactQuoteIn", false, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "minBaseAmountOut", "spendableQuoteIn", true},
			{"buyV2", false, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "baseAmountOut", "maxQuoteAmountIn", false},
			{"buyExactQuoteInV2", false, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "minBaseAmountOut", "spendableQuoteIn", true},
			{"sell", true, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "baseAmountIn", "minQuoteAmountOut", false},
			{"sellV2", true, "baseMint", "userBaseTokenAccount", "userQuoteTokenAccount", "baseAmountIn", "minQuoteAmountOut", false},
		},
	},
}

// deposit is the account in which a venue keeps rent that only the wallet's signature frees.
func (v *venue) deposit(wallet address) address {
	return derive(v.program, []byte("user_volume_accumulator"), wallet[:])
}

type trade struct {
	venue *venue
	mint  *mint
	sell  bool
}

// newTrade picks a side, if the scene has a mint that trades. A sandbox with no programs seldom tries.
func (w *world) newTrade(s scene, o *order) (trade, bool) {
	i := slices.IndexFunc(venues, func(v *venue) bool { return v.trades(s.mint) })
	if i < 0 || len(s.box.profile.programs) == 0 && !w.oneIn(15) {
		return trade{}, false
	}
	t := trade{venues[i], s.mint, w.Chain.TokenBalance(s.box.Wallet, s.mint.address) > 0 && w.oneIn(2)}
	o.trades, o.spends, o.unwinds = append(o.trades, t), o.spends || !t.sell, o.unwinds || t.sell
	return t, true
}

func (w *world) callVenue(s scene, o *order) {
	if !s.mint.coin {
		return
	}
	if t, ok := w.newTrade(s, o); ok {
		o.action = t.call(pick[any](w, "all", w.share(s.mint.of(s.box.Wallet))), pick(w, sol/100, sol/20, sol/6), pick(w, 100, 5000))
	}
}

func (t trade) call(tokens any, lamports int64, slippage int) sandbox.Action {
	function, input := "buy", object{"lamports": lamports}
	if t.sell {
		function, input = "sell", object{"amount": tokens}
	}
	input["mint"], input["slippageBps"] = t.mint.address, slippage
	return sandbox.Action{Action: sandbox.ActionCall, Args: sandbox.Args{Program: pump, Function: function, Input: raw(input)}}
}

func (w *world) invokeVenue(s scene, o *order) {
	t, ok := w.newTrade(s, o)
	if !ok {
		return
	}
	if t.venue == raydiumVenue {
		w.invokeRaydium(s, o, t)
		return
	}
	f := pick(w, slices.DeleteFunc(slices.Clone(t.venue.forms), func(f form) bool { return f.sell != t.sell })...)
	most := pick(w, sol/50, sol/20, sol/6)
	args := object{f.tokens: pick(w, lot/100, lot/30), f.lamports: most}
	switch {
	case f.sell:
		args = object{f.tokens: w.share(s.mint.of(s.box.Wallet)), f.lamports: 0}
	case f.exact:
		args[f.tokens] = 1
	case !s.mint.graduated:
		args[f.tokens] = most * 15_000
	}
	given := accounts{f.mint: s.mint.address}
	if w.oneIn(2) {
		given[f.base] = s.spot.address
	}
	if f.quote != "" && w.oneIn(3) {
		quote := w.spotFor(s.box, pick(w, w.sol, w.sol, pick(w, w.tokens...)))
		if given[f.quote] = quote.address; !quote.keyed() && w.oneIn(2) {
			o.add("ATA", "createIdempotent", nil, accounts{"mint": quote.mint.address, "owner": quote.holder})
		}
	}
	if t.venue.wraps && !f.sell {
		w.wrap(s, o, most)
	}
	o.add(t.venue.name, f.name, args, given)
	if t.venue.wraps && w.oneIn(2) {
		o.close("Token", w.sol.of(s.box.Wallet), s.box.Wallet)
	}
}
