package absence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/chain/rpc"
)

const (
	rememberedChanges = 50_000
	rememberedWallets = 10_000
)

var (
	errStillValid   = errors.New("the node's finalized chain has not passed the transaction's last valid block")
	errListsNothing = errors.New("the node lists no transactions for any address")
)

// Prover gathers the evidence from nodes. It remembers what it has read, so a wallet that is showered with dust is
// worked through over several calls if one runs out of time. It is safe for concurrent use.
type Prover struct {
	changes *lru.Cache[changeKey, change]
	// ends keeps the end of an unfinished proof in place, so that new dust adds nothing to it.
	ends *lru.Cache[solana.PublicKey, end]
}

// end is a finalized balance, and how far the finalized chain had come before it was read.
type end struct {
	Balance
	reached rpc.Epoch
}

// fits reports whether the changes explain the balance. A transaction after the slot that was reached shows a balance
// that serves as well, which matters for a busy wallet at a node that misreports the slot of its answers.
func (e end) fits(changes []change, explains func([]change, Balance) bool) bool {
	newest, _ := lastSlotUpTo(changes, e.Slot)
	return explains(changes, e.Balance) || newest > e.reached.Slot && slices.ContainsFunc(changes, func(c change) bool {
		return c.slot == newest && explains(changes, Balance{newest, c.after})
	})
}

// NewProver makes a prover that remembers nothing yet.
func NewProver() *Prover {
	// These fail only for a size below one.
	changes, _ := lru.New[changeKey, change](rememberedChanges)
	ends, _ := lru.New[solana.PublicKey, end](rememberedWallets)
	return &Prover{changes: changes, ends: ends}
}

// Prove gives nil for each of a wallet's transactions that is proven never to land, and otherwise why it is not.
// The node must have reported finalized already. It also gives the balance that it read, if it read one, which belongs
// under Seen in any later try.
func (p *Prover) Prove(ctx context.Context, node *rpc.Client, finalized rpc.Epoch, wallet solana.PublicKey, signed []Signed) (verdicts []error, read Balance) {
	verdicts = make([]error, len(signed))
	trail, err := p.readTrail(ctx, node, finalized, wallet, signed)
	for i, s := range signed {
		if verdicts[i] = err; err == nil {
			verdicts[i] = p.prove(ctx, node, trail, s)
		}
	}
	if !slices.ContainsFunc(verdicts, func(err error) bool { return err != nil && !errors.Is(err, ErrUnexplained) }) {
		p.ends.Remove(wallet)
	}
	return verdicts, trail.end.Balance
}

// trail is a wallet's history, newest first, from before the oldest signing to the end.
type trail struct {
	wallet  solana.PublicKey
	entries []rpc.SignatureInfo
	end     end
}

func (p *Prover) prove(ctx context.Context, node *rpc.Client, t trail, s Signed) error {
	if slices.ContainsFunc(t.entries, func(entry rpc.SignatureInfo) bool { return entry.Signature == s.Signature }) {
		return ErrListed
	}
	if t.end.reached.BlockHeight <= s.LastValidHeight {
		return errStillValid
	}
	// An older transaction may be beyond the node's history, so it is fetched only if the known start fails.
	if s.Start.Slot > 0 {
		changes, err := p.changesOf(ctx, node, t.wallet, t.between(s.Start.Slot+1, t.end.Slot))
		if err != nil || t.end.fits(changes, s.explainsFromStart) {
			return err
		}
	}
	changes, err := p.changesOf(ctx, node, t.wallet, t.between(t.lastSlotUpTo(s.SigningSlot), t.end.Slot))
	if err == nil && !t.end.fits(changes, s.explains) {
		return ErrUnexplained
	}
	return err
}

func (t trail) between(first, last uint64) []rpc.SignatureInfo {
	return slices.DeleteFunc(slices.Clone(t.entries), func(entry rpc.SignatureInfo) bool { return entry.Slot < first || entry.Slot > last })
}

// lastSlotUpTo gives zero if no entry is that old.
func (t trail) lastSlotUpTo(limit uint64) uint64 {
	if i := slices.IndexFunc(t.entries, func(entry rpc.SignatureInfo) bool { return entry.Slot <= limit }); i >= 0 {
		return t.entries[i].Slot
	}
	return 0
}

// readTrail reads the balance first, so that the history covers it.
func (p *Prover) readTrail(ctx context.Context, node *rpc.Client, finalized rpc.Epoch, wallet solana.PublicKey, signed []Signed) (t trail, err error) {
	newest := slices.MaxFunc(signed, func(a, b Signed) int { return cmp.Compare(a.LastValidHeight, b.LastValidHeight) })
	oldest := slices.MinFunc(signed, func(a, b Signed) int { return cmp.Compare(a.SigningSlot, b.SigningSlot) })
	t.wallet = wallet
	if t.end, _ = p.ends.Get(wallet); t.end.reached.BlockHeight <= newest.LastValidHeight {
		balances, err := FinalizedBalances(ctx, node, finalized.Slot, wallet)
		if err != nil {
			return t, err
		}
		t.end = end{balances[0], finalized}
		p.ends.Add(wallet, t.end)
	}
	for cursor := (solana.Signature{}); ; {
		page, err := node.Signatures(ctx, wallet, cursor, solana.Signature{}, rpc.MaxSignatures)
		if err != nil {
			return t, fmt.Errorf("list the wallet's transactions: %w", err)
		}
		t.entries = append(t.entries, page...)
		if len(page) < rpc.MaxSignatures || page[len(page)-1].Slot <= oldest.SigningSlot {
			break
		}
		cursor = page[len(page)-1].Signature
	}
	if len(t.entries) == 0 {
		return t, checkListing(ctx, node)
	}
	return t, nil
}

// checkListing tells a node that has pruned a quiet wallet's past from one whose lists are all empty.
func checkListing(ctx context.Context, node *rpc.Client) error {
	page, err := node.Signatures(ctx, solana.SystemProgramID, solana.Signature{}, solana.Signature{}, 1)
	switch {
	case errors.Is(err, rpc.ErrRejected):
		// A provider that refuses so busy an address is at least not failing silently.
		return nil
	case err == nil && len(page) == 0:
		return errListsNothing
	}
	return err
}

// FinalizedBalances reads wallets' balances on the finalized chain, at a slot no older than minSlot.
func FinalizedBalances(ctx context.Context, node *rpc.Client, minSlot uint64, wallets ...solana.PublicKey) ([]Balance, error) {
	accounts, slot, err := node.AtFinalized().Accounts(ctx, minSlot, wallets...)
	if err != nil {
		return nil, fmt.Errorf("read finalized balances: %w", err)
	}
	balances := make([]Balance, len(wallets))
	for i, account := range accounts {
		if balances[i].Slot = slot; account != nil {
			balances[i].Lamports = account.Lamports
		}
	}
	return balances, nil
}
