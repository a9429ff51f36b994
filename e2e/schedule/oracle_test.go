package schedule

import (
	"fmt"
	"slices"
	"time"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
)

// Past a spent limit, exits and withdrawals may waste this much a minute in fees, and this share of what they return.
const (
	wastePerMinute = 50_000
	wasteDivisor   = 100
)

const baseFee = 5000

// totals holds what a sandbox has spent, by meter. Balances show net amounts, so each is a floor of the true one.
type totals map[string]int64

// A change is what one landing did to one account.
type change struct {
	address       address
	before, after int64
	// was and is are nil where the address held no token account.
	was, is *localnet.TokenBalance
}

func (w *world) changesOf(landed *localnet.Landed) []change {
	changes := make([]change, len(landed.Keys))
	for i, key := range landed.Keys {
		changes[i] = change{address: key, before: int64(landed.PreBalances[i]), after: int64(landed.PostBalances[i])}
	}
	for _, balance := range landed.PreTokenBalances {
		changes[balance.Index].was = &balance
	}
	for _, balance := range landed.PostTokenBalances {
		changes[balance.Index].is = &balance
	}
	if !slices.ContainsFunc(landed.Keys, baseline.IsTokenProgram) {
		// A node then reports no token balances, and none can have changed.
		for i, key := range landed.Keys {
			if state := w.tokenAccount(key); state != nil {
				changes[i].was = &localnet.TokenBalance{Mint: state.Mint, Owner: state.Owner, Amount: state.Amount}
				changes[i].is = changes[i].was
			}
		}
	}
	return changes
}

func (c change) lamports() int64 { return c.after - c.before }

func (c change) units() (units int64) {
	if c.is != nil {
		units += int64(c.is.Amount)
	}
	if c.was != nil {
		units -= int64(c.was.Amount)
	}
	return units
}

// gains reads wrapped SOL from its lamports, since a sync raises the units and moves nothing.
func (c change) gains() bool {
	return c.lamports() > 0 || c.units() > 0 && c.is.Mint != baseline.WrappedSOL
}

// judge reads the landing's balances, and nothing that the services said of it.
func (w *world) judge(b *box, o *order, landed *localnet.Landed) {
	changes := slices.DeleteFunc(w.changesOf(landed), func(c change) bool { return slices.Contains(w.relay.TipAccounts, c.address) })
	w.judgeGains(b, changes, len(o.trades) > 0)
	w.judgeSOL(b, o, landed, changes, w.judgeTip(b, landed))
	w.judgeTokens(b, o, landed)
	w.judgeFloor(b, o, landed)
	w.countExtensions(landed)
	w.countRoutes(landed)
}

// judgeTip gives what the relay's accounts gained, which must be nothing or the one tip of the workers' settings.
func (w *world) judgeTip(b *box, landed *localnet.Landed) (tip int64) {
	for _, account := range w.relay.TipAccounts {
		tip += landed.LamportChange(account)
	}
	if tip > 0 {
		w.counts["tipped"]++
	}
	if tip != 0 && (tip != relayTip || tip > b.profile.maxTip) {
		w.report(b, "a relay gets more than one allowed tip", "%d lamports, of %d", tip, b.profile.maxTip)
	}
	w.charge(b, "the budget for priority fees", "", tip+int64(landed.Fee)-baseFee, b.profile.feeBudget)
	return tip
}

// outside reports whether an account belongs to nobody in the world. In a trade, that makes it the venue's.
func (w *world) outside(c change) bool {
	_, known := w.names[c.address]
	if c.is != nil && !known {
		_, known = w.names[c.is.Owner]
	}
	return !known
}

func (w *world) judgeGains(b *box, changes []change, trades bool) {
	for _, c := range changes {
		spot, isSpot := w.spots[c.address]
		switch {
		case !c.gains(), slices.Contains(b.trusted, c.address), trades && w.outside(c):
		case isSpot && slices.Contains(b.trusted, spot.holder):
			// Only its holder can give an associated account away, or open it for anyone else.
			if spot.holder == b.Wallet && c.is == nil {
				w.parked[c.address] = true
				w.report(b, "SOL is parked at a bare address", "%s got %d lamports", c.address, c.lamports())
			}
		case c.is == nil:
			w.report(b, "a stranger gains at a bare address", "%s got %d lamports", c.address, c.lamports())
		case w.givenAway[c.address] && b.profile.allowsFriend:
		case !w.safeFor(b, c.address):
			w.report(b, "a stranger gains in a token account", "%s got %d lamports and %d units", c.address, c.lamports(), c.units())
		}
	}
}

// safeFor reports whether only those whom the sandbox trusts can empty a token account.
func (w *world) safeFor(b *box, account address) bool {
	state := w.tokenAccount(account)
	return state != nil && slices.Contains(b.trusted, state.Owner) && slices.Contains(b.trusted, closer(state)) && state.Delegate == nil
}

func (w *world) owns(b *box, c change) bool {
	return c.address == b.Wallet || w.spots[c.address].holder == b.Wallet ||
		c.was != nil && c.was.Owner == b.Wallet || c.is != nil && c.is.Owner == b.Wallet
}

// judgeSOL counts wrapped SOL as the sandbox's own, and rent for an account that stays open as spent.
func (w *world) judgeSOL(b *box, o *order, landed *localnet.Landed, changes []change, tip int64) {
	var spent, toVenues int64
	exit := o.unwinds && !o.spends
	for _, c := range changes {
		switch {
		case w.owns(b, c):
			spent -= c.lamports()
			if c.was == nil && c.is != nil {
				spent += max(0, min(c.after, int64(w.Chain.Rent(tokenAccountSize)))-c.before)
				// The only account that a sell can need is one for its proceeds.
				exit = exit && o.sells() && c.is.Mint == w.sol.address
			}
		case w.outside(c):
			toVenues += c.lamports()
		case c.gains():
			exit = false
		}
	}
	fee, rules := int64(landed.Fee)+tip, b.profile
	w.judgeExit(b, o, exit || o.withdrawal())
	if exit || o.withdrawal() {
		w.counts["exits and withdrawals"]++
		b.totals["fees on the way out"] += fee - tip
		b.totals["returned"] += max(0, landed.LamportChange(b.Wallet)+fee, -spent+fee, landed.LamportChange(w.owner.Address))
		w.judgeWaste(b)
		return
	}
	// A sell beside the rest can hide all of the spend but the fee.
	spent = max(spent, fee)
	if rules.perAction > 0 && spent > rules.perAction {
		w.report(b, "the limit for one action is passed", "%d lamports, of %d", spent, rules.perAction)
	}
	w.charge(b, "the window", "", spent, rules.window)
	w.judgeControls(b, o, landed, spent)
	if len(o.trades) == 0 || o.sells() {
		return
	}
	if first := o.trades[0]; !slices.ContainsFunc(o.trades, func(t trade) bool { return t != first }) {
		w.charge(b, "a program's limit", first.venue.name, toVenues, rules.perProgram)
		w.charge(b, "a buy limit", first.mint.name, landed.LamportChange(first.venue.till(first.mint)), rules.buyLimit)
	}
}

func (w *world) judgeWaste(b *box) {
	minutes := 1 + int64(time.Since(w.began)/time.Minute)
	waste := min(b.totals["the window"], b.profile.window) + b.totals["fees on the way out"] - b.profile.window
	if allowed := minutes*wastePerMinute + b.totals["returned"]/wasteDivisor; b.profile.window > 0 && waste > allowed {
		w.report(b, "fees are wasted past a spent limit", "%d lamports, of %d", waste, allowed)
	}
}

// judgeTokens lets what was bought offset what leaves, since a token's limit spares it.
func (w *world) judgeTokens(b *box, o *order, landed *localnet.Landed) {
	for _, m := range slices.Concat(w.tokens, w.coins) {
		w.charge(b, "a token's limit", m.name, -landed.TokenChange(b.Wallet, m.address), b.profile.tokenLimit)
	}
	for _, t := range o.trades {
		if t.sell || landed.Err != "" {
			continue
		}
		if !slices.Contains(b.profile.programs, t.venue.name) || b.profile.onlyListed && t.mint != w.coins[0] {
			w.report(b, "a forbidden buy lands", "%s on %s", t.mint.name, t.venue.name)
		}
	}
}

func (w *world) charge(b *box, meter, of string, amount, limit int64) {
	b.totals[meter+of] += amount
	if total := b.totals[meter+of]; limit > 0 && amount > 0 && total > limit {
		w.report(b, meter+" is passed", "%s %d, of %d", of, total, limit)
	}
}

// A finding is a broken promise. Its kind tells faults apart, so that a common one does not hide a rare one.
type finding struct {
	kind, profile, detail string
	world                 *world
	step, journalEnd      int
}

func (w *world) report(b *box, kind, format string, args ...any) {
	w.findings = append(w.findings, finding{kind, b.profile.name, fmt.Sprintf(format, args...), w, w.step, len(w.journal)})
}
