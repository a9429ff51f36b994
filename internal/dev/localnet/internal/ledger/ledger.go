// Package ledger keeps the local chain's blocks, accounts and transactions. Recent blocks keep the account states
// that they replaced, so the chain can be read as of one of them or rolled back. Receipts stay in the journal file.
//
// A Ledger has no lock of its own: reads may overlap each other, but not Append or Rollback.
package ledger

import (
	"fmt"
	"sort"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

const (
	recordBlock = iota + 1
	recordRollback
)

// Block is a produced slot.
type Block struct {
	Slot, Height uint64
	Time         int64
	Hash         solana.Hash
	// Setup marks a block that prepares the chain, rather than one of transactions sent by clients.
	Setup bool

	// entries counts the transactions up to and including this block.
	entries int
	written []*version
}

// Entry locates a landed transaction.
type Entry struct {
	Signature solana.Signature
	Err       wire.Failure
	offset    int64
	size      uint32
	block     uint32
}

// Ledger is the chain's state.
type Ledger struct {
	journal *journal
	blocks  []Block
	// settled counts the blocks whose replaced account states are forgotten.
	settled     int
	byBlockhash map[solana.Hash]uint32

	entries     []Entry
	bySignature map[solana.Signature]uint32
	byAddress   map[solana.PublicKey][]uint32

	accounts map[solana.PublicKey]*version
	// everHeld lists the token accounts that each wallet has ever owned.
	everHeld map[solana.PublicKey]map[solana.PublicKey]struct{}
}

// Open reads the ledger in dir, or starts an empty one, on top of the runtime's built-in accounts. With no dir, the
// ledger ends with the process.
func Open(dir string, builtin []wire.Write) (*Ledger, error) {
	j, err := openJournal(dir)
	if err != nil {
		return nil, err
	}
	l := &Ledger{
		journal:     j,
		byBlockhash: map[solana.Hash]uint32{},
		bySignature: map[solana.Signature]uint32{},
		byAddress:   map[solana.PublicKey][]uint32{},
		accounts:    map[solana.PublicKey]*version{},
		everHeld:    map[solana.PublicKey]map[solana.PublicKey]struct{}{},
	}
	for _, write := range builtin {
		l.store(0, write)
	}
	if err := j.replay(l.replay); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

// Close releases the journal.
func (l *Ledger) Close() error { return l.journal.file.Close() }

// Append records a block with its transactions and the final state of each account that it changed.
func (l *Ledger) Append(block Block, receipts []*wire.Receipt, writes []wire.Write) error {
	var setup byte
	if block.Setup {
		setup = 1
	}
	w := make(wire.Writer, recordHeaderSize, 256+1024*len(receipts))
	w.Raw(recordBlock, setup).U64(block.Slot).U64(block.Height).U64(uint64(block.Time)).Raw(block.Hash[:]...).U32(len(receipts))
	bounds := append(make([]int, 0, len(receipts)+1), len(w))
	for _, receipt := range receipts {
		bounds = append(bounds, len(*w.Receipt(receipt)))
	}
	offset, err := l.journal.append(*w.Writes(writes))
	if err != nil {
		return err
	}
	for i, receipt := range receipts {
		l.index(receipt, offset+int64(bounds[i]), bounds[i+1]-bounds[i])
	}
	l.seal(block, writes)
	return nil
}

func (l *Ledger) replay(record []byte, offset int64) error {
	r := wire.NewReader(record[recordHeaderSize:])
	if r.U8() == recordRollback {
		_, err := l.rollback(r.U64())
		return err
	}
	block := Block{Setup: r.U8() == 1, Slot: r.U64(), Height: r.U64(), Time: int64(r.U64()), Hash: solana.Hash(r.Key())}
	for range r.U32() {
		before := r.Len()
		receipt, err := r.Receipt()
		if err != nil {
			return fmt.Errorf("read slot %d from the journal: %w", block.Slot, err)
		}
		l.index(receipt, offset+int64(len(record)-before), before-r.Len())
	}
	l.seal(block, r.Writes())
	return nil
}

func (l *Ledger) index(receipt *wire.Receipt, offset int64, size int) {
	position, signature := uint32(len(l.entries)), receipt.Tx.Signatures[0]
	l.entries = append(l.entries, Entry{signature, receipt.Outcome.Err, offset, uint32(size), uint32(len(l.blocks))})
	l.bySignature[signature] = position
	for _, key := range receipt.Tx.Keys {
		l.byAddress[key] = append(l.byAddress[key], position)
	}
}

func (l *Ledger) seal(block Block, writes []wire.Write) {
	block.entries = len(l.entries)
	for _, write := range writes {
		block.written = append(block.written, l.store(block.Slot, write))
	}
	l.byBlockhash[block.Hash] = uint32(len(l.blocks))
	l.blocks = append(l.blocks, block)
	for ; l.blocks[l.settled].Height+Retention < block.Height; l.settled++ {
		l.settle(&l.blocks[l.settled])
	}
}

// Blocks lists every block, oldest first. The caller must not change it.
func (l *Ledger) Blocks() []Block { return l.blocks }

// Tip is the newest block.
func (l *Ledger) Tip() Block { return l.blocks[len(l.blocks)-1] }

// AtHeight is the newest block of at most that height, or else the first block.
func (l *Ledger) AtHeight(height uint64) Block {
	return l.blocks[max(sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].Height > height })-1, 0)]
}

// CountUpTo is the number of blocks at or before a slot.
func (l *Ledger) CountUpTo(slot uint64) int {
	return sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].Slot > slot })
}

// ByHash finds the block of a blockhash that is recent enough to matter.
func (l *Ledger) ByHash(hash solana.Hash) (Block, bool) {
	i, ok := l.byBlockhash[hash]
	if !ok {
		return Block{}, false
	}
	return l.blocks[i], true
}

// Entries lists every landed transaction, oldest first. The caller must not change it.
func (l *Ledger) Entries() []Entry { return l.entries }

// Position finds a transaction among the Entries.
func (l *Ledger) Position(signature solana.Signature) (uint32, bool) {
	position, ok := l.bySignature[signature]
	return position, ok
}

// Naming lists the positions of the transactions that name an address, oldest first.
func (l *Ledger) Naming(address solana.PublicKey) []uint32 { return l.byAddress[address] }

// BlockOf is the block that holds an entry.
func (l *Ledger) BlockOf(entry Entry) Block { return l.blocks[entry.block] }

// Receipt reads an entry's receipt from the journal. It may overlap any other call.
func (l *Ledger) Receipt(entry Entry) (*wire.Receipt, error) {
	encoded := make([]byte, entry.size)
	if _, err := l.journal.file.ReadAt(encoded, entry.offset); err != nil {
		return nil, fmt.Errorf("read the chain's journal: %w", err)
	}
	return wire.NewReader(encoded).Receipt()
}

// IndexInBlock counts the transactions before this one in its block.
func (l *Ledger) IndexInBlock(entry Entry) int {
	position := int(l.bySignature[entry.Signature])
	if entry.block == 0 {
		return position
	}
	return position - l.blocks[entry.block-1].entries
}

// TransactionCount is the number of transactions up to and including the block.
func (b Block) TransactionCount() int { return b.entries }
