package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// keptByPrograms gives the accounts that policies say the wallet can reclaim, and the earnings that those accounts own.
func (t *Taker) keptByPrograms(ctx context.Context) (items []Item, err error) {
	addresses, programs, err := t.reclaimable(ctx)
	if err != nil {
		return nil, err
	}
	accounts, _, err := t.Node.Accounts(ctx, t.minSlot, addresses...)
	if err != nil {
		return nil, err
	}
	for i, account := range accounts {
		if account == nil || len(account.Data) == 0 {
			continue
		}
		kept, err := t.keptIn(ctx, account)
		if err != nil {
			return nil, err
		}
		trusted, err := t.Trusts(ctx, programs[i].ID)
		if err != nil {
			return nil, err
		}
		for _, item := range kept {
			if !trusted {
				item.Obstacle = fmt.Sprintf("%s keeps this, and the sandbox has neither called nor enabled that program. To sign a call of it all the same, run: %s",
					programs[i].Name, item.Command())
			}
			if indexOf(items, item.Address) < 0 {
				items = append(items, item)
			}
		}
	}
	return items, nil
}

// reclaimable gives the reclaimed accounts that follow from the wallet alone, and the program of each.
func (t *Taker) reclaimable(ctx context.Context) (addresses []solana.PublicKey, programs []*chain.Program, err error) {
	if t.builder == nil {
		t.builder = chain.NewBuilder(t.Registry, t.Node)
	}
	for _, program := range t.Registry.Programs() {
		if program.Policy() == nil {
			continue
		}
		for _, instruction := range program.Policy().Instructions {
			if instruction.Reclaims == nil {
				continue
			}
			address, err := t.builder.Address(ctx, t.Wallet, program, sandbox.DeriveRequest{Instruction: instruction.Name, Account: instruction.Reclaims.Name})
			switch _, needsMore := errors.AsType[*sandbox.Refusal](err); {
			case needsMore:
			case err != nil:
				return nil, nil, err
			case !slices.Contains(addresses, address):
				addresses, programs = append(addresses, address), append(programs, program)
			}
		}
	}
	return addresses, programs, nil
}

// keptIn gives the items of one reclaimed account. An empty token account is none, since no call closes it.
func (t *Taker) keptIn(ctx context.Context, account *chain.Account) ([]Item, error) {
	isEmpty := func(item Item) bool { return item.Amount == 0 }
	if item, isToken := t.tokenItem(account, Earnings); isToken {
		return slices.DeleteFunc([]Item{item}, isEmpty), nil
	}
	earnings, err := t.tokenAccountsOf(ctx, account.Address, Earnings, baseline.Token, baseline.Token2022)
	earnings = slices.DeleteFunc(earnings, isEmpty)
	rent := Item{Kind: Rent, Lamports: account.Lamports, Holds: addressesOf(earnings)}
	rent.Address = account.Address
	return append(earnings, rent), err
}
