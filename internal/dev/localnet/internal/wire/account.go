package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/gagliardetto/solana-go"
)

// Sizes and offsets in the token programs' accounts.
const (
	MintSize         = 82
	TokenAccountSize = 165
	multisigSize     = 355
	kindMint         = 1
	kindAccount      = 2
)

// Account is an account's state. A nil one does not exist. Stored accounts are never changed in place.
type Account struct {
	Lamports   uint64
	Owner      solana.PublicKey
	Executable bool
	Data       []byte
}

// Balance is the account's lamports, zero if it does not exist.
func (a *Account) Balance() uint64 {
	if a == nil {
		return 0
	}
	return a.Lamports
}

// Equal reports whether two states are the same.
func (a *Account) Equal(b *Account) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Lamports == b.Lamports && a.Owner == b.Owner && a.Executable == b.Executable && bytes.Equal(a.Data, b.Data)
}

// IsTokenProgram reports whether id is Token or Token-2022.
func IsTokenProgram(id solana.PublicKey) bool {
	return id == solana.TokenProgramID || id == solana.Token2022ProgramID
}

func (a *Account) isTokenState(size int, kind byte) bool {
	if a == nil || !IsTokenProgram(a.Owner) {
		return false
	}
	n := len(a.Data)
	return n == size || n > TokenAccountSize && n != multisigSize && a.Data[TokenAccountSize] == kind
}

// Holding is the start of a token account.
type Holding struct {
	Mint, Owner solana.PublicKey
	Amount      uint64
}

// Holding reads an initialised token account.
func (a *Account) Holding() (Holding, bool) {
	const stateAt = 108
	if !a.isTokenState(TokenAccountSize, kindAccount) || a.Data[stateAt] == 0 {
		return Holding{}, false
	}
	return Holding{solana.PublicKey(a.Data), solana.PublicKey(a.Data[32:]), binary.LittleEndian.Uint64(a.Data[64:])}, true
}

// Mint reads an initialised mint.
func (a *Account) Mint() (supply uint64, decimals uint8, ok bool) {
	const supplyAt, decimalsAt, initialisedAt = 36, 44, 45
	if !a.isTokenState(MintSize, kindMint) || a.Data[initialisedAt] == 0 {
		return 0, 0, false
	}
	return binary.LittleEndian.Uint64(a.Data[supplyAt:]), a.Data[decimalsAt], true
}

// Write is an account's new state.
type Write struct {
	Address solana.PublicKey
	Account *Account
}

// Account appends an account. One without lamports does not exist.
func (w *Writer) Account(a *Account) *Writer {
	w.U64(a.Balance())
	if a.Balance() == 0 {
		return w
	}
	executable := 0
	if a.Executable {
		executable = 1
	}
	return w.Key(a.Owner).U32(executable).Bytes(a.Data)
}

// Account reads an account, with its own copy of the data.
func (r *Reader) Account() *Account {
	lamports := r.U64()
	if lamports == 0 {
		return nil
	}
	return &Account{Lamports: lamports, Owner: r.Key(), Executable: r.U32() == 1, Data: append([]byte(nil), r.Bytes()...)}
}

// Writes appends a list of writes.
func (w *Writer) Writes(writes []Write) *Writer {
	w.U32(len(writes))
	for _, write := range writes {
		w.Key(write.Address).Account(write.Account)
	}
	return w
}

// Writes reads a list of writes.
func (r *Reader) Writes() []Write {
	writes := make([]Write, r.U32())
	for i := range writes {
		writes[i] = Write{r.Key(), r.Account()}
	}
	return writes
}
