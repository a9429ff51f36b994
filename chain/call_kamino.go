package chain

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

const (
	kaminoDeposit  = "depositReserveLiquidityAndObligationCollateralV2"
	kaminoWithdraw = "withdrawObligationCollateralAndRedeemReserveCollateralV2"
	reserveFor     = 5 * time.Minute
	// Kamino keeps fractions with this many binary places.
	fractionBits = 60
)

var (
	kaminoProgram    = solana.MustPublicKeyFromBase58("KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD")
	kaminoMainMarket = solana.MustPublicKeyFromBase58("7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF")

	lendingHelp = map[string]string{
		"mint": "address; or give reserve", "reserve": "address", "market": "optional, with mint; default the main market",
		"amount": `raw token units (lamports for SOL), or "all"`,
	}
	kaminoFunctions = []function{{
		name: "deposit", summary: "Lend a token or SOL, with set-up and refreshes. A preview shows the rent locked.",
		input: lendingHelp, example: `{"mint":"<mint>","amount":"1000000"}`, forms: []string{kaminoDeposit}, add: (*call).deposit,
	}, {
		name: "withdraw", summary: "Take a deposit back into the sandbox.",
		input: lendingHelp, example: `{"mint":"<mint>","amount":"all"}`, forms: []string{kaminoWithdraw}, add: (*call).withdraw,
	}}
)

// loan is a deposit or a withdrawal, and the state that it needs.
type loan struct {
	amount                            sandbox.Quantity
	mint, market, reserve, obligation solana.PublicKey
	state                             fill.Record
	// opened says whether the obligation exists; deposits and borrows are its entries.
	opened            bool
	deposits, borrows []fill.Record
}

func (c *call) deposit() error {
	l, err := c.openLoan(c.reserveInMarket)
	if err != nil {
		return err
	}
	amount, wrapped := uint64(l.amount.Amount), l.mint == baseline.WrappedSOL
	if l.amount.All && wrapped {
		return c.badInput("Give an amount of SOL: the wallet must keep some for fees and rent")
	}
	if l.amount.All {
		program, err := c.ProgramOf("mint", l.mint)
		if err != nil {
			return err
		}
		if amount, err = c.wholeBalance(c.associated(c.Wallet, l.mint, program), l.mint); err != nil {
			return err
		}
	}
	return c.withWrappedSOL(l.mint, amount, func() error {
		return worst(c.addObligation(l), c.addRefreshes(l), c.add(kaminoProgram, kaminoDeposit, accounts{"reserve": l.reserve}, amount))
	})
}

func (c *call) withdraw() error {
	l, err := c.openLoan(c.reserveDepositedIn)
	if err != nil {
		return err
	}
	collateral, err := l.collateralToRedeem()
	if err != nil {
		return err
	}
	return c.withWrappedSOL(l.mint, 0, func() error {
		return worst(c.addRefreshes(l), c.add(kaminoProgram, kaminoWithdraw, accounts{"reserve": l.reserve}, collateral))
	})
}

// openLoan reads the input and the reserve. findReserve serves an input that gives only the mint.
func (c *call) openLoan(findReserve func(*loan) error) (*loan, error) {
	if err := c.screen(kaminoProgram, c.function.forms[0]); err != nil {
		return nil, err
	}
	l, err := c.readLoanInput()
	if err != nil {
		return nil, err
	}
	if l.reserve.IsZero() {
		l.market = cmp.Or(l.market, kaminoMainMarket)
		if err := findReserve(l); err != nil {
			return nil, err
		}
	}
	if l.state, err = c.recordOf(kaminoProgram, "Reserve", l.reserve); err != nil {
		return nil, err
	}
	mint, market := l.state.Address("liquidity.mintPubkey"), l.state.Address("lendingMarket")
	if cmp.Or(l.mint, mint) != mint || cmp.Or(l.market, market) != market {
		return nil, invalid("The reserve lends %s in the market %s.", mint, market).WithHint("Give the reserve alone, or the mint and market alone.")
	}
	l.mint, l.market = mint, market
	return l, c.readObligation(l)
}

func (c *call) readLoanInput() (*loan, error) {
	var input struct {
		Mint, Reserve, Market string
		Amount                sandbox.Quantity
	}
	if err := c.readInput(&input); err != nil {
		return nil, err
	}
	if input.Amount == (sandbox.Quantity{}) || input.Mint == "" && input.Reserve == "" {
		return nil, c.badInput(`Give input.mint or input.reserve, and input.amount, above 0 or "all"`)
	}
	var failure error
	optional := func(key, text string) (address solana.PublicKey) {
		if text != "" && failure == nil {
			address, failure = c.address(key, text)
		}
		return address
	}
	l := &loan{amount: input.Amount, mint: optional("mint", input.Mint), reserve: optional("reserve", input.Reserve), market: optional("market", input.Market)}
	return l, failure
}

func (c *call) readObligation(l *loan) error {
	s, err := c.newStep(kaminoProgram, "initObligation", accounts{"lendingMarket": l.market})
	if err != nil {
		return err
	}
	if l.obligation, err = c.accountOf(s, "obligation"); err != nil {
		return err
	}
	if l.opened, err = c.Exists(l.obligation); !l.opened {
		return err
	}
	obligation, err := c.recordOf(kaminoProgram, "Obligation", l.obligation)
	if err != nil {
		return err
	}
	l.deposits = slices.DeleteFunc(obligation.List("deposits"), func(r fill.Record) bool { return r.Address("depositReserve").IsZero() })
	l.borrows = slices.DeleteFunc(obligation.List("borrows"), func(r fill.Record) bool { return r.Address("borrowReserve").IsZero() })
	return nil
}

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
			Filter{Offset: uint64(marketAt), Bytes: l.market[:]}, Filter{Offset: uint64(mintAt), Bytes: l.mint[:]}) //nolint:gosec // Offsets are not negative.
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
	c.reserves.Add(key, expiring[solana.PublicKey]{l.reserve, c.now().Add(reserveFor)})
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

// addObligation opens what a first deposit needs. A withdrawal of everything closes the obligation again.
func (c *call) addObligation(l *loan) error {
	if l.opened {
		return nil
	}
	return worst(c.addIfMissing("initUserMetadata", "userMetadata", nil), c.add(kaminoProgram, "initObligation", accounts{"lendingMarket": l.market}))
}

// addIfMissing adds a set-up instruction unless the account that it makes exists.
func (c *call) addIfMissing(instruction, makes string, given accounts) error {
	s, err := c.newStep(kaminoProgram, instruction, given)
	if err != nil {
		return err
	}
	address, err := c.accountOf(s, makes)
	if err != nil {
		return err
	}
	if exists, err := c.Exists(address); exists || err != nil {
		return err
	}
	return c.add(kaminoProgram, instruction, given)
}

// addRefreshes refreshes the obligation's other reserves, then this one, then the obligation, as the program demands.
func (c *call) addRefreshes(l *loan) (err error) {
	done := []solana.PublicKey{l.reserve}
	for _, entry := range slices.Concat(l.deposits, l.borrows) {
		if other := cmp.Or(entry.Address("depositReserve"), entry.Address("borrowReserve")); !slices.Contains(done, other) {
			done = append(done, other)
			err = worst(err, c.add(kaminoProgram, "refreshReserve", accounts{"reserve": other}))
		}
	}
	if !l.state.Address("farmCollateral").IsZero() {
		err = worst(err, c.addIfMissing("initObligationFarmsForReserve", "obligationFarm", accounts{"reserve": l.reserve}))
	}
	return worst(err,
		c.add(kaminoProgram, "refreshReserve", accounts{"reserve": l.reserve}),
		c.add(kaminoProgram, "refreshObligation", accounts{"lendingMarket": l.market, "obligation": l.obligation}))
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
