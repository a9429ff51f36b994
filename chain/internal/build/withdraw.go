package build

import (
	"cmp"
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/wrapped"
	"paddock/sandbox"
)

// maxSources is how many token accounts one withdrawal draws on.
const maxSources = 8

func (p *plan) addWithdrawal(args *sandbox.Args) error {
	if args.Lamports == nil {
		return p.addTokenWithdrawal(args)
	}
	lamports := uint64(args.Lamports.Amount)
	if args.Lamports.All {
		lamports = p.AllLamports
		if p.byOwner() {
			if err := p.unwrapHidden(); err != nil {
				return err
			}
		}
	}
	p.body = append(p.body, baselineCall(baseline.System, "transfer", addresses(p.Wallet, p.Owner), lamports))
	return nil
}

func (p *plan) addTokenWithdrawal(args *sandbox.Args) (err error) {
	var mint solana.PublicKey
	if args.Mint != "" {
		if mint, err = parseAddress("mint", args.Mint); err != nil {
			return err
		}
	}
	if args.TokenAccount != "" {
		return p.addAccountWithdrawal(mint, args)
	}
	sources, err := p.accountsOf(mint)
	if err != nil {
		return err
	}
	return p.drawOnAll(mint, sources, args)
}

// addAccountWithdrawal empties the account that is named: the wallet's own, a nested one, or one that a program keeps for it.
func (p *plan) addAccountWithdrawal(mint solana.PublicKey, args *sandbox.Args) error {
	address, err := parseAddress("tokenAccount", args.TokenAccount)
	if err != nil {
		return err
	}
	account, pending := p.Account(address)
	own, err := p.bareSources(func(own wrapped.Account) bool { return own.Address == address })
	if err = Worst(err, pending); err != nil {
		return err
	}
	token, isToken := sourceOf(account)
	if isToken && token.Owner == p.Wallet {
		own = append(own, token)
	}
	if len(own) > 0 && (args.Mint == "" || own[0].Mint == mint) {
		return p.drawOnAll(own[0].Mint, own, args)
	}
	if isToken {
		parent, nested, err := p.parentOf(token.TokenAccount, mint)
		if err != nil {
			return err
		}
		if nested && (args.Mint == "" || mint == token.Mint || mint == parent.Mint) {
			return p.addNestedWithdrawal(token.TokenAccount, parent, args)
		}
	}
	if account != nil && len(account.Data) > 0 {
		found, err := p.addReclaims(account)
		if found && args.Amount != nil && !args.Amount.All {
			return Invalid("A program keeps %s, and gives back all of it or nothing.", address).WithHint(`Set amount to "all".`)
		}
		if found || err != nil {
			return err
		}
	}
	return Invalid("%s is not the sandbox's account for this token.", address).
		WithHint("Give an account that a sweep lists, or only the mint. For an account nested in one that is now closed, add that one's mint.")
}

func (p *plan) drawOnAll(mint solana.PublicKey, sources []source, args *sandbox.Args) (err error) {
	var held sandbox.Amount
	for _, from := range sources {
		held = held.Plus(sandbox.Amount(from.Amount))
	}
	left := held
	if args.Amount != nil && !args.Amount.All {
		left = args.Amount.Amount
	}
	switch {
	case left > held, len(sources) == 0, held == 0 && !args.Close:
		return HoldsTooLittle(mint, uint64(held))
	case args.Close && left < held:
		return Invalid("The account cannot be closed with %d left in it.", held-left).WithHint(`Set amount to "all", or leave out close.`)
	}
	for _, from := range sources {
		amount := min(uint64(left), from.Amount)
		left -= sandbox.Amount(amount)
		err = Worst(err, p.drawOn(from, amount, args.Close))
	}
	return err
}

// accountsOf gives the wallet's fullest accounts of a mint. It leaves out an empty one that only a stranger can close.
func (p *plan) accountsOf(mint solana.PublicKey) ([]source, error) {
	program, err := p.ProgramOf("mint", mint)
	if err != nil {
		return nil, err
	}
	found, err := p.find([2]solana.PublicKey{p.Wallet, mint}, func(ctx context.Context) ([]*onchain.Account, error) {
		accounts, _, err := p.reader.TokenAccounts(ctx, p.MinSlot, p.Wallet, program)
		return accounts, err
	})
	if err != nil {
		return nil, err
	}
	sources, err := p.bareSources(func(own wrapped.Account) bool {
		return own.Mint == mint && !slices.ContainsFunc(found, func(open *onchain.Account) bool { return open.Address == own.Address })
	})
	for _, account := range found {
		if from, ok := sourceOf(account); ok && from.Mint == mint && !from.Frozen && (from.Amount > 0 || p.mayClose(from.TokenAccount)) {
			sources = append(sources, from)
		}
	}
	slices.SortFunc(sources, func(a, b source) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), slices.Compare(a.Address[:], b.Address[:]))
	})
	return sources[:min(len(sources), maxSources)], err
}

// drawOn sends an amount to the owner. A closed account's rent returns to the wallet, which paid it.
func (p *plan) drawOn(from source, amount uint64, thenClose bool) error {
	closable := p.mayClose(from.TokenAccount)
	if from.bare && amount > 0 {
		p.ensureOpen(p.Wallet, p.tokenAccountOf(p.Wallet, from.Mint, from.Program))
	}
	if baseline.IsWrappedSOL(from.Mint) && closable && amount > 0 && amount == from.Amount {
		// Closing unwraps it, so the owner gets SOL and needs no token account.
		p.closeTo(from.TokenAccount, p.Owner)
		return nil
	}
	if amount > 0 {
		if from.unsynced {
			p.body = append(p.body, baselineCall(from.Program, "syncNative", addresses(from.Address)))
		}
		if err := p.sendToOwner(from.TokenAccount, amount); err != nil {
			return err
		}
	}
	if !thenClose || !closable && amount > 0 {
		return nil
	}
	if !closable {
		return Invalid("Only %s can close %s.", from.CloseAuthority, from.Address).WithHint("Leave it: someone else made it and paid its rent.")
	}
	p.harvestWithheld(from.TokenAccount)
	p.closeTo(from.TokenAccount, p.Wallet)
	return nil
}

func (p *plan) mayClose(account onchain.TokenAccount) bool {
	return account.CloseAuthority == nil || *account.CloseAuthority == p.Wallet
}

func (p *plan) sendToOwner(from onchain.TokenAccount, amount uint64) error {
	to := p.tokenAccountOf(p.Owner, from.Mint, from.Program)
	mintAccount, mint, err := p.Mint(to.Mint)
	if err = Worst(err, p.openIfMissing(p.Owner, to)); err != nil {
		return err
	}
	transfer := baselineCall(to.Program, "transferChecked", addresses(from.Address, to.Mint, to.Address, p.Wallet), amount, uint64(mint.Decimals))
	p.addRequiredMemo(to.Address, "withdrawal")
	p.body = append(p.body, transfer)
	return p.addHookAccounts(transfer, mintAccount, p.Owner, amount)
}
