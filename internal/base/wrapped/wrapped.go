// Package wrapped finds the lamports that a wrapped SOL account's token balance does not show: those at its address
// before it is opened, and those paid in since it was last synced. Closing the account returns both.
package wrapped

import (
	"encoding/binary"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
)

// Account is a wallet's associated account for the wrapped SOL of one token program.
type Account struct{ Address, Mint, Program solana.PublicKey }

// Accounts gives a wallet's account under Token and under Token-2022, whether or not they are open.
func Accounts(wallet solana.PublicKey) [2]Account {
	accounts := [2]Account{{Mint: baseline.WrappedSOL, Program: baseline.Token}, {Mint: baseline.WrappedSOL2022, Program: baseline.Token2022}}
	for i, account := range accounts {
		accounts[i].Address, _ = policy.Derive(baseline.AssociatedToken, wallet[:], account.Program[:], account.Mint[:]) // Three keys are valid seeds.
	}
	return accounts
}

// Balance gives the lamports above the rent of an open wrapped SOL account, synced or not.
func Balance(lamports uint64, data []byte) uint64 {
	const rentOffset = 113
	return lamports - min(lamports, binary.LittleEndian.Uint64(data[rentOffset:]))
}
