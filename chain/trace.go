// Package chain is what Paddock knows of Solana: transaction formats, traces, IDLs and the program registry.
// It does no I/O of its own; package rpc does.
package chain

import (
	"encoding/json"
	"time"

	"github.com/gagliardetto/solana-go"
)

// Trace describes a simulated or a landed transaction: who was called, and what changed.
type Trace struct {
	Simulated bool
	Signature solana.Signature
	// Slot is where the transaction landed, or the slot of the state that it was simulated on.
	Slot      uint64
	BlockTime time.Time
	// Err is the runtime's error, or nil.
	Err json.RawMessage
	// Fee is the whole network fee, and PriorityFee the part that the transaction offered above the base fee.
	Fee           uint64
	PriorityFee   uint64
	UnitsConsumed uint64
	// LoadedBytes is the size of the accounts and programs that a simulation loaded, or zero if the node did not say.
	LoadedBytes uint32

	// Keys lists the accounts in the transaction's order; the first pays the fee.
	Keys  []Key
	Calls []*Call
	// TokensBefore and TokensAfter lack an account that did not exist then.
	TokensBefore []TokenBalance
	TokensAfter  []TokenBalance
	// After is the state of each writable account after a successful simulation; a closed account maps to nil.
	After map[solana.PublicKey]*Account

	// Logs serve events and hints. A program can print anything, so the guard never reads them.
	Logs []string
}

// Key is one account of a transaction, with its lamports before and after.
type Key struct {
	Address  solana.PublicKey
	Signer   bool
	Writable bool
	Before   uint64
	After    uint64
}

// Call is one instruction, in raw form whichever form the node sent, and the calls that it made.
type Call struct {
	Program  solana.PublicKey
	Accounts []solana.PublicKey
	Data     []byte
	// Unreadable is the node's name for a parsed instruction that could not be turned back into accounts and data.
	Unreadable string
	Inner      []*Call
}

// TokenBalance is one token account's balance.
type TokenBalance struct {
	Account  solana.PublicKey
	Mint     solana.PublicKey
	Owner    solana.PublicKey
	Program  solana.PublicKey
	Amount   uint64
	Decimals uint8
}
