package absence

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
)

// fetchedAtOnce bounds what is lost when a proof runs out of time.
const fetchedAtOnce = 200

// changeKey has the slot because a transaction can land again after its fork is dropped.
type changeKey struct {
	wallet    solana.PublicKey
	signature solana.Signature
	slot      uint64
}

// Remember notes what a landed transaction did to its fee payer, which saves fetching it for a proof.
func (p *Prover) Remember(landed *chain.Trace) {
	payer := landed.Keys[0]
	p.changes.Add(changeKey{payer.Address, landed.Signature, landed.Slot}, change{landed.Slot, payer.Before, payer.After})
}

// changesOf gives what each listed transaction did to the wallet.
func (p *Prover) changesOf(ctx context.Context, node *rpc.Client, wallet solana.PublicKey, entries []rpc.SignatureInfo) ([]change, error) {
	var (
		changes []change
		unknown []changeKey
	)
	for _, entry := range entries {
		key := changeKey{wallet, entry.Signature, entry.Slot}
		if known, found := p.changes.Get(key); found {
			changes = append(changes, known)
		} else {
			unknown = append(unknown, key)
		}
	}
	for keys := range slices.Chunk(unknown, fetchedAtOnce) {
		fetched, err := p.fetch(ctx, node, keys)
		if err != nil {
			return nil, err
		}
		changes = append(changes, fetched...)
	}
	return changes, nil
}

// fetch remembers each transaction that it gets, even if it fails for another.
func (p *Prover) fetch(ctx context.Context, node *rpc.Client, keys []changeKey) (changes []change, failure error) {
	signatures := make([]solana.Signature, len(keys))
	for i, key := range keys {
		signatures[i] = key.signature
	}
	raws, errs := node.Transactions(ctx, signatures)
	for i, key := range keys {
		read, err := readChange(raws[i], key)
		if err = cmp.Or(errs[i], err); err != nil {
			failure = fmt.Errorf("read the wallet's transaction %s: %w", key.signature, err)
			continue
		}
		p.changes.Add(key, read)
		changes = append(changes, read)
	}
	return changes, failure
}

// readChange reads only keys and balances. Anyone can send the wallet a transaction, and one whose calls or logs
// cannot be made sense of must not stand in the way of a proof.
func readChange(raw json.RawMessage, key changeKey) (change, error) {
	if raw == nil {
		return change{}, errors.New("the node lists it and does not give it")
	}
	var landed struct {
		Transaction solana.Data
		Meta        struct {
			PreBalances, PostBalances []uint64
			LoadedAddresses           struct{ Writable, Readonly []solana.PublicKey }
		}
	}
	if err := json.Unmarshal(raw, &landed); err != nil {
		return change{}, err
	}
	tx, err := solana.TransactionFromBytes(landed.Transaction.Content)
	if err != nil {
		return change{}, err
	}
	meta := landed.Meta
	position := slices.Index(slices.Concat(tx.Message.AccountKeys, meta.LoadedAddresses.Writable, meta.LoadedAddresses.Readonly), key.wallet)
	if !slices.Contains(tx.Signatures, key.signature) || position < 0 || position >= min(len(meta.PreBalances), len(meta.PostBalances)) {
		return change{}, errors.New("the node gave another transaction, or no balance of the wallet")
	}
	return change{key.slot, meta.PreBalances[position], meta.PostBalances[position]}, nil
}
