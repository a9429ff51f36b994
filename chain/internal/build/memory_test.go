package build_test

import (
	"bytes"
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
)

// memory is a set of accounts, for programs whose builds the local chain lacks.
type memory map[solana.PublicKey]*chain.Account

func (m memory) put(address, owner solana.PublicKey, data []byte) {
	m[address] = &chain.Account{Address: address, Lamports: 1, Owner: owner, Data: data}
}

func (m memory) putMint(address, program solana.PublicKey) {
	data := make([]byte, 82)
	data[45] = 1
	m.put(address, program, data)
}

func (m memory) Accounts(_ context.Context, _ uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	accounts := make([]*chain.Account, len(addresses))
	for i, address := range addresses {
		accounts[i] = m[address]
	}
	return accounts, 1, nil
}

func (m memory) ProgramAccounts(_ context.Context, _ uint64, program solana.PublicKey, filters ...chain.Filter) (found []*chain.Account, _ uint64, _ error) {
	for _, account := range m {
		if account.Owner == program && !slices.ContainsFunc(filters, func(f chain.Filter) bool {
			return !bytes.HasPrefix(account.Data[min(f.Offset, uint64(len(account.Data))):], f.Bytes)
		}) {
			found = append(found, account)
		}
	}
	return found, 1, nil
}

func (m memory) TokenAccounts(ctx context.Context, _ uint64, owner, program solana.PublicKey) ([]*chain.Account, uint64, error) {
	return m.ProgramAccounts(ctx, 0, program, chain.Filter{Offset: 32, Bytes: owner[:]})
}

// copyingReader keeps in memory each account that is read through it.
type copyingReader struct {
	chain.AccountReader
	into memory
}

func (r copyingReader) Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	accounts, slot, err := r.AccountReader.Accounts(ctx, minSlot, addresses...)
	for _, account := range accounts {
		if account != nil {
			r.into[account.Address] = account
		}
	}
	return accounts, slot, err
}
