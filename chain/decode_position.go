package chain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/sandbox"
)

// Positions finds the accounts, of the types that the program's policy names, whose owner field is the wallet.
// If the reader cannot search, a built-in protocol still gives those at its usual addresses, and no error.
func (p *Program) Positions(ctx context.Context, reader AccountReader, minSlot uint64, wallet solana.PublicKey) ([]sandbox.Position, error) {
	if p.policy == nil || len(p.policy.Positions) == 0 {
		return nil, nil
	}
	var positions []sandbox.Position
	for _, kind := range p.policy.Positions {
		layout, filters, ok := p.positionFilters(kind.Account, kind.OwnerField, wallet)
		if !ok {
			return nil, fmt.Errorf("the IDL of %s has no %s with %s at a fixed place", p.Name, kind.Account, kind.OwnerField)
		}
		accounts, err := p.findPositions(ctx, reader, minSlot, wallet, filters)
		if err != nil {
			return nil, fmt.Errorf("find %s positions: %w", p.Name, err)
		}
		for _, account := range accounts {
			decoded, err := p.decodePosition(ctx, reader, minSlot, layout, account.Data)
			if err != nil {
				return nil, fmt.Errorf("read the %s position %s: %w", p.Name, account.Address, err)
			}
			positions = append(positions, sandbox.Position{
				Program: p.ID.String(), Account: account.Address.String(), Label: cmp.Or(kind.Label, p.Name+" "+layout.Name),
				Decoded: decoded, Raw: base64.StdEncoding.EncodeToString(account.Data),
			})
		}
	}
	return positions, nil
}

// findPositions takes only addresses from the search, since a provider's index can be behind or list closed accounts.
func (p *Program) findPositions(ctx context.Context, reader AccountReader, minSlot uint64, wallet solana.PublicKey, filters []Filter) ([]*Account, error) {
	var addresses []solana.PublicKey
	if usual := p.inner().Code().UsualPositions; usual != nil {
		addresses = usual(wallet)
	}
	listed, _, err := reader.ProgramAccounts(ctx, minSlot, p.ID, filters...)
	if err != nil && addresses == nil {
		return nil, err
	}
	for _, account := range listed {
		addresses = append(addresses, account.Address)
	}
	slices.SortFunc(addresses, func(a, b solana.PublicKey) int { return bytes.Compare(a[:], b[:]) })
	accounts, _, err := reader.Accounts(ctx, minSlot, slices.Compact(addresses)...)
	return slices.DeleteFunc(accounts, func(account *Account) bool {
		return account == nil || account.Owner != p.ID || slices.ContainsFunc(filters, func(f Filter) bool {
			return !bytes.HasPrefix(account.Data[min(f.Offset, uint64(len(account.Data))):], f.Bytes)
		})
	}), err
}

func (p *Program) positionFilters(accountType, ownerField string, wallet solana.PublicKey) (*idl.Layout, []Filter, bool) {
	layout, ok := p.idl.AccountType(accountType)
	if !ok {
		return nil, nil, false
	}
	offset, _, ok := layout.Offset(ownerField)
	return layout, []Filter{{Bytes: layout.Discriminator}, {Offset: uint64(offset), Bytes: wallet[:]}}, ok
}

// decodePosition gives what the program's venue makes of an account, or else its IDL fields.
func (p *Program) decodePosition(ctx context.Context, reader AccountReader, minSlot uint64, layout *idl.Layout, data []byte) (map[string]any, error) {
	if describe := p.inner().Code().DescribePosition; describe != nil {
		if described, err := describe(ctx, innerReader{reader}, minSlot, p.idl, data); described != nil || err != nil {
			return described, err
		}
	}
	return layout.Decode(data).Fields, nil
}
