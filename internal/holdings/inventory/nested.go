package inventory

import (
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/sync/errgroup"

	"paddock/internal/base/baseline"
	"paddock/internal/base/wrapped"
)

const (
	// searchesPerLook bounds the RPC calls that a wallet full of airdrops costs in one look.
	searchesPerLook    = 128
	concurrentSearches = 8
)

// findNested gives the accounts nested in the wallet's associated accounts, and marks the parents among items.
func (t *Taker) findNested(ctx context.Context, items []Item, postponed func(solana.PublicKey) bool) ([]Item, error) {
	if t.childless == nil {
		t.childless = map[solana.PublicKey]bool{}
	}
	var first, last []*Item
	// Every trade through a pool closes the wrapped SOL account, so it is searched even when it is not open.
	for _, own := range wrapped.Accounts(t.Wallet) {
		if indexOf(items, own.Address) < 0 && !t.childless[own.Address] {
			closed := &Item{}
			closed.Address, closed.Mint, closed.Program = own.Address, own.Mint, own.Program
			first = append(first, closed)
		}
	}
	for i := range items {
		item := &items[i]
		switch item.Unsearched = item.Kind == Own && item.isAssociated() && !t.childless[item.Address]; {
		case !item.Unsearched:
		case item.Frozen || postponed(item.Address):
			last = append(last, item)
		default:
			first = append(first, item)
		}
	}
	parents := slices.Concat(first, last)
	parents = parents[:min(len(parents), searchesPerLook)]
	children := make([][]Item, len(parents))
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(concurrentSearches)
	for i, parent := range parents {
		group.Go(func() (err error) {
			// The Associated Token program recovers only an account of its parent's own token program.
			children[i], err = t.tokenAccountsOf(searching, parent.Address, Nested, parent.Program)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, parent := range parents {
		parent.Unsearched, parent.Holds, t.childless[parent.Address] = false, addressesOf(children[i]), len(children[i]) == 0
		for j := range children[i] {
			children[i][j].ParentMint = parent.Mint
		}
	}
	orphans, err := t.findOrphans(ctx, items)
	return append(slices.Concat(children...), orphans...), err
}

// findOrphans looks under the closed accounts of bought mints. There can be thousands, so it reads only the
// likely nested account of each, that of the same mint, which costs a hundredth of a search.
func (t *Taker) findOrphans(ctx context.Context, items []Item) (orphans []Item, err error) {
	var candidates []solana.PublicKey
	for _, mint := range t.Bought {
		for _, program := range []solana.PublicKey{baseline.Token, baseline.Token2022} {
			if parent := associated(t.Wallet, mint, program); !baseline.IsWrappedSOL(mint) && indexOf(items, parent) < 0 {
				candidates = append(candidates, associated(parent, mint, program))
			}
		}
	}
	accounts, _, err := t.Node.Accounts(ctx, t.minSlot, candidates...)
	for _, account := range accounts {
		if item, ok := t.tokenItem(account, Nested); ok {
			item.ParentMint = item.Mint
			orphans = append(orphans, item)
		}
	}
	return orphans, err
}
