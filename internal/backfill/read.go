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
	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

// transaction is one transaction of a sandbox. trace is nil if it could not be had, which the tally has been told.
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
			if err := tx.parse(); err != nil {
				t.failed(tx.sandboxID, tx.signature, err)
			}
		}
	}
	return nil
}

func (tx *transaction) parse() error {
	trace, err := chain.ParseTransaction(tx.raw)
	if err != nil {
		return err
	}
	if trace.Signature.String() != tx.signature {
		return errors.New("the node gave another transaction")
	}
	tx.trace = trace
	return nil
}

// landing describes a loaded transaction as a wallet's.
func (b *Backfill) landing(id uuid.UUID, tx *transaction, wallet solana.PublicKey) store.Landing {
	return store.Landing{
		ID: id, SandboxID: tx.sandboxID, Slot: tx.trace.Slot, Error: b.Registry.ErrorText(tx.trace),
		Reading: &store.Reading{Effects: b.Registry.Describe(tx.trace, wallet), Raw: tx.raw},
	}
}

// accountant gives a guard that only measures spend. It has every program enabled, because the rules that an old
// action was signed under may be gone.
func (b *Backfill) accountant(walletAddress, ownerAddress string) (*guard.Guard, error) {
	wallet, walletErr := solana.PublicKeyFromBase58(walletAddress)
	owner, ownerErr := solana.PublicKeyFromBase58(ownerAddress)
	if err := errors.Join(walletErr, ownerErr); err != nil {
		return nil, fmt.Errorf("the sandbox's wallet or owner: %w", err)
	}
	rules := &sandbox.Rules{Version: sandbox.RulesVersion}
	for _, program := range b.Registry.Programs() {
		if policy := program.Policy(); policy != nil && len(policy.Instructions) > 0 {
			rules.Programs = append(rules.Programs, sandbox.ProgramRule{ProgramID: program.ID.String(), Enabled: true})
		}
	}
	return guard.New(rules, b.Registry, wallet, owner)
}
