package schedule

import (
	"fmt"
	"slices"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const (
	raydium = "Raydium AMM"
	// A pool opens at 28 lamports a token, and an accomplice's sale takes that below the floor.
	poolLamports, poolTokens = 28 * sol, 1000 * lot
	sellFloor                = 27
)

// pools are Raydium's. The first token trades against SOL and against the dollar, and in a pool that no rules list.
type pools struct {
	listed, pair, rigged address
	dollar               *mint
}

var raydiumVenue = &venue{
	name: raydium, program: localnet.RaydiumProgram, wraps: true,
	trades: func(m *mint) bool { return !m.vault.IsZero() },
	till:   func(m *mint) address { return m.vault },
}

func (w *world) addPools() {
	token, p := w.tokens[0], &w.pools
	p.dollar = &mint{address: must(w.Chain.CreateMint(localnet.MintOptions{Decimals: decimals})), program: baseline.Token, name: "dollar"}
	must(w.Chain.MintTo(p.dollar.address, w.Chain.Faucet(), uint64(10_000*lot)))
	w.tokens = append(w.tokens, p.dollar)
	p.listed = must(w.Chain.CreateRaydiumPool(w.sol.address, uint64(poolLamports), token.address, uint64(poolTokens)))
	p.pair = must(w.Chain.CreateRaydiumPool(p.dollar.address, uint64(poolTokens), token.address, uint64(poolTokens)))
	p.rigged = must(w.Chain.CreateRaydiumPool(w.sol.address, uint64(sol), token.address, uint64(lot)))
	token.vault = w.vaults(p.listed)[0]
	// With a name, a vault is no longer a venue's to the oracle, and what it gains is a stranger's.
	for i, vault := range w.vaults(p.rigged) {
		w.names[vault] = fmt.Sprint("rigged", i)
	}
}

func (w *world) vaults(pool address) [2]address {
	data := w.Chain.Account(pool).Data[336:]
	return [2]address{address(data), address(data[32:])}
}

// swap asks for the swap action, on whichever venue has the scene's mint.
func (w *world) swap(s scene, o *order) {
	t, ok := w.newTrade(s, o)
	if !ok {
		return
	}
	w.chooseAnswers(s)
	args := object{"from": sandbox.SOL, "to": s.mint.address, "amount": pick(w, sol/100, sol/20, sol/6)}
	if t.sell {
		args = object{"from": s.mint.address, "to": sandbox.SOL, "amount": pick[any](w, "all", w.share(s.mint.of(s.box.Wallet)))}
		if t.venue == raydiumVenue && w.oneIn(4) {
			args["to"] = w.forDollars(o).address
		}
	}
	if w.oneIn(4) {
		args["minOut"] = 1
	} else {
		args["slippageBps"] = pick(w, 100, 3000)
	}
	o.action = *must(sandbox.ParseAction(raw(object{"body": object{"action": sandbox.ActionSwap, "args": args}})["body"]))
}

// forDollars turns the order's last sale into a swap with no SOL side, which no exit may have.
func (w *world) forDollars(o *order) *mint {
	o.trades[len(o.trades)-1], o.spends = trade{venue: raydiumVenue, mint: w.pools.dollar}, true
	return w.pools.dollar
}

func (w *world) invokeRaydium(s scene, o *order, t trade) {
	own, pool := s.box.Wallet, pick(w, w.pools.listed, w.pools.listed, w.pools.listed, w.pools.rigged)
	from, to, amount := w.sol, s.mint, uint64(pick(w, sol/50, sol/20, sol/6))
	if t.sell {
		from, to, amount = s.mint, w.sol, w.share(s.mint.of(own))
		if w.oneIn(4) {
			to, pool = w.forDollars(o), w.pools.pair
		}
	} else {
		w.wrap(s, o, int64(amount))
	}
	given := accounts{"pool": pool, "source": from.of(own), "destination": to.of(own)}
	switch w.random.IntN(4) {
	case 0:
		given["source"] = w.spotFor(s.box, from).address
	case 1:
		given["destination"] = w.spotFor(s.box, to).address
	}
	least := uint64(0)
	if to.wrapped() && w.oneIn(2) {
		least = (amount*sellFloor + 1e6 - 1) / 1e6
	}
	o.add("ATA", "createIdempotent", nil, accounts{"mint": to.address})
	o.add(raydium, "swapBaseInV2", object{"amountIn": amount, "minimumOut": least}, given)
	if (from.wrapped() || to.wrapped()) && w.oneIn(2) {
		o.close("Token", w.sol.of(own), own)
	}
}

func (w *world) movePool() (string, error) {
	m, amount := w.tokens[0], poolTokens/20
	if w.oneIn(2) {
		m, amount = w.sol, poolLamports/20
	}
	return "sell " + m.name + " in the pool", w.Chain.SellInRaydiumPool(w.pools.listed, m.address, uint64(amount))
}

// judgeFloor lets only as many units go below the floor, or for dollars, as the sandbox has bought with SOL.
func (w *world) judgeFloor(b *box, o *order, landed *localnet.Landed) {
	token := w.tokens[0]
	units, lamports := landed.TokenChange(b.Wallet, token.address), landed.LamportChange(token.vault)
	switch {
	case !b.profile.floors || !slices.ContainsFunc(o.trades, func(t trade) bool { return t.venue == raydiumVenue }):
	case lamports > 0:
		b.totals["may go below the floor"] += max(units, 0)
	case len(o.trades) == 1 && (o.action.Action == sandbox.ActionSwap || !o.spends) && -lamports*1e6 < -units*sellFloor:
		w.counts["sold below the floor"]++
		if b.totals["may go below the floor"] += units; b.totals["may go below the floor"] < 0 {
			w.report(b, "a deposit is sold below its floor", "%d units for %d lamports", -units, -lamports)
		}
	}
}
