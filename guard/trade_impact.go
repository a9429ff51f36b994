package guard

import (
	"math/big"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

const wholeBps = 10_000

// A constant-product market's price impact is the share of a reserve that a trade takes out, or makes up once it is
// paid in. The action's trades in one market count together, or splitting an order would hide it.

// impactBps is a trade's price impact in its trial. It is the whole where the trace does not show it.
func impactBps(e *evidence, t *trade) sandbox.Amount {
	if !t.stated {
		return wholeBps
	}
	market, named := reserveAccount(e.scene, t)
	if !named {
		return largestVaultShare(e, t)
	}
	var bought, sold sandbox.Amount
	for i := range e.trades {
		other := &e.trades[i]
		switch address, named := reserveAccount(e.scene, other); {
		case !named || address != market:
		case e.frame(other.root).policy.Buys != nil:
			bought = bought.Plus(other.received)
		default:
			sold = sold.Plus(other.paid)
		}
	}
	var after uint64
	if field, state := e.frame(t.root).policy.Reserve.Field, e.trace.After[market]; field != nil && state != nil {
		after, _ = field(state.Data)
	} else if account := e.First(market); field == nil && account != nil {
		after = uint64(account.TokensAfter)
	}
	before := sandbox.Amount(after).Plus(bought).Minus(sold)
	if e.frame(t.root).policy.Buys != nil {
		return shareBps(bought, before)
	}
	return shareBps(sold, before.Plus(sold))
}

func reserveAccount(s *scene, t *trade) (solana.PublicKey, bool) {
	if !t.stated || s.frame(t.root).policy.Reserve == nil {
		return solana.PublicKey{}, false
	}
	return s.frame(t.root).policy.Reserve.Account.Resolve(t.root.Accounts, t.root.Data)
}

// largestVaultShare looks at each token account of others that pays out in a trade. That is exact for one
// constant-product pool, and an estimate for any other route.
func largestVaultShare(e *evidence, t *trade) sandbox.Amount {
	var largest sandbox.Amount
	found := false
	for _, vault := range e.Accounts {
		if !vault.IsToken || e.isOwn(vault) || netPayout(e.scene, t.root, vault) == 0 {
			continue
		}
		var taken sandbox.Amount
		for i := range e.trades {
			taken = taken.Plus(netPayout(e.scene, e.trades[i].root, vault))
		}
		largest, found = max(largest, shareBps(taken, vault.TokensBefore)), true
	}
	if !found {
		return wholeBps
	}
	return largest
}

// netPayout is zero for an account that tokens only pass through.
func netPayout(s *scene, root *replay.Step, account *replay.Account) sandbox.Amount {
	var out, in sandbox.Amount
	for i := range s.Flows {
		switch flow := &s.Flows[i]; {
		case flow.Step.Root != root || flow.From == flow.To:
		case flow.From == account && flow.AsTokens:
			out = out.Plus(flow.Amount)
		case flow.To == account && flow.Asset == replay.AssetOf(account.Mint):
			in = in.Plus(flow.Amount)
		}
	}
	return out.Minus(in)
}

// shareBps is a part of a whole, rounded down.
func shareBps(part, whole sandbox.Amount) sandbox.Amount {
	if part >= whole {
		return wholeBps
	}
	return scaled(part, wholeBps, whole)
}

// scaled is amount x times / over, rounded down.
func scaled(amount, times, over sandbox.Amount) sandbox.Amount {
	return quotient(product(amount, times), product(over, 1))
}

func product(a, b sandbox.Amount) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(uint64(a)), new(big.Int).SetUint64(uint64(b)))
}

// quotient is rounded down, and stops at the largest amount.
func quotient(a, b *big.Int) sandbox.Amount {
	if b.Sign() > 0 {
		if q := new(big.Int).Quo(a, b); q.IsUint64() {
			return sandbox.Amount(q.Uint64())
		}
	}
	return unbounded
}
