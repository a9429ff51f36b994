package build

import (
	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/wrapped"
)

// mostWrappedRent is above the rent of a wrapped SOL account on any cluster.
const mostWrappedRent = 2_100_000

// source is a token account that a withdrawal draws on. For wrapped SOL, Amount counts lamports that were never synced.
type source struct {
	onchain.TokenAccount
	// bare marks lamports at the address of a wrapped SOL account that is not open.
	bare     bool
	unsynced bool
}

func sourceOf(account *onchain.Account) (source, bool) {
	token, ok := onchain.ParseTokenAccount(account)
	from := source{TokenAccount: token}
	if ok && token.Native {
		from.Amount = max(token.Amount, wrapped.Balance(account.Lamports, account.Data))
		from.unsynced = from.Amount > token.Amount
	}
	return from, ok
}

// bareSources gives those of the wallet's wrapped SOL addresses that match, hold lamports and are not open.
func (p *plan) bareSources(matches func(wrapped.Account) bool) (sources []source, pending error) {
	for _, own := range wrapped.Accounts(p.Wallet) {
		if !matches(own) {
			continue
		}
		account, err := p.Account(own.Address)
		// A chain may lack Token-2022's mint, and then nobody can open the account.
		canOpen, mintErr := p.Exists(own.Mint)
		if pending = Worst(pending, err, mintErr); account != nil && len(account.Data) == 0 && canOpen {
			sources = append(sources, source{bare: true, TokenAccount: onchain.TokenAccount{
				Address: own.Address, Program: own.Program, Mint: own.Mint, Owner: p.Wallet, Amount: account.Lamports, Native: true,
			}})
		}
	}
	return sources, pending
}

// unwrapHidden sends the owner the wrapped SOL accounts that hold lamports which no token balance shows. They close
// to the owner and not to the wallet, so that dust which reaches them late cannot leave the wallet short of its rent.
func (p *plan) unwrapHidden() error {
	wallet, pending := p.Account(p.Wallet)
	hidden, err := p.bareSources(func(wrapped.Account) bool { return true })
	if err = Worst(err, pending); err != nil || wallet == nil {
		return err
	}
	for _, own := range wrapped.Accounts(p.Wallet) {
		if from, ok := sourceOf(p.known[own.Address]); ok && from.unsynced && from.Owner == p.Wallet && p.mayClose(from.TokenAccount) {
			hidden = append(hidden, from)
		}
	}
	for _, from := range hidden {
		// A gift that the wallet cannot afford to open must not block the withdrawal.
		if !from.bare || from.Amount >= mostWrappedRent || wallet.Lamports >= 2*mostWrappedRent {
			err = Worst(err, p.drawOn(from, from.Amount, true))
		}
	}
	return err
}

// byOwner reports whether the withdrawal is the owner's own, which alone may recover a nested account.
func (p *plan) byOwner() bool { return p.screen(baseline.AssociatedToken, "recoverNested") == nil }

func (p *plan) closeTo(account onchain.TokenAccount, destination solana.PublicKey) {
	p.body = append(p.body, baselineCall(account.Program, "closeAccount", addresses(account.Address, destination, p.Wallet)))
}
