package localnet

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/wire"
)

const (
	// The runtime's features are active from genesisSlot. Heights start far from it, so that mixing them up shows.
	genesisSlot   = 447_552_000
	genesisHeight = 425_000_000
	slotsPerEpoch = 432_000
	// One slot in skipEvery has no block.
	skipEvery = 17

	maxBlockhashAge = 150
	// maxSimulationAge is lower, as on a validator, which leaves time to forward a transaction.
	maxSimulationAge = 144
	// MaxFinality is the most blocks by which finality can trail, and the most by which a node can lag.
	MaxFinality = ledger.Retention / 2
)

var (
	sysvarOwner  = solana.MustPublicKeyFromBase58("Sysvar1111111111111111111111111111111111111")
	nativeLoader = solana.MustPublicKeyFromBase58("NativeLoader1111111111111111111111111111111")
)

func genesisBlock() ledger.Block {
	return ledger.Block{Slot: genesisSlot, Height: genesisHeight, Time: time.Now().Unix(), Hash: sha256.Sum256([]byte(rand.Text()))}
}

// blockAfter describes the next block. A set-up block takes a slot but no height, so that no amount of set-up by one
// test expires the blockhash of another.
func blockAfter(tip ledger.Block, setup bool) ledger.Block {
	next := ledger.Block{Slot: tip.Slot + 1, Height: tip.Height, Time: max(tip.Time, time.Now().Unix()), Hash: sha256.Sum256(tip.Hash[:])}
	if next.Slot%skipEvery == 0 {
		next.Slot++
	}
	if !setup {
		next.Height++
	}
	return next
}

func sysvar(address solana.PublicKey, data []byte) wire.Write {
	return wire.Write{Address: address, Account: &Account{Lamports: 1, Owner: sysvarOwner, Data: data}}
}

func (c *Chain) clockAt(block ledger.Block) wire.Write {
	epoch := block.Slot / slotsPerEpoch
	epochStart := c.ledger.Blocks()[max(c.ledger.CountUpTo(epoch*slotsPerEpoch)-1, 0)].Time
	var w wire.Writer
	return sysvar(solana.SysVarClockPubkey, *w.U64(block.Slot).U64(uint64(epochStart)).U64(epoch).U64(epoch + 1).U64(uint64(block.Time)))
}

// slotHashes is too large to write in every block, so it is written just before a transaction that needs it.
func (c *Chain) slotHashes() wire.Write {
	const capacity, entrySize = 512, 40
	blocks := c.ledger.Blocks()
	blocks = blocks[max(len(blocks)-capacity, 0):]
	var w wire.Writer
	w.U64(uint64(len(blocks)))
	for _, block := range slices.Backward(blocks) {
		w.U64(block.Slot).Raw(block.Hash[:]...)
	}
	return sysvar(solana.SysVarSlotHashesPubkey, *w.Raw(make([]byte, entrySize*(capacity-len(blocks)))...))
}

func needsSlotHashes(tx *wire.Transaction) bool {
	return slices.Contains(tx.Keys, solana.AddressLookupTableProgramID) || slices.Contains(tx.Keys, solana.SysVarSlotHashesPubkey)
}

func (c *Chain) tick() {
	ticker := time.NewTicker(c.config.SlotTime)
	defer ticker.Stop()
	for {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		if err := c.advance(true); err != nil {
			c.halted <- err
			return
		}
	}
}

// advance makes one block from the transactions that wait.
func (c *Chain) advance(byClock bool) error {
	c.pool.verify()
	c.turn.Lock()
	defer c.turn.Unlock()
	if byClock && c.paused.Load() {
		return nil
	}
	_, err := c.produce(plan{transactions: c.takeDue()})
	return err
}

// PauseSlots stops the slot clock: once it returns, sent transactions wait for AdvanceSlots or ResumeSlots.
func (c *Chain) PauseSlots() {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.paused.Store(true)
}

// ResumeSlots starts the slot clock again.
func (c *Chain) ResumeSlots() { c.paused.Store(false) }

// AdvanceSlots makes n blocks at once, so the block height grows by n. The first takes the waiting transactions.
func (c *Chain) AdvanceSlots(n int) error {
	for range n {
		if err := c.advance(false); err != nil {
			return err
		}
	}
	return nil
}

// SetFinality sets by how many blocks `finalized` trails `confirmed`, up to MaxFinality. What is final stays so.
// Alpenglow is 0, and TowerBFT is 32.
func (c *Chain) SetFinality(blocks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finality = uint64(min(max(blocks, 0), MaxFinality))
}

// Finalize makes blocks until all that has landed so far is finalized.
func (c *Chain) Finalize() error {
	c.mu.RLock()
	blocks := c.finality
	c.mu.RUnlock()
	// A finality that has just been lowered takes effect with the next block.
	return c.AdvanceSlots(max(int(blocks), 1))
}
