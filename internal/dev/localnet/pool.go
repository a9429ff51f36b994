package localnet

import (
	"crypto/rand"
	"slices"
	"sync"

	"github.com/gagliardetto/solana-go"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"paddock/internal/dev/localnet/internal/wire"
)

// sent is a transaction that waits for a block.
type sent struct {
	tx       *wire.Transaction
	verified bool
	delivery Delivery
}

// pool holds the transactions between sendTransaction and a block.
type pool struct {
	// verifying keeps a block from overtaking transactions whose signatures another caller is still checking.
	verifying sync.Mutex
	mu        sync.Mutex
	arrived   []sent
	ready     []sent
}

func (p *pool) add(s sent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrived = append(p.arrived, s)
}

// verify readies the arrivals whose signatures hold. One batch costs about half of checking each alone.
func (p *pool) verify() {
	p.verifying.Lock()
	defer p.verifying.Unlock()
	p.mu.Lock()
	arrived := slices.Clone(p.arrived)
	p.mu.Unlock()

	batch, count := ed25519.NewBatchVerifier(), 0
	for _, s := range arrived {
		for i := 0; !s.verified && i < s.tx.Signers; i++ {
			batch.Add(s.tx.Keys[i][:], s.tx.Message, s.tx.Signatures[i][:])
			count++
		}
	}
	allHold := count == 0 || batch.VerifyBatchOnly(rand.Reader)

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.arrived[:len(arrived)] {
		if allHold || s.verified || signaturesHold(s.tx) {
			p.ready = append(p.ready, s)
		}
	}
	p.arrived = slices.Delete(p.arrived, 0, len(arrived))
}

func signaturesHold(tx *wire.Transaction) bool {
	for i := range tx.Signatures {
		if !ed25519.Verify(tx.Keys[i][:], tx.Message, tx.Signatures[i][:]) {
			return false
		}
	}
	return true
}

// takeDue removes from the pool what goes into the next block, and what never can. The caller holds turn.
func (c *Chain) takeDue() []*wire.Transaction {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	var due []*wire.Transaction
	taken := make(map[solana.Signature]bool, len(c.pool.ready))
	height := c.ledger.Tip().Height
	c.pool.ready = slices.DeleteFunc(c.pool.ready, func(s sent) bool {
		signature := s.tx.Signatures[0]
		_, landed := c.ledger.Position(signature)
		origin, known := c.ledger.ByHash(s.tx.Blockhash)
		// The age is that at the parent block, so the block after lastValidBlockHeight still takes a transaction.
		age := height - origin.Height
		if landed || taken[signature] || !known || age > maxBlockhashAge {
			return true
		}
		if s.delivery == Hold || s.delivery == LastValidBlock && age < maxBlockhashAge {
			return false
		}
		due, taken[signature] = append(due, s.tx), true
		return true
	})
	return due
}

// Waiting lists the transactions that were sent and wait for a block, held ones included.
func (c *Chain) Waiting() []solana.Signature {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	var signatures []solana.Signature
	seen := map[solana.Signature]bool{}
	for _, s := range slices.Concat(c.pool.ready, c.pool.arrived) {
		if signature := s.tx.Signatures[0]; !seen[signature] {
			signatures, seen[signature] = append(signatures, signature), true
		}
	}
	return signatures
}

// Release gives the named held transactions, or all of them, a new fate: Deliver, LastValidBlock or Drop.
func (c *Chain) Release(fate Delivery, only ...solana.Signature) {
	c.pool.verifying.Lock()
	defer c.pool.verifying.Unlock()
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	for _, list := range []*[]sent{&c.pool.arrived, &c.pool.ready} {
		for i, s := range *list {
			if s.delivery == Hold && (len(only) == 0 || slices.Contains(only, s.tx.Signatures[0])) {
				(*list)[i].delivery = fate
			}
		}
		*list = slices.DeleteFunc(*list, func(s sent) bool { return s.delivery == Drop })
	}
}
