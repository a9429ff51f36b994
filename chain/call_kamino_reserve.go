package chain

import (
	"context"
	"math"
	"math/big"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
)

const (
	reserveFor = 5 * time.Minute
	// Kamino keeps fractions with this many binary places.
	fractionBits = 60
)

// reserveInMarket finds the market's one open reserve of the mint that has no fixed term.
func (c *call) reserveInMarket(l *loan) error {
	key := [2]solana.PublicKey{l.market, l.mint}
	var ok bool
	if l.reserve, ok = cached(c.plan, c.reserves, key); ok {
		return nil
	}
	layout, _ := c.program.idl.AccountType("Reserve")
	found, err := c.find(key, func(ctx context.Context) ([]*Account, error) {
		marketAt, _, _ := layout.Offset("lendingMarket")
		mintAt, _, _ := layout.Offset("liquidity.mintPubkey")
		found, _, err := c.reader.ProgramAccounts(ctx, c.MinSlot, kaminoProgram, Filter{Bytes: layout.Discriminator},
			Filter{Offset: uint64(marketAt), Bytes: l.market[:]}, Filter{Offset: uint64(mintAt), Bytes: l.mint[:]})
		return found, err
	})
	if err != nil {
		return err
	}
	var open []solana.PublicKey
	for _, account := range found {
		r := fill.Record{Layout: layout, Data: account.Data}
		if r.Uint("config.status")|r.Uint("config.debtTermSeconds")|r.Uint("config.debtMaturityTimestamp") == 0 {
			open = append(open, account.Address)
		}
	}
	if len(open) != 1 {
		return invalid("The market %s has %d open reserves for %s.", l.market, len(open), l.mint).
			WithHint("Give input.reserve: find accounts of type Reserve by liquidity.mintPubkey.")
	}
	l.reserve = open[0]
	c.reserves.Add(key, expiring[solana.PublicKey]{l.reserve, time.Now().Add(reserveFor)})
	return nil
}

// reserveDepositedIn finds the reserve of the mint among the sandbox's deposits.
func (c *call) reserveDepositedIn(l *loan) error {
	failure := c.readObligation(l)
	for _, deposit := range l.deposits {
		reserve, err := c.recordOf(kaminoProgram, "Reserve", deposit.Address("depositReserve"))
		if failure = worst(failure, err); err == nil && l.reserve.IsZero() && reserve.Address("liquidity.mintPubkey") == l.mint {
			l.reserve = deposit.Address("depositReserve")
		}
	}
	if failure == nil && l.reserve.IsZero() {
		return holdsTooLittle(l.mint, 0)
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
		return 0, holdsTooLittle(l.mint, 0)
	}
	collateral, rest := new(big.Int).SetUint64(uint64(l.amount.Amount)), new(big.Int)
	if collateral.QuoRem(collateral.Mul(collateral, issued), liquidity, rest); rest.Sign() > 0 {
		collateral.Add(collateral, big.NewInt(1))
	}
	// A deposit rounds down, so asking for the same amount back comes to a unit or two more than is there.
	const rounding = 2
	switch over := new(big.Int).Sub(collateral, deposited); {
	case over.Cmp(big.NewInt(rounding)) > 0:
		return 0, holdsTooLittle(l.mint, deposited.Quo(deposited.Mul(deposited, liquidity), issued).Uint64())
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
