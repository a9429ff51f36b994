package localnet

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/wire"
)

// DropFork abandons the blocks that are confirmed but not finalized, and returns the transactions that are undone.
// Their blockhashes stay valid, so they land again if they are sent again. With signatures, only those are lost and
// the others land again at once, in later slots; set-up always does. Widen the window first with SetFinality, or
// hold it open with PauseSlots.
func (c *Chain) DropFork(only ...solana.Signature) ([]solana.Signature, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.broken != nil {
		return nil, c.broken
	}
	undone, err := c.rollBack()
	if err != nil {
		c.broken = err
		return nil, err
	}
	var lost []solana.Signature
	for _, block := range undone {
		again := plan{setup: true, outsiders: !block.Setup}
		for _, tx := range block.Transactions {
			if signature := tx.Signatures[0]; slices.Contains(only, signature) || len(only) == 0 && !block.Setup {
				lost = append(lost, signature)
			} else {
				again.transactions = append(again.transactions, tx)
			}
		}
		if len(block.Transactions) == 0 {
			again.writes = slices.DeleteFunc(block.Writes, func(w wire.Write) bool { return w.Account != nil && w.Account.Owner == sysvarOwner })
		}
		if len(again.transactions)+len(again.writes) > 0 {
			if err := c.produceWithWrites(again); err != nil {
				return lost, err
			}
		}
	}
	_, err = c.produce(plan{setup: true})
	return lost, err
}

func (c *Chain) rollBack() ([]ledger.Undone, error) {
	c.mu.Lock()
	undone, err := c.ledger.Rollback(c.ledger.AtHeight(c.finalHeight).Slot)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	var restored []wire.Write
	for _, block := range undone {
		for _, write := range block.Writes {
			restored = append(restored, wire.Write{Address: write.Address, Account: c.ledger.Account(write.Address)})
		}
	}
	return undone, c.mirror(restored)
}
