package kamino

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

const (
	depositForm  = "depositReserveLiquidityAndObligationCollateral"
	withdrawForm = "withdrawObligationCollateralAndRedeemReserveCollateral"
)

var (
	program    = solana.MustPublicKeyFromBase58("KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD")
	mainMarket = solana.MustPublicKeyFromBase58("7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF")

	lendingHelp = map[string]string{
		"mint": "address; or give reserve", "reserve": "address", "market": "optional, with mint; default the main market",
		"amount": `raw token units (lamports for SOL), or "all"`,
	}
	functions = []build.Function{{
		Name: "deposit", Summary: "Lend a token or SOL, with set-up and refreshes. A preview shows the rent locked.",
		Input: lendingHelp, Example: `{"mint":"<mint>","amount":"1000000"}`,
		Forms: []string{depositForm + "V2", depositForm}, Add: func(c *build.Call) error { return call{c}.deposit() },
	}, {
		Name: "withdraw", Summary: "Take a deposit back into the sandbox.",
		Input: lendingHelp, Example: `{"mint":"<mint>","amount":"all"}`,
		Forms: []string{withdrawForm + "V2", withdrawForm}, Add: func(c *build.Call) error { return call{c}.withdraw() },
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

func (c call) deposit() error {
	l, err := c.openLoan(c.reserveInMarket)
	if err != nil {
		return err
	}
	amount, wrapped := uint64(l.amount.Amount), l.mint == baseline.WrappedSOL
	if l.amount.All && wrapped {
		return c.BadInput("Give an amount of SOL: the wallet must keep some for fees and rent")
	}
	if l.amount.All {
		tokenProgram, err := c.ProgramOf("mint", l.mint)
		if err != nil {
			return err
		}
		if amount, err = c.WholeBalance(c.Associated(c.Wallet, l.mint, tokenProgram), l.mint); err != nil {
			return err
		}
	}
	return c.WithWrappedSOL(l.mint, amount, func() error {
		return build.Worst(c.addObligation(l), c.addRefreshes(l), c.addLoan(l, amount))
	})
}

func (c call) withdraw() error {
	l, err := c.openLoan(c.reserveDepositedIn)
	if err != nil {
		return err
	}
	collateral, err := l.collateralToRedeem()
	if err != nil {
		return err
	}
	return c.WithWrappedSOL(l.mint, 0, func() error {
		return build.Worst(c.addRefreshes(l), c.addLoan(l, collateral))
	})
}

// openLoan reads the input and the reserve. findReserve serves an input that gives only the mint.
func (c call) openLoan(findReserve func(*loan) error) (*loan, error) {
	if _, err := c.Step(program, nil, c.Function.Forms...); err != nil {
		return nil, err
	}
	l, err := c.readLoanInput()
	if err != nil {
		return nil, err
	}
	if l.reserve.IsZero() {
		l.market = cmp.Or(l.market, mainMarket)
		if err := findReserve(l); err != nil {
			return nil, err
		}
	}
	if l.state, err = c.RecordOf(program, "Reserve", l.reserve); err != nil {
		return nil, err
	}
	mint, market := l.state.Address("liquidity.mintPubkey"), l.state.Address("lendingMarket")
	if cmp.Or(l.mint, mint) != mint || cmp.Or(l.market, market) != market {
		return nil, build.Invalid("The reserve lends %s in the market %s.", mint, market).WithHint("Give the reserve alone, or the mint and market alone.")
	}
	l.mint, l.market = mint, market
	return l, c.readObligation(l)
}

func (c call) readLoanInput() (*loan, error) {
	var input struct {
		Mint, Reserve, Market string
		Amount                sandbox.Quantity
	}
	if err := c.ReadInput(&input); err != nil {
		return nil, err
	}
	if input.Amount == (sandbox.Quantity{}) || input.Mint == "" && input.Reserve == "" {
		return nil, c.BadInput(`Give input.mint or input.reserve, and input.amount, above 0 or "all"`)
	}
	var failure error
	optional := func(key, text string) (address solana.PublicKey) {
		if text != "" && failure == nil {
			address, failure = c.InputAddress(key, text)
		}
		return address
	}
	l := &loan{amount: input.Amount, mint: optional("mint", input.Mint), reserve: optional("reserve", input.Reserve), market: optional("market", input.Market)}
	return l, failure
}

func (c call) readObligation(l *loan) error {
	s, err := c.NewStep(program, "initObligation", build.Accounts{"lendingMarket": l.market})
	if err != nil {
		return err
	}
	if l.obligation, err = c.AccountOf(s, "obligation"); err != nil {
		return err
	}
	if l.opened, err = c.Exists(l.obligation); !l.opened {
		return err
	}
	obligation, err := c.RecordOf(program, "Obligation", l.obligation)
	if err != nil {
		return err
	}
	l.deposits = slices.DeleteFunc(obligation.List("deposits"), func(r fill.Record) bool { return r.Address("depositReserve").IsZero() })
	l.borrows = slices.DeleteFunc(obligation.List("borrows"), func(r fill.Record) bool { return r.Address("borrowReserve").IsZero() })
	return nil
}

// addObligation opens what a first deposit needs. A withdrawal of everything closes the obligation again.
func (c call) addObligation(l *loan) error {
	if l.opened {
		return nil
	}
	return build.Worst(c.addIfMissing("initUserMetadata", "userMetadata", nil), c.Add(program, "initObligation", build.Accounts{"lendingMarket": l.market}))
}

// addIfMissing adds a set-up instruction unless the account that it makes exists.
func (c call) addIfMissing(instruction, makes string, given build.Accounts) error {
	s, err := c.NewStep(program, instruction, given)
	if err != nil {
		return err
	}
	address, err := c.AccountOf(s, makes)
	if err != nil {
		return err
	}
	if exists, err := c.Exists(address); exists || err != nil {
		return err
	}
	return c.Add(program, instruction, given)
}

// addRefreshes refreshes the obligation's other reserves, then this one, then the obligation, as the program demands.
func (c call) addRefreshes(l *loan) (err error) {
	done := []solana.PublicKey{l.reserve}
	for _, entry := range slices.Concat(l.deposits, l.borrows) {
		if other := cmp.Or(entry.Address("depositReserve"), entry.Address("borrowReserve")); !slices.Contains(done, other) {
			done = append(done, other)
			err = build.Worst(err, c.Add(program, "refreshReserve", build.Accounts{"reserve": other}))
		}
	}
	if !l.state.Address("farmCollateral").IsZero() {
		err = build.Worst(err, c.addIfMissing("initObligationFarmsForReserve", "obligationFarm", build.Accounts{"reserve": l.reserve}))
	}
	return build.Worst(err,
		c.Add(program, "refreshReserve", build.Accounts{"reserve": l.reserve}),
		c.Add(program, "refreshObligation", build.Accounts{"lendingMarket": l.market, "obligation": l.obligation}))
}

// addLoan adds the deposit or the withdrawal itself. The older forms need the reserve's farm refreshed on both sides.
func (c call) addLoan(l *loan, amount uint64) error {
	reserve := build.Accounts{"reserve": l.reserve}
	s, err := c.Step(program, reserve, c.Function.Forms...)
	if err != nil {
		return err
	}
	if strings.HasSuffix(s.Name(), "V2") || l.state.Address("farmCollateral").IsZero() {
		return c.AddWith(s, amount)
	}
	const refresh = "refreshObligationFarmsForReserve"
	return build.Worst(c.Add(program, refresh, reserve), c.AddWith(s, amount), c.Add(program, refresh, reserve))
}
