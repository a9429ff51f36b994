// Package onchain holds accounts as they are read from the chain, for the packages below chain, which cannot import it.
// Package chain declares each struct again for its callers and converts between the two, so the compiler keeps them alike.
package onchain

import (
	"context"

	"github.com/gagliardetto/solana-go"
)

// Account is an account's state.
type Account struct {
	Address    solana.PublicKey
	Lamports   uint64
	Owner      solana.PublicKey
	Data       []byte
	Executable bool
}

// Reader reads accounts from the chain.
type Reader interface {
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
