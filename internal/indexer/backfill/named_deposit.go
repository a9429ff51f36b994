package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/base/database"
	"paddock/internal/indexer/landing"
	"paddock/store"
)

// ErrUnknownTransaction means that the node has not confirmed a transaction, or not yet.
var ErrUnknownTransaction = errors.New("the node does not know the transaction")

// RecordDeposit records a confirmed transaction for each of the sandboxes that it names and that did not sign it, unless it
// has a record already. It gives those sandboxes, and the new records. The indexer follows each until it is finalized.
func (b *Backfill) RecordDeposit(ctx context.Context, boxes []store.Sandbox, signature solana.Signature) (paid []store.Sandbox, added []store.External, err error) {
	tx := transaction{signature: signature.String()}
	if tx.raw, err = b.Node.Transaction(ctx, signature); err != nil {
		return nil, nil, fmt.Errorf("read the deposit: %w", err)
	}
	if tx.raw == nil {
		return nil, nil, ErrUnknownTransaction
	}
	if tx.trace, err = landing.Parse(tx.raw, tx.signature); err != nil {
		return nil, nil, fmt.Errorf("read the deposit: %w", err)
	}
	var records []store.External
	for _, box := range boxes {
		wallet, err := solana.PublicKeyFromBase58(box.Wallet)
		if err != nil || !mayPay(tx.trace, wallet) {
			continue
		}
		paid, tx.sandboxID = append(paid, box), box.ID
		recorded, err := b.Store.RecordedActions(ctx, box.ID, []string{tx.signature})
		if err == nil && len(recorded) == 0 {
			read := b.reader().Decode(landing.Transaction{ActionID: uuid.Must(uuid.NewV7()), SandboxID: box.ID, Trace: tx.trace, Raw: tx.raw}, wallet)
			records, err = append(records, externalOf(box.Owner, &tx, read)), b.prepareDeposit(ctx, read.ID, wallet, tx)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	ids, err := b.Store.AddExternal(ctx, records)
	return paid, slices.DeleteFunc(records, func(record store.External) bool { return !slices.Contains(ids, record.ID) }), err
}

func mayPay(trace *chain.Trace, wallet solana.PublicKey) bool {
	if at := slices.IndexFunc(trace.Keys, func(key chain.Key) bool { return key.Address == wallet }); at >= 0 {
		return !trace.Keys[at].Signer
	}
	return slices.ContainsFunc(trace.TokensAfter, func(balance chain.TokenBalance) bool { return balance.Owner == wallet })
}

// prepareDeposit comes before the record, which would otherwise show as finalized.
func (b *Backfill) prepareDeposit(ctx context.Context, id uuid.UUID, wallet solana.PublicKey, tx transaction) error {
	_, err := database.Of(b.Store).Exec(ctx, `INSERT INTO unfinalized_deposits VALUES ($1, $2, $3, $4)`, id, tx.sandboxID, tx.signature, tx.trace.Slot)
	if err != nil {
		return fmt.Errorf("note the deposit: %w", err)
	}
	return b.chartDeposits(ctx, tx.sandboxID, wallet, []transaction{tx})
}
