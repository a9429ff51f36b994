package reads

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/sandbox"
)

const (
	// maxSearches bounds the searches under way, since a node answers each with all its matches at once.
	maxSearches = 4
	// maxFields leaves room, among the four filters that a node takes, for the type's.
	maxFields = 3
	// maxPageBytes ends a page of large accounts early.
	maxPageBytes = 256 << 10
)

// Find gives a page of a program's accounts of one type, in order of address.
func (r *Reader) Find(ctx context.Context, scope Scope, query sandbox.AccountQuery) (*sandbox.Page[sandbox.AccountView], error) {
	program, err := r.program(scope, query.Program)
	if err != nil {
		return nil, err
	}
	if query.Limit < 0 || query.Limit > sandbox.MaxAccountsPerPage || len(query.Where) > maxFields {
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "A search matches at most %d fields and gives 1 to %d accounts a page.", maxFields, sandbox.MaxAccountsPerPage).
			WithHint("Lower the limit, or leave a field out.")
	}
	filters, err := program.Filters(query.Type, query.Where)
	if err != nil {
		return nil, err
	}
	var after solana.PublicKey
	if query.Cursor != "" {
		if after, err = parseAddress("The cursor", query.Cursor); err != nil {
			return nil, err
		}
	}
	accounts, slot, err := r.search(ctx, program, filters)
	if err != nil {
		return nil, err
	}
	accounts = slices.DeleteFunc(accounts, func(a *chain.Account) bool { return bytes.Compare(a.Address[:], after[:]) <= 0 })
	slices.SortFunc(accounts, func(a, b *chain.Account) int { return bytes.Compare(a.Address[:], b.Address[:]) })
	return r.page(accounts, slot, cmp.Or(query.Limit, sandbox.DefaultAccountsPerPage)), nil
}

func (r *Reader) search(ctx context.Context, program *chain.Program, filters []chain.Filter) ([]*chain.Account, uint64, error) {
	if err := r.searches.Acquire(ctx, 1); err != nil {
		return nil, 0, fmt.Errorf("wait to search the accounts of %s: %w", program.Name, err)
	}
	defer r.searches.Release(1)
	accounts, slot, err := r.chain.ProgramAccounts(ctx, 0, program.ID, filters...)
	// A reply past the client's size limit is malformed to it, and would be again on a retry.
	if errors.Is(err, rpc.ErrMalformed) || errors.Is(err, rpc.ErrRejected) || errors.Is(err, rpc.ErrUnsupported) {
		return nil, 0, sandbox.Refuse(sandbox.CodeRequestInvalid, "The node does not answer this search: %v.", err).
			WithHint("Match a field that few accounts share, or derive the address and read it.")
	}
	if err != nil {
		return nil, 0, fmt.Errorf("search the accounts of %s: %w", program.Name, err)
	}
	return accounts, slot, nil
}

func (r *Reader) page(accounts []*chain.Account, slot uint64, limit int) *sandbox.Page[sandbox.AccountView] {
	page, size := &sandbox.Page[sandbox.AccountView]{Items: []sandbox.AccountView{}}, 0
	for i, account := range accounts {
		if size += len(account.Data); i == limit || i > 0 && size > maxPageBytes {
			page.NextCursor = page.Items[i-1].Address
			break
		}
		view := r.registry.View(account)
		view.AsOfSlot = slot
		page.Items = append(page.Items, view)
	}
	return page
}
