package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/lighthouse"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// trade is a top-level call that buys, sells or swaps, by itself or through another program.
type trade struct {
	root *replay.Step
	// from and to are assets. They, and the amounts, are set only if the call's own policy states its trade.
	stated   bool
	from, to solana.PublicKey
	// paid and received are the trace's. mostIn and leastOut are the arguments', and hold for any landing.
	paid, received, mostIn, leastOut sandbox.Amount
	call                             *callOutlay
}

// hasNoSOLSide reports whether the trade is of one token for another.
func (t *trade) hasNoSOLSide() bool { return t.from != replay.SOL && t.to != replay.SOL }

func tradesOf(s *scene, o *outlay) (trades []trade) {
	for i := range o.calls {
		call := &o.calls[i]
		if !slices.ContainsFunc(s.Steps, func(step *replay.Step) bool { return step.Root == call.root && s.frame(step).policy.Trades() }) {
			continue
		}
		t := trade{root: call.root, call: call}
		if from, to, stated := sidesOf(s, call.root); stated {
			t.stated, t.from, t.to = true, from, to
			t.paid, t.mostIn, t.received = call.costs.of(from), call.worst(from), receivedAsTokens(s, call.root, to)
			if receipt := s.frame(call.root).policy.Receives; receipt != nil && call.isBounded(from) {
				t.leastOut = sandbox.Amount(receipt.Min(call.root.Data))
			}
		}
		trades = append(trades, t)
	}
	shareBareProceeds(s, trades)
	return trades
}

// sidesOf gives the assets that a call's policy says it trades.
func sidesOf(s *scene, step *replay.Step) (from, to solana.PublicKey, found bool) {
	asset := func(mint *policy.Ref) (solana.PublicKey, bool) {
		if mint == nil {
			return replay.SOL, true
		}
		address, found := mint.Resolve(step.Accounts, step.Data)
		return replay.AssetOf(address), found
	}
	var fromFound, toFound bool
	switch p := s.frame(step).policy; {
	case p == nil:
	case p.Swaps != nil:
		from, fromFound = assetAt(s, step, &p.Swaps.Source)
		to, toFound = assetAt(s, step, &p.Swaps.Destination)
	case p.Buys != nil && p.Sells == nil && len(p.Spends) == 1:
		from, fromFound = asset(p.Spends[0].Mint)
		to, toFound = asset(p.Buys)
	case p.Sells != nil && p.Buys == nil:
		from, fromFound = asset(p.Sells)
		if toFound = true; p.Receives != nil {
			to, toFound = asset(p.Receives.Mint)
		}
	}
	return from, to, fromFound && toFound && from != to
}

// assetAt gives what one of a swap's token accounts holds. Both are beneficiaries, so each has an address that is
// derived from its mint or that the owner listed, or is only emptied.
func assetAt(s *scene, step *replay.Step, ref *policy.Ref) (solana.PublicKey, bool) {
	address, found := ref.Resolve(step.Accounts, step.Data)
	if account := s.At(address, step); found && account != nil && account.IsToken {
		return replay.AssetOf(account.Mint), true
	}
	// A failed transaction may have stopped before it opened the account.
	return replay.SOL, found && address == s.guard.wrappedSOL()
}

// boughtBy gives the mint that a call buys. A swap buys only with SOL, or it could turn deposits into bought tokens.
func boughtBy(s *scene, step *replay.Step) (solana.PublicKey, bool) {
	switch p := s.frame(step).policy; {
	case p == nil:
	case p.Buys != nil:
		mint, found := p.Buys.Resolve(step.Accounts, step.Data)
		return mint, found && replay.AssetOf(mint) != replay.SOL
	case p.Swaps != nil:
		from, to, found := sidesOf(s, step)
		return to, found && from == replay.SOL
	}
	return solana.PublicKey{}, false
}

// soldBy gives the mint that a call sells. A swap sells only for SOL.
func soldBy(s *scene, step *replay.Step) (solana.PublicKey, bool) {
	switch p := s.frame(step).policy; {
	case p == nil:
	case p.Sells != nil:
		return p.Sells.Resolve(step.Accounts, step.Data)
	case p.Swaps != nil:
		from, to, found := sidesOf(s, step)
		return from, found && to == replay.SOL
	}
	return solana.PublicKey{}, false
}

// acquiredBy gives the mint that a call buys, or swaps another token for.
func acquiredBy(s *scene, step *replay.Step) (solana.PublicKey, bool) {
	if p := s.frame(step).policy; p != nil && p.Swaps != nil {
		_, to, found := sidesOf(s, step)
		return to, found && to != replay.SOL
	}
	return boughtBy(s, step)
}

// receivedAsTokens is what others paid of an asset, beneath a call, to the sandbox or a payee.
func receivedAsTokens(s *scene, root *replay.Step, asset solana.PublicKey) (total sandbox.Amount) {
	for i := range s.Flows {
		flow := &s.Flows[i]
		if flow.Step.Root != root || flow.Asset != asset || !flow.AsTokens || s.isOwn(flow.From) || s.recipient(flow) == partyStranger {
			continue
		}
		isOnlyFlow := !slices.ContainsFunc(s.Flows, func(other replay.Flow) bool { return other != *flow && other.AsTokens && other.Touches(flow.To) })
		if mayBearFee(flow) && isOnlyFlow {
			total = total.Plus(flow.To.TokensAfter.Minus(flow.To.TokensBefore))
		} else {
			total = total.Plus(flow.Amount)
		}
	}
	return total
}

// shareBareProceeds is for sales that are paid in bare lamports. A program credits those with no call, so a trace
// shows only their sum. Each sale gets a share in proportion to its minimum, which holds them to a bound together.
func shareBareProceeds(s *scene, trades []trade) {
	var bare []*trade
	var promised sandbox.Amount
	for i := range trades {
		if t := &trades[i]; t.stated && t.to == replay.SOL && t.received == 0 {
			bare, promised = append(bare, t), promised.Plus(t.leastOut)
		}
	}
	if len(bare) == 0 {
		return
	}
	had, has := explainedHolding(s, replay.SOL)
	proceeds := has.Minus(had)
	if s.guard.asserts() {
		// Anyone can send lamports to the address of the assertions' memory, and closing it pays them to the wallet.
		if memory := s.First(lighthouse.MemoryOf(s.guard.wallet).Address); memory != nil {
			proceeds = proceeds.Minus(memory.Before.Minus(memory.After))
		}
	}
	for i := range s.Flows {
		flow := &s.Flows[i]
		if flow.Asset == replay.SOL && !flow.AsTokens && !flow.WholeBalance && !s.isOwn(flow.From) && s.isOwn(flow.To) &&
			slices.ContainsFunc(bare, func(t *trade) bool { return t.root == flow.Step.Root }) {
			proceeds = proceeds.Plus(flow.Amount)
		}
	}
	for _, t := range bare {
		if t.received = proceeds; promised > 0 {
			t.received = scaled(proceeds, t.leastOut, promised)
		}
	}
}
