package ledger

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

// Retention is how many block heights back accounts can be read or rolled back.
const Retention = 400

// version is an account's state from a slot on.
type version struct {
	wire.Write
	slot  uint64
	older *version
}

func (l *Ledger) store(slot uint64, write wire.Write) *version {
	v := &version{write, slot, l.accounts[write.Address]}
	l.accounts[write.Address] = v
	if holding, ok := write.Account.Holding(); ok {
		if l.everHeld[holding.Owner] == nil {
			l.everHeld[holding.Owner] = map[solana.PublicKey]struct{}{}
		}
		l.everHeld[holding.Owner][write.Address] = struct{}{}
	}
	return v
}

func (l *Ledger) settle(block *Block) {
	for _, v := range block.written {
		v.older = nil
		if v.Account == nil && l.accounts[v.Address] == v {
			delete(l.accounts, v.Address)
		}
	}
	block.written = nil
	delete(l.byBlockhash, block.Hash)
}

// AccountAt is an account's state at the end of a slot within the Retention.
func (l *Ledger) AccountAt(address solana.PublicKey, slot uint64) *wire.Account {
	for v := l.accounts[address]; v != nil; v = v.older {
		if v.slot <= slot {
			return v.Account
		}
	}
	return nil
}

// Account is an account's newest state.
func (l *Ledger) Account(address solana.PublicKey) *wire.Account {
	return l.AccountAt(address, math.MaxUint64)
}

// Changed lists the newest state of every account that a block has written.
func (l *Ledger) Changed() []wire.Write {
	var writes []wire.Write
	for _, v := range l.accounts {
		if v.slot > 0 {
			writes = append(writes, v.Write)
		}
	}
	return writes
}

// Select lists, by address, the accounts that exist at a slot and match.
func (l *Ledger) Select(slot uint64, match func(*wire.Account) bool) []wire.Write {
	return l.selectAmong(slices.Collect(maps.Keys(l.accounts)), slot, match)
}

// SelectHeld is Select among a wallet's token accounts.
func (l *Ledger) SelectHeld(owner solana.PublicKey, slot uint64, match func(*wire.Account) bool) []wire.Write {
	return l.selectAmong(slices.Collect(maps.Keys(l.everHeld[owner])), slot, func(account *wire.Account) bool {
		holding, ok := account.Holding()
		return ok && holding.Owner == owner && match(account)
	})
}

func (l *Ledger) selectAmong(addresses []solana.PublicKey, slot uint64, match func(*wire.Account) bool) []wire.Write {
	var found []wire.Write
	for _, address := range addresses {
		if account := l.AccountAt(address, slot); account != nil && match(account) {
			found = append(found, wire.Write{Address: address, Account: account})
		}
	}
	slices.SortFunc(found, func(a, b wire.Write) int { return bytes.Compare(a.Address[:], b.Address[:]) })
	return found
}

// Undone is what a rolled-back block held.
type Undone struct {
	Setup        bool
	Transactions []*wire.Transaction
	Writes       []wire.Write
}

// Rollback empties the blocks after a slot within the Retention, and returns what they held, oldest first. The
// blocks keep their slots and blockhashes.
func (l *Ledger) Rollback(slot uint64) ([]Undone, error) {
	w := make(wire.Writer, recordHeaderSize)
	if _, err := l.journal.append(*w.Raw(recordRollback).U64(slot)); err != nil {
		return nil, err
	}
	return l.rollback(slot)
}

func (l *Ledger) rollback(slot uint64) ([]Undone, error) {
	kept := l.CountUpTo(slot)
	undone := make([]Undone, len(l.blocks)-kept)
	for i := len(l.blocks) - 1; i >= kept; i-- {
		block, u := &l.blocks[i], &undone[i-kept]
		for len(l.entries) > l.blocks[i-1].entries {
			tx, err := l.dropLastEntry()
			if err != nil {
				return nil, err
			}
			u.Transactions = append(u.Transactions, tx)
		}
		for _, v := range slices.Backward(block.written) {
			u.Writes = append(u.Writes, v.Write)
			if l.accounts[v.Address] = v.older; v.older == nil {
				delete(l.accounts, v.Address)
			}
		}
		slices.Reverse(u.Transactions)
		slices.Reverse(u.Writes)
		u.Setup, block.written, block.entries = block.Setup, nil, l.blocks[kept-1].entries
	}
	return undone, nil
}

func (l *Ledger) dropLastEntry() (*wire.Transaction, error) {
	last := len(l.entries) - 1
	receipt, err := l.Receipt(l.entries[last])
	if err != nil {
		return nil, err
	}
	delete(l.bySignature, l.entries[last].Signature)
	l.entries = l.entries[:last]
	for _, key := range receipt.Tx.Keys {
		l.byAddress[key] = l.byAddress[key][:len(l.byAddress[key])-1]
	}
	return receipt.Tx, nil
}
