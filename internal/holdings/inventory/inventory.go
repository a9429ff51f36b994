// Package inventory finds every account that only a wallet's signature can empty: its token accounts, lamports at its
// unopened wrapped SOL addresses, nested associated accounts, and the rent and earnings that programs keep for it.
// It says of each whether a sweep should take it. Unlike holdings, it reads the chain afresh and stores nothing.
package inventory

import (
	"cmp"
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/internal/base/wrapped"
)

// Kind says where an item's value sits.
type Kind int

// The kinds of item.
const (
	// Own is a token account of the wallet, or lamports at the unopened address of its wrapped SOL account.
	Own Kind = iota
	// Nested is the associated account of one of the wallet's associated accounts.
	Nested
	// Earnings is a token account that a program keeps for the wallet.
	Earnings
	// Rent is any other account that a program keeps for the wallet.
	Rent
)

// Item is one account that an owner's withdrawal can name.
type Item struct {
	chain.TokenAccount
	Kind     Kind
	Lamports uint64
	// Hidden marks wrapped SOL that the account's token balance does not show, though Amount counts it.
	Hidden bool
	// ParentMint is the mint of the account in which a nested one sits.
	ParentMint solana.PublicKey
	// Closable is false where closing is a stranger's right, or cannot succeed.
	Closable bool
	// Obstacle says why a sweep leaves the item, if it does.
	Obstacle string
	// Holds lists the items that this account owns. They go first, since they are hard to find once it is closed.
	Holds []solana.PublicKey
	// Unsearched is true until the account has been searched for items that it owns.
	Unsearched bool
	// Advance is the rent that the wallet must put up to send the item to the owner.
	Advance uint64

	size int
}

// Inventory is what one look found.
type Inventory struct {
	// Lamports is the wallet's balance.
	Lamports uint64
	Items    []Item
}

// Taker takes inventories of one wallet, and remembers what need not be read twice. It is not safe for concurrent use.
type Taker struct {
	Node          *rpc.Client
	Registry      *chain.Registry
	Wallet, Owner solana.PublicKey
	// Bought lists the mints that the sandbox has bought.
	Bought []solana.PublicKey
	// Trusts reports whether a program may be handed the wallet's signature without the owner's asking for it.
	Trusts func(ctx context.Context, program solana.PublicKey) (bool, error)

	minSlot uint64
	builder *chain.Builder
	rents   map[int]uint64
	// childless holds the accounts in which a search found nothing nested.
	childless map[solana.PublicKey]bool
}

// Take looks at the chain no earlier than minSlot. It searches a bounded number of accounts for nested ones, and
// leaves those for which postponed is true until last.
func (t *Taker) Take(ctx context.Context, minSlot uint64, postponed func(solana.PublicKey) bool) (*Inventory, error) {
	t.minSlot = minSlot
	items, err := t.tokenAccountsOf(ctx, t.Wallet, Own, baseline.Token, baseline.Token2022)
	if err != nil {
		return nil, err
	}
	lamports, bare, err := t.readWallet(ctx)
	if err != nil {
		return nil, err
	}
	// An address may have been opened or closed between the two reads.
	bare = slices.DeleteFunc(bare, func(item Item) bool { return indexOf(items, item.Address) >= 0 })
	kept, err := t.keptByPrograms(ctx)
	if err != nil {
		return nil, err
	}
	items = slices.Concat(items, bare, kept)
	// Empty accounts go first: their rent can pay for the accounts that the owner needs to receive the rest.
	slices.SortFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(min(a.Amount, 1), min(b.Amount, 1)), slices.Compare(a.Address[:], b.Address[:]))
	})
	nested, err := t.findNested(ctx, items, postponed)
	if err != nil {
		return nil, err
	}
	items = append(items, nested...)
	return &Inventory{Lamports: lamports, Items: items}, t.weigh(ctx, items)
}

// readWallet gives the wallet's lamports, and those at its unopened wrapped SOL addresses.
func (t *Taker) readWallet(ctx context.Context) (lamports uint64, bare []Item, err error) {
	own := wrapped.Accounts(t.Wallet)
	accounts, _, err := t.Node.Accounts(ctx, t.minSlot, own[0].Address, own[1].Address, t.Wallet)
	if err != nil {
		return 0, nil, err
	}
	for i, account := range accounts[:len(own)] {
		if account != nil && len(account.Data) == 0 {
			bare = append(bare, Item{Lamports: account.Lamports, Hidden: true, Closable: true, TokenAccount: chain.TokenAccount{
				Address: account.Address, Program: own[i].Program, Mint: own[i].Mint, Owner: t.Wallet, Amount: account.Lamports, Native: true,
			}})
		}
	}
	if wallet := accounts[len(own)]; wallet != nil {
		lamports = wallet.Lamports
	}
	return lamports, bare, nil
}

// tokenAccountsOf gives a holder's token accounts. Of any holder but the wallet, only associated accounts can be emptied.
func (t *Taker) tokenAccountsOf(ctx context.Context, holder solana.PublicKey, kind Kind, programs ...solana.PublicKey) (items []Item, err error) {
	for _, program := range programs {
		accounts, _, err := t.Node.TokenAccounts(ctx, t.minSlot, holder, program)
		if err != nil {
			return nil, err
		}
		for _, account := range accounts {
			if item, ok := t.tokenItem(account, kind); ok && (kind == Own || item.isAssociated()) {
				items = append(items, item)
			}
		}
	}
	return items, nil
}

func (t *Taker) tokenItem(account *chain.Account, kind Kind) (Item, bool) {
	token, ok := chain.ParseTokenAccount(account)
	if !ok {
		return Item{}, false
	}
	item := Item{TokenAccount: token, Kind: kind, Lamports: account.Lamports, size: len(account.Data)}
	item.Closable = kind != Earnings && (token.CloseAuthority == nil || *token.CloseAuthority == t.Wallet)
	if token.Native && kind == Own {
		item.Amount = max(token.Amount, wrapped.Balance(account.Lamports, account.Data))
		item.Hidden = item.Amount > token.Amount && item.isAssociated()
	}
	return item, true
}

func (i *Item) isAssociated() bool { return associated(i.Owner, i.Mint, i.Program) == i.Address }

func associated(holder, mint, program solana.PublicKey) solana.PublicKey {
	address, _ := policy.Derive(baseline.AssociatedToken, holder[:], program[:], mint[:]) // Three keys are valid seeds.
	return address
}

func indexOf(items []Item, address solana.PublicKey) int {
	return slices.IndexFunc(items, func(item Item) bool { return item.Address == address })
}

func addressesOf(items []Item) (addresses []solana.PublicKey) {
	for _, item := range items {
		addresses = append(addresses, item.Address)
	}
	return addresses
}
