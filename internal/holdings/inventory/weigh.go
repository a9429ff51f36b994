package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const (
	plainAccountSize = 165

	// The Token-2022 extensions of an account that bear on its size or on closing it.
	extensionConfidential    = 5
	extensionImmutableOwner  = 7
	extensionConfidentialFee = 17
)

// weigh works out what moving each item costs, and marks those that a sweep should leave.
func (t *Taker) weigh(ctx context.Context, items []Item) error {
	var moved []*Item
	var destinations []solana.PublicKey
	for i := range items {
		switch item := &items[i]; {
		case item.Obstacle != "" || item.Kind == Rent:
		case item.Frozen && (item.Amount > 0 || item.Kind != Own):
			item.Obstacle = "The mint's freeze authority has frozen this account."
		case item.Amount == 0 && !item.Closable:
			item.Obstacle = fmt.Sprintf("Only its close authority, %s, can close this account and take its rent.", item.CloseAuthority)
		case item.Amount > 0 || item.Kind == Nested:
			moved, destinations = append(moved, item), append(destinations, associated(t.Owner, item.Mint, item.Program))
		}
	}
	accounts, _, err := t.Node.Accounts(ctx, t.minSlot, destinations...)
	if err != nil {
		return err
	}
	for i, item := range moved {
		if err := t.weighMove(ctx, item, accounts[i] != nil && len(accounts[i].Data) > 0); err != nil {
			return err
		}
	}
	return nil
}

func (t *Taker) weighMove(ctx context.Context, item *Item, ownerHasAccount bool) error {
	rent, err := t.Rent(ctx, item.associatedSize())
	if err != nil {
		return err
	}
	switch {
	case item.Kind != Own:
		// It passes through an account of the wallet's own.
		item.Advance = rent
	case item.size == 0:
		item.Advance = rent - min(rent, item.Lamports)
	}
	if unwraps := item.Native && (item.Closable || item.Kind != Own); unwraps || ownerHasAccount || item.Amount == 0 {
		return nil
	}
	item.Advance += rent
	if item.returnedRent() < rent && !slices.Contains(t.Bought, item.Mint) {
		item.Obstacle = fmt.Sprintf("The sandbox did not buy this token, and an account for it in your wallet costs %s of rent, which closing this one would not return. To take it all the same, fund the sandbox and run: %s",
			wording.SOL(sandbox.Amount(rent)), item.Command())
	}
	return nil
}

// returnedRent is what the wallet is sure to get from closing the account. A confidential balance, which nobody here
// can read, blocks closing.
func (i *Item) returnedRent() uint64 {
	if !i.Closable || slices.Contains(i.Extensions, extensionConfidential) || slices.Contains(i.Extensions, extensionConfidentialFee) {
		return 0
	}
	return i.Lamports
}

// associatedSize is the size of an associated account for the same mint. Under Token-2022 each has an immutable owner.
func (i *Item) associatedSize() int {
	const kindSize, extensionHeaderSize = 1, 4
	size := cmp.Or(i.size, plainAccountSize)
	if i.Program != baseline.Token2022 || slices.Contains(i.Extensions, extensionImmutableOwner) {
		return size
	}
	return max(size, plainAccountSize+kindSize) + extensionHeaderSize
}

// Rent gives the least balance of an account of a size.
func (t *Taker) Rent(ctx context.Context, size int) (uint64, error) {
	if rent, known := t.rents[size]; known {
		return rent, nil
	}
	rent, err := t.Node.RentMinimum(ctx, uint64(size))
	if err != nil {
		return 0, err
	}
	if t.rents == nil {
		t.rents = map[int]uint64{}
	}
	t.rents[size] = rent
	return rent, nil
}

// Withdrawal gives the arguments that take all of the item and, where that is the wallet's right, its rent.
func (i *Item) Withdrawal() sandbox.Args {
	args := sandbox.Args{TokenAccount: i.Address.String(), Amount: &sandbox.Quantity{All: true}, Close: i.Closable}
	if i.Kind == Nested && i.ParentMint != i.Mint {
		args.Mint = i.ParentMint.String()
	}
	return args
}

// Command gives Withdrawal as an owner types it.
func (i *Item) Command() string {
	args := i.Withdrawal()
	command := "a4 owner withdraw --token-account " + args.TokenAccount + " --amount all"
	if args.Mint != "" {
		command += " --mint " + args.Mint
	}
	if args.Close {
		command += " --close"
	}
	return command
}

// Leftover describes the item as something that remains.
func (i *Item) Leftover(reason string) sandbox.Leftover {
	if i.Kind == Rent {
		return sandbox.Leftover{Kind: "rent", Account: i.Address.String(), Amount: new(sandbox.Amount(i.Lamports)), Reason: reason}
	}
	if i.Closable && !i.Native {
		reason = fmt.Sprintf("The account also holds %s of rent. %s", wording.SOL(sandbox.Amount(i.Lamports)), reason)
	}
	return sandbox.Leftover{Kind: "token", Account: i.Address.String(), Mint: i.Mint.String(), Amount: new(sandbox.Amount(i.Amount)), Reason: reason}
}
