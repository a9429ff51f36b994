package kamino

import (
	"math"
	"math/big"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
	"paddock/chain/internal/onchain"
)

// reserves holds the reserve of each market and mint.
var reserves = &build.Cache[[2]solana.PublicKey, solana.PublicKey]{Lifetime: 5 * time.Minute}

// reserveInMarket finds the mint's usual reserve or, by a search, the market's one reserve of it that is open.
func (c call) reserveInMarket(l *loan) error {
	key := [2]solana.PublicKey{l.market, l.mint}
	var ok bool
	if l.reserve, ok = reserves.Get(c.Call, key); ok {
		return nil
	}
	layout, _ := c.Program.IDL.AccountType("Reserve")
	if err := c.usualReserve(l, layout); err != nil || !l.reserve.IsZero() {
		return err
	}
	marketAt, _, _ := layout.Offset("lendingMarket")
	mintAt, _, _ := layout.Offset("liquidity.mintPubkey")
	found, err := c.Search(key, program, onchain.Filter{Bytes: layout.Discriminator},
		onchain.Filter{Offset: uint64(marketAt), Bytes: l.market[:]}, onchain.Filter{Offset: uint64(mintAt), Bytes: l.mint[:]})
	if err != nil {
		return err
	}
	var open []solana.PublicKey
	for _, account := range found {
		if isOpen(fill.Record{Layout: layout, Data: account.Data}) {
			open = append(open, account.Address)
		}
	}
	if len(open) != 1 {
		return build.Invalid("The market %s has %d open reserves for %s.", l.market, len(open), l.mint).
			WithHint("Give input.reserve: find accounts of type Reserve by liquidity.mintPubkey.")
	}
	l.reserve = open[0]
	reserves.Put(c.Call, key, l.reserve)
	return nil
}

// isOpen reports whether a reserve is active and has no fixed term.
func isOpen(reserve fill.Record) bool {
	return reserve.Uint("config.status")|reserve.Uint("config.debtTermSeconds")|reserve.Uint("config.debtMaturityTimestamp") == 0
}

// reserveDepositedIn finds the reserve of the mint among the sandbox's deposits.
func (c call) reserveDepositedIn(l *loan) error {
	failure := c.readObligation(l)
	for _, deposit := range l.deposits {
		reserve, err := c.RecordOf(program, "Reserve", deposit.Address("depositReserve"))
		if failure = build.Worst(failure, err); err == nil && l.reserve.IsZero() && reserve.Address("liquidity.mintPubkey") == l.mint {
			l.reserve = deposit.Address("depositReserve")
		}
	}
	if failure == nil && l.reserve.IsZero() {
		return build.HoldsTooLittle(l.mint, 0)
	}
	return failure
}

// collateralToRedeem turns the amount into the reserve's collateral units, rounding up, at the rate of its last refresh.
// Interest since then can only add to what is paid.
func (l *loan) collateralToRedeem() (uint64, error) {
	deposited := new(big.Int)
	for _, deposit := range l.deposits {
		if deposit.Address("depositReserve") == l.reserve {
			deposited = deposit.Integer("depositedAmount")
		}
	}
	liquidity, issued := l.liquidity(), new(big.Int).Lsh(l.state.Integer("collateral.mintTotalSupply"), fractionBits)
	if deposited.Sign() == 0 || liquidity.Sign() <= 0 || issued.Sign() == 0 {
		return 0, build.HoldsTooLittle(l.mint, 0)
	}
	collateral, rest := new(big.Int).SetUint64(uint64(l.amount.Amount)), new(big.Int)
	if collateral.QuoRem(collateral.Mul(collateral, issued), liquidity, rest); rest.Sign() > 0 {
		collateral.Add(collateral, big.NewInt(1))
	}
	// A deposit rounds down, so asking for the same amount back comes to a unit or two more than is there.
	const rounding = 2
	switch over := new(big.Int).Sub(collateral, deposited); {
	case over.Cmp(big.NewInt(rounding)) > 0:
		return 0, build.HoldsTooLittle(l.mint, deposited.Quo(deposited.Mul(deposited, liquidity), issued).Uint64())
	case l.amount.All || over.Sign() >= 0:
		return math.MaxUint64, nil
	}
	return collateral.Uint64(), nil
}

// liquidity is all that the reserve owes its depositors, as a fraction.
func (l *loan) liquidity() *big.Int {
	total := new(big.Int).Lsh(l.state.Integer("liquidity.totalAvailableAmount"), fractionBits)
	total.Add(total, l.state.Integer("liquidity.borrowedAmountSf"))
	for _, fees := range []string{"accumulatedProtocolFeesSf", "accumulatedReferrerFeesSf", "pendingReferrerFeesSf"} {
		total.Sub(total, l.state.Integer("liquidity."+fees))
	}
	return total
}
