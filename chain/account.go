package chain

import (
	"context"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
)

// Account is an account's state.
type Account struct {
	Address    solana.PublicKey
	Lamports   uint64
	Owner      solana.PublicKey
	Data       []byte
	Executable bool
}

// AccountReader reads accounts from the chain.
type AccountReader interface {
	// Accounts gives each address's state, nil where there is none, as of a slot no older than minSlot.
	Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) (accounts []*Account, slot uint64, err error)
	// ProgramAccounts gives the accounts of a program that pass every filter.
	ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...Filter) (accounts []*Account, slot uint64, err error)
	// TokenAccounts gives an owner's accounts under one token program.
	TokenAccounts(ctx context.Context, minSlot uint64, owner, tokenProgram solana.PublicKey) (accounts []*Account, slot uint64, err error)
}

// Filter matches accounts whose data has Bytes at Offset or, when Bytes is nil, is Size long.
type Filter struct {
	Offset uint64
	Bytes  []byte
	Size   uint64
}

// innerReader hands an AccountReader to the packages below chain.
type innerReader struct{ reader AccountReader }

func (r innerReader) Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) ([]*onchain.Account, uint64, error) {
	return innerAccounts(r.reader.Accounts(ctx, minSlot, addresses...))
}

func (r innerReader) ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...onchain.Filter) ([]*onchain.Account, uint64, error) {
	converted := make([]Filter, len(filters))
	for i, filter := range filters {
		converted[i] = Filter(filter)
	}
	return innerAccounts(r.reader.ProgramAccounts(ctx, minSlot, program, converted...))
}

func (r innerReader) TokenAccounts(ctx context.Context, minSlot uint64, owner, tokenProgram solana.PublicKey) ([]*onchain.Account, uint64, error) {
	return innerAccounts(r.reader.TokenAccounts(ctx, minSlot, owner, tokenProgram))
}

func innerAccounts(accounts []*Account, slot uint64, err error) ([]*onchain.Account, uint64, error) {
	converted := make([]*onchain.Account, len(accounts))
	for i, account := range accounts {
		converted[i] = (*onchain.Account)(account)
	}
	return converted, slot, err
}
