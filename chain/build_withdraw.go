package chain

import (
	"cmp"
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/baseline"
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
	}
	p.body = append(p.body, baselineCall(baseline.System, "transfer", addresses(p.Wallet, p.Owner), lamports))
	return nil
}

func (p *plan) addTokenWithdrawal(args *sandbox.Args) error {
	mint, sources, err := p.sources(args)
	if err != nil {
		return err
	}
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
		return holdsTooLittle(mint, uint64(held))
	case args.Close && left < held:
		return invalid("The account cannot be closed with %d left in it.", held-left).WithHint(`Set amount to "all", or leave out close.`)
	}
	for _, from := range sources {
		amount := min(uint64(left), from.Amount)
		left -= sandbox.Amount(amount)
		err = worst(err, p.drawOn(from, amount, args.Close))
	}
	return err
}

// sources gives the token account that is named, or else the wallet's fullest ones of the mint.
func (p *plan) sources(args *sandbox.Args) (mint solana.PublicKey, sources []TokenAccount, err error) {
	if args.Mint != "" {
		if mint, err = parseAddress("mint", args.Mint); err != nil {
			return mint, nil, err
		}
	}
	if args.TokenAccount == "" {
		sources, err = p.accountsOf(mint)
		return mint, sources, err
	}
	address, err := parseAddress("tokenAccount", args.TokenAccount)
	if err != nil {
		return mint, nil, err
	}
	token, ok, err := p.tokenAccount(address)
	if err == nil && (!ok || token.Owner != p.Wallet || args.Mint != "" && token.Mint != mint) {
		err = invalid("%s is not the sandbox's account for this token.", address).WithHint("Give a token account from the sandbox's holdings, or only the mint.")
	}
	return token.Mint, []TokenAccount{token}, err
}

func (p *plan) accountsOf(mint solana.PublicKey) ([]TokenAccount, error) {
	program, err := p.ProgramOf("mint", mint)
	if err != nil {
		return nil, err
	}
	found, err := p.find([2]solana.PublicKey{p.Wallet, mint}, func(ctx context.Context) ([]*Account, error) {
		accounts, _, err := p.reader.TokenAccounts(ctx, p.MinSlot, p.Wallet, program)
		return accounts, err
	})
	var sources []TokenAccount
	for _, account := range found {
		if token, ok := ParseTokenAccount(account); ok && token.Mint == mint && !token.Frozen {
			sources = append(sources, token)
		}
	}
	slices.SortFunc(sources, func(a, b TokenAccount) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), slices.Compare(a.Address[:], b.Address[:]))
	})
	return sources[:min(len(sources), maxSources)], err
}

// find gives the outcome of a search, or fill.ErrPending until it has been made.
func (p *plan) find(key [2]solana.PublicKey, search func(context.Context) ([]*Account, error)) ([]*Account, error) {
	if found, ok := p.found[key]; ok {
		return found, nil
	}
	p.search = func(ctx context.Context) error {
		found, err := search(ctx)
		p.found = map[[2]solana.PublicKey][]*Account{key: found}
		return err
	}
	return nil, fill.ErrPending
}

// drawOn sends an amount to the owner. A closed account's rent returns to the wallet, which paid it.
func (p *plan) drawOn(from TokenAccount, amount uint64, thenClose bool) error {
	program, address := from.Program, from.Address
	closable := from.CloseAuthority == nil || *from.CloseAuthority == p.Wallet
	if baseline.IsWrappedSOL(from.Mint) && closable && amount > 0 && amount == from.Amount {
		// Closing unwraps it, so the owner gets SOL and needs no token account.
		p.body = append(p.body, baselineCall(program, "closeAccount", addresses(address, p.Owner, p.Wallet)))
		return nil
	}
	if amount > 0 {
		if err := p.sendToOwner(from, amount); err != nil {
			return err
		}
	}
	if !thenClose || !closable && amount > 0 {
		return nil
	}
	if !closable {
		return invalid("Only %s can close %s.", from.CloseAuthority, address).WithHint("Leave it: someone else made it and paid its rent.")
	}
	if from.Withheld > 0 {
		// Fees withheld from earlier deposits block closing until they are moved to the mint.
		harvest := baselineCall(program, "harvestWithheldTokensToMint", addresses(from.Mint))
		harvest.AccountValues.Append(solana.Meta(address).WRITE())
		p.body = append(p.body, harvest)
	}
	p.body = append(p.body, baselineCall(program, "closeAccount", addresses(address, p.Wallet, p.Wallet)))
	return nil
}

func (p *plan) sendToOwner(from TokenAccount, amount uint64) error {
	to := p.tokenAccountOf(p.Owner, from.Mint, from.Program)
	mintAccount, mint, err := p.mint(to.Mint)
	if err = worst(err, p.openIfMissing(p.Owner, to)); err != nil {
		return err
	}
	if account, _ := ParseTokenAccount(p.known[to.Address]); slices.Contains(account.Extensions, extensionMemoRequired) {
		p.body = append(p.body, solana.NewInstruction(baseline.Memo, nil, []byte("withdrawal")))
	}
	transfer := baselineCall(to.Program, "transferChecked", addresses(from.Address, to.Mint, to.Address, p.Wallet), amount, uint64(mint.Decimals))
	p.body = append(p.body, transfer)
	return p.addHookAccounts(transfer, mintAccount, amount)
}
