package svm

import (
	"encoding/binary"
	"errors"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

// The positions of OPERATIONS in bridge.cjs.
const (
	opSetAccount byte = iota
	opAddProgram
	opGetAccount
	opListAccounts
	opSimulate
	opExecute
)

// Batch is a list of operations. The zero value is empty.
type Batch struct{ w wire.Writer }

func (b *Batch) begin(op byte) *wire.Writer {
	if b.w == nil {
		b.w = make(wire.Writer, 4, 1024)
	}
	b.w = append(b.w, op)
	return &b.w
}

func (b *Batch) frame() []byte {
	if b.w == nil {
		return make([]byte, 4)
	}
	binary.LittleEndian.PutUint32(b.w, uint32(len(b.w)-4))
	return b.w
}

// SetAccount replaces an account; nil removes it. Its result is read with Refusal.
func (b *Batch) SetAccount(address solana.PublicKey, account *wire.Account) {
	b.begin(opSetAccount).Key(address).Account(account)
}

// AddProgram deploys a program. Its result is read with Refusal.
func (b *Batch) AddProgram(id solana.PublicKey, elf []byte) { b.begin(opAddProgram).Key(id).Bytes(elf) }

// GetAccount fetches an account. Its result is read with Account.
func (b *Batch) GetAccount(address solana.PublicKey) { b.begin(opGetAccount).Key(address) }

// ListAccounts lists a program's accounts. Its result is read with Writes.
func (b *Batch) ListAccounts(owner solana.PublicKey) { b.begin(opListAccounts).Key(owner) }

// Simulate runs a transaction and keeps nothing. Its result is read with Execution. It takes a parsed transaction
// because LiteSVM aborts the process on bytes that it cannot decode.
func (b *Batch) Simulate(tx *wire.Transaction) { b.begin(opSimulate).Bytes(tx.Raw) }

// Execute runs a transaction whose lookups are resolved, and keeps its effects. Its result is read with Execution.
func (b *Batch) Execute(tx *wire.Transaction) {
	writable := tx.WritableKeys()
	w := b.begin(opExecute).Bytes(tx.Raw).U32(len(writable))
	for _, key := range writable {
		w.Key(key)
	}
}

// Results holds the answers to a batch.
type Results struct{ *wire.Reader }

// Refusal returns the reason why the runtime refused an operation, if it did.
func (r *Results) Refusal() error {
	if reason := r.Bytes(); len(reason) > 0 {
		return errors.New(string(reason))
	}
	return nil
}

// Execution returns what a transaction did, and the accounts that it may have changed.
func (r *Results) Execution() (wire.Outcome, []wire.Write) {
	outcome := r.Outcome()
	return outcome, r.Writes()
}
