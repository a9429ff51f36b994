package build

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
)

const (
	stableFor = 30 * time.Second
	// An empty mint can be closed and made again under the other program, so a mint's program is not cached for ever.
	mintProgramFor = 5 * time.Minute
	// maxAnticipated keeps one large action from making every later read of the wallet large.
	maxAnticipated = 24
)

// Account gives an account's state, nil if there is none, or fill.ErrPending.
func (p *plan) Account(address solana.PublicKey) (*onchain.Account, error) {
	if account, ok := p.known[address]; ok {
		return account, nil
	}
	if account, ok := cached(p, p.stable, address); ok {
		return account, nil
	}
	p.want(address)
	return nil, fill.ErrPending
}

// Known gives an account that this plan has read from the chain, or else nil.
func (p *plan) Known(address solana.PublicKey) *onchain.Account { return p.known[address] }

// Search gives a program's accounts that pass the filters, or fill.ErrPending. The key tells one search from another.
func (p *plan) Search(key [2]solana.PublicKey, program solana.PublicKey, filters ...onchain.Filter) ([]*onchain.Account, error) {
	return p.find(key, func(ctx context.Context) ([]*onchain.Account, error) {
		found, _, err := p.reader.ProgramAccounts(ctx, p.MinSlot, program, filters...)
		return found, err
	})
}

// find gives the outcome of a search, or fill.ErrPending until it has been made.
func (p *plan) find(key [2]solana.PublicKey, search func(context.Context) ([]*onchain.Account, error)) ([]*onchain.Account, error) {
	if found, ok := p.found[key]; ok {
		return found, nil
	}
	p.search = func(ctx context.Context) error {
		found, err := search(ctx)
		p.found[key] = found
		return err
	}
	return nil, fill.ErrPending
}

func (p *plan) want(address solana.PublicKey) {
	if !slices.Contains(p.wanted, address) {
		p.wanted = append(p.wanted, address)
	}
}

func (p *plan) fetch(ctx context.Context) error {
	if _, read := p.known[p.Wallet]; !read {
		p.want(p.Wallet) // A buy needs the wallet's balance, and this way it costs no read of its own.
	}
	accounts, slot, err := p.reader.Accounts(ctx, p.MinSlot, p.wanted...)
	if err != nil {
		return err
	}
	if len(accounts) != len(p.wanted) {
		return fmt.Errorf("asked for %d accounts and got %d", len(p.wanted), len(accounts))
	}
	if p.known == nil {
		p.known = make(map[solana.PublicKey]*onchain.Account, len(accounts))
	}
	for i, account := range accounts {
		p.known[p.wanted[i]] = account
	}
	// A later round must not see an older state than this one, as it could from another node.
	p.MinSlot = max(p.MinSlot, slot)
	return nil
}

func (p *plan) anticipateReads() {
	if len(p.wanted) == 0 {
		return
	}
	more, _ := p.readTogether.Get([2]solana.PublicKey{p.Wallet, p.wanted[0]})
	for _, address := range more {
		p.want(address)
	}
}

func (p *plan) rememberReads(read []solana.PublicKey) {
	if len(read) < 2 || len(read) > maxAnticipated {
		return
	}
	key := [2]solana.PublicKey{p.Wallet, read[0]}
	p.readTogether.Add(key, slices.DeleteFunc(read, p.stable.Contains))
}

// Exists reports whether an address holds data. Lamports alone do not count, since anyone can send those.
func (p *plan) Exists(address solana.PublicKey) (bool, error) {
	account, err := p.Account(address)
	return account != nil && len(account.Data) > 0, err
}

// Record reads an account by the IDL of the program that owns it.
func (p *plan) Record(name string, address solana.PublicKey) (fill.Record, error) {
	account, err := p.Account(address)
	if err != nil {
		return fill.Record{}, err
	}
	if account == nil || len(account.Data) == 0 {
		return fill.Record{}, Invalid("The %s, %s, does not exist on this chain.", name, address).
			WithHint("Check the addresses in the request: this one is given there or follows from them.")
	}
	if owner, ok := p.programs.ByID(account.Owner); ok && owner.IDL != nil {
		if layout, ok := owner.IDL.MatchAccount(account.Data); ok {
			if p.known[address] != nil && owner.Recipes.IsStable(layout) {
				p.stable.Add(address, expiring[*onchain.Account]{account, time.Now().Add(stableFor)})
			}
			return fill.Record{Layout: layout, Data: account.Data}, nil
		}
	}
	return fill.Record{}, notA(name, address)
}

// RecordOf is Record for an account that must be of one type of one program.
func (p *plan) RecordOf(program solana.PublicKey, kind string, address solana.PublicKey) (fill.Record, error) {
	record, err := p.Record(kind, address)
	if account := p.known[address]; err == nil && (record.Layout.Name != kind || account != nil && account.Owner != program) {
		err = notA(kind, address)
	}
	return record, err
}

func notA(kind string, address solana.PublicKey) error {
	return Invalid("%s is not a %s.", address, kind).WithHint("Check the address, and that it is on this chain.")
}

// ProgramOf gives the token program that owns a mint.
func (p *plan) ProgramOf(_ string, mint solana.PublicKey) (solana.PublicKey, error) {
	if mint == baseline.WrappedSOL {
		return baseline.Token, nil
	}
	if _, read := p.known[mint]; !read {
		if program, ok := cached(p, p.mintPrograms, mint); ok {
			return program, nil
		}
	}
	account, _, err := p.Mint(mint)
	if err != nil {
		return solana.PublicKey{}, err
	}
	return account.Owner, nil
}

// Mint gives a mint's account and its state, and refuses an address that is no mint.
func (p *plan) Mint(address solana.PublicKey) (*onchain.Account, onchain.Mint, error) {
	account, err := p.Account(address)
	if err != nil {
		return nil, onchain.Mint{}, err
	}
	if account != nil {
		if mint, ok := onchain.ParseMint(account); ok {
			p.mintPrograms.Add(address, expiring[solana.PublicKey]{account.Owner, time.Now().Add(mintProgramFor)})
			return account, mint, nil
		}
	}
	refusal := Invalid("%s is not a token mint on this chain.", address).WithHint("Give the mint's address, not a token account's or a wallet's.")
	refusal.Mint = address.String()
	return nil, onchain.Mint{}, refusal
}

// TokenAccount gives a token account's state, and whether there is one.
func (p *plan) TokenAccount(address solana.PublicKey) (onchain.TokenAccount, bool, error) {
	account, err := p.Account(address)
	if account == nil {
		return onchain.TokenAccount{}, false, err
	}
	token, ok := onchain.ParseTokenAccount(account)
	return token, ok, nil
}

// Derive finds a program-derived address. Each takes tens of microseconds, so they are kept.
func (p *plan) Derive(program solana.PublicKey, seeds ...[]byte) (solana.PublicKey, error) {
	key := append(make([]byte, 0, 160), program[:]...)
	for _, seed := range seeds {
		if len(seed) > solana.MaxSeedLength {
			return solana.PublicKey{}, fmt.Errorf("a seed of %d bytes is longer than %d", len(seed), solana.MaxSeedLength)
		}
		key = append(key, seed...) // The address is a hash of the seeds joined, so their bounds do not matter.
	}
	if address, ok := p.addresses.Get(string(key)); ok {
		return address, nil
	}
	address, _, err := solana.FindProgramAddress(slices.Clip(seeds), program)
	if err == nil {
		p.addresses.Add(string(key), address)
	}
	return address, err
}

// Associated gives the address of a holder's associated token account.
func (p *plan) Associated(holder, mint, tokenProgram solana.PublicKey) solana.PublicKey {
	address, _ := p.Derive(baseline.AssociatedToken, holder[:], tokenProgram[:], mint[:]) // Three keys are valid seeds.
	return address
}
