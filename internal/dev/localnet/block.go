package localnet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/svm"
	"paddock/internal/dev/localnet/internal/wire"
)

// plan is what goes into a block.
type plan struct {
	// setup makes the block out of turn, at the height of the one before.
	setup bool
	// outsiders marks the transactions of such a block as having come by RPC.
	outsiders bool
	// writes are account states that the runtime already has.
	writes []wire.Write
	// transactions have their lookups resolved, and their signatures and blockhashes checked.
	transactions []*wire.Transaction
}

// produce makes a block and returns a receipt for each planned transaction, landed or not. The caller holds turn.
func (c *Chain) produce(p plan) ([]*wire.Receipt, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	block := blockAfter(c.ledger.Tip(), p.setup)
	block.Setup = p.setup && !p.outsiders
	receipts, err := c.execute(block, p)
	// After an error the runtime may be ahead of the ledger, so no further block can be trusted.
	c.broken = err
	return receipts, err
}

func (c *Chain) execute(block ledger.Block, p plan) ([]*wire.Receipt, error) {
	sysvars := []wire.Write{c.clockAt(block)}
	if slices.ContainsFunc(p.transactions, needsSlotHashes) {
		sysvars = append(sysvars, c.slotHashes())
	}
	var batch svm.Batch
	setAccounts(&batch, sysvars)
	for _, tx := range p.transactions {
		batch.Execute(tx)
	}
	results, err := c.runtime.Run(&batch)
	if err != nil {
		return nil, err
	}
	if err := refusals(results, sysvars); err != nil {
		return nil, err
	}
	state := overlay{base: c.ledger.Account}
	state.apply(append(sysvars, p.writes...))
	var all, landed []*wire.Receipt
	for _, tx := range p.transactions {
		outcome, writes := results.Execution()
		receipt := state.record(tx, outcome, writes)
		if all = append(all, receipt); paidFee(receipt) {
			landed = append(landed, receipt)
		}
	}
	return all, c.commit(block, landed, state.writes)
}

// paidFee tells a transaction that ran, and so has a place in a block, from one that could not be loaded.
func paidFee(receipt *wire.Receipt) bool {
	return receipt.Outcome.Err == "" || receipt.Post.Lamports[0] != receipt.Pre.Lamports[0]
}

func (c *Chain) commit(block ledger.Block, receipts []*wire.Receipt, writes []wire.Write) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ledger.Append(block, receipts, writes); err != nil {
		return err
	}
	c.finalHeight = max(c.finalHeight, block.Height-c.finality)
	close(c.nextBlock)
	c.nextBlock = make(chan struct{})
	return nil
}

// mirror gives account states to the runtime, programs last, since loading one reads its data account.
func (c *Chain) mirror(writes []wire.Write) error {
	var ordered, programs []wire.Write
	for _, write := range writes {
		if write.Account != nil && write.Account.Executable {
			programs = append(programs, write)
		} else {
			ordered = append(ordered, write)
		}
	}
	ordered = append(ordered, programs...)
	var batch svm.Batch
	setAccounts(&batch, ordered)
	results, err := c.runtime.Run(&batch)
	if err != nil {
		return err
	}
	return refusals(results, ordered)
}

func setAccounts(batch *svm.Batch, writes []wire.Write) {
	for _, write := range writes {
		batch.SetAccount(write.Address, write.Account)
	}
}

func refusals(results *svm.Results, writes []wire.Write) (all error) {
	for _, write := range writes {
		if err := results.Refusal(); err != nil {
			all = errors.Join(all, fmt.Errorf("set account %s: %w", write.Address, err))
		}
	}
	return all
}

// overlay is a set of changes on top of a state.
type overlay struct {
	base   func(solana.PublicKey) *Account
	writes []wire.Write
	index  map[solana.PublicKey]int
}

func (o *overlay) read(address solana.PublicKey) *Account {
	if i, ok := o.index[address]; ok {
		return o.writes[i].Account
	}
	return o.base(address)
}

func (o *overlay) apply(writes []wire.Write) {
	if o.index == nil {
		o.index = map[solana.PublicKey]int{}
	}
	for _, write := range writes {
		if i, ok := o.index[write.Address]; ok {
			o.writes[i] = write
		} else if !write.Account.Equal(o.base(write.Address)) {
			o.index[write.Address] = len(o.writes)
			o.writes = append(o.writes, write)
		}
	}
}

// record applies a transaction's writes and returns its receipt.
func (o *overlay) record(tx *wire.Transaction, outcome wire.Outcome, writes []wire.Write) *wire.Receipt {
	pre := wire.BalancesOf(tx.Keys, o.read)
	o.apply(writes)
	return &wire.Receipt{Tx: tx, Outcome: outcome, Pre: pre, Post: wire.BalancesOf(tx.Keys, o.read)}
}
