package backfill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/indexer/landing"
)

// transaction is one transaction of a sandbox. trace is nil if load could not get it, and load has then listed it in the tally.
type transaction struct {
	sandboxID uuid.UUID
	signature string
	raw       json.RawMessage
	trace     *chain.Trace
	// missing means that the node answered, and does not have it.
	missing bool
}

// load fetches the transactions that have no bytes yet, and parses all. It fails only when the node answers for none.
func (b *Backfill) load(ctx context.Context, t *tally, transactions []transaction) error {
	var (
		signatures []solana.Signature
		wanted     []*transaction
	)
	for i := range transactions {
		tx := &transactions[i]
		if tx.raw != nil {
			continue
		}
		signature, err := solana.SignatureFromBase58(tx.signature)
		if err != nil {
			t.failed(tx.sandboxID, "", fmt.Errorf("%.100q is not a signature", tx.signature))
			continue
		}
		signatures, wanted = append(signatures, signature), append(wanted, tx)
	}
	if len(wanted) > 0 {
		raws, errs := b.Node.Transactions(ctx, signatures)
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(errs) > 1 && !slices.ContainsFunc(errs, func(err error) bool { return err == nil || errors.Is(err, rpc.ErrMalformed) }) {
			return fmt.Errorf("fetch transactions: %w", errs[0])
		}
		for i, tx := range wanted {
			if tx.raw, tx.missing = raws[i], raws[i] == nil && errs[i] == nil; tx.missing {
				t.missing(tx.sandboxID, tx.signature)
			} else if errs[i] != nil {
				t.failed(tx.sandboxID, tx.signature, errs[i])
			}
		}
	}
	for i := range transactions {
		if tx := &transactions[i]; tx.raw != nil {
			var err error
			if tx.trace, err = landing.Parse(tx.raw, tx.signature); err != nil {
				t.failed(tx.sandboxID, tx.signature, err)
			}
		}
	}
	return nil
}
