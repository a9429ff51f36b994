package raydium

import (
	"errors"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
)

// waitingPool is the account type of a pool that trades only from its opening time.
const waitingPool = "WaitingPool"

// sides holds a pool's mints and vaults, which never change. Knowing them, a swap reads only the pools of its pair,
// and each in one request with its vaults.
type sides struct{ mints, vaults [2]solana.PublicKey }

var knownSides = &build.Cache[solana.PublicKey, sides]{Lifetime: time.Hour}

// pool is a pool that trades, as seen from one of its mints.
type pool struct {
	address, otherMint           solana.PublicKey
	reserve, otherReserve        uint64
	feeNumerator, feeDenominator uint64
}

// poolsOf reads those of the rules' markets that trade a mint against one that is wanted. Any other is passed over.
func poolsOf(c *build.Call, mint solana.PublicKey, wanted func(other solana.PublicKey) bool) (pools []pool, pending error) {
	for _, address := range c.AllowedMarkets() {
		s, err := sidesOf(c, address)
		for own := range 2 {
			if err != nil || s.mints[own] != mint || !wanted(s.mints[1-own]) {
				continue
			}
			var p *pool
			if p, err = readPool(c, address, s, own); p != nil {
				pools = append(pools, *p)
			}
		}
		if errors.Is(err, fill.ErrPending) {
			pending = err
		}
	}
	return pools, pending
}

// record fails for a pool whose status allows no swaps: the IDL has an account type only for each status that does.
func record(c *build.Call, address solana.PublicKey) (fill.Record, error) {
	if account, _ := c.Account(address); account != nil && account.Owner != program {
		return fill.Record{}, errors.New("the account is another program's")
	}
	return c.Record("pool", address)
}

func sidesOf(c *build.Call, address solana.PublicKey) (sides, error) {
	if s, ok := knownSides.Get(c, address); ok {
		return s, nil
	}
	state, err := record(c, address)
	if err != nil {
		return sides{}, err
	}
	s := sides{
		mints:  [2]solana.PublicKey{state.Address("baseMint"), state.Address("quoteMint")},
		vaults: [2]solana.PublicKey{state.Address("baseVault"), state.Address("quoteVault")},
	}
	knownSides.Put(c, address, s)
	return s, nil
}

// readPool gives nil for a pool that cannot trade now.
func readPool(c *build.Call, address solana.PublicKey, s sides, own int) (*pool, error) {
	state, err := record(c, address)
	base, _, baseErr := c.TokenAccount(s.vaults[0])
	quote, _, quoteErr := c.TokenAccount(s.vaults[1])
	if err = build.Worst(err, baseErr, quoteErr); err != nil {
		return nil, err
	}
	// The vaults also hold the protocol's profit, until it is collected.
	reserves := [2]uint64{base.Amount - min(base.Amount, state.Uint("baseProfit")), quote.Amount - min(quote.Amount, state.Uint("quoteProfit"))}
	p := &pool{
		address: address, otherMint: s.mints[1-own], reserve: reserves[own], otherReserve: reserves[1-own],
		feeNumerator: state.Uint("swapFeeNumerator"), feeDenominator: state.Uint("swapFeeDenominator"),
	}
	waits := state.Layout.Name == waitingPool && state.Uint("openTime") > uint64(time.Now().Unix())
	if waits || base.Frozen || quote.Frozen || p.reserve == 0 || p.otherReserve == 0 || p.feeNumerator >= p.feeDenominator {
		return nil, nil
	}
	return p, nil
}
