package reads

import (
	"context"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/sandbox"
)

// Token describes any mint, with the markets in which it trades.
func (r *Reader) Token(ctx context.Context, scope Scope, address string) (*sandbox.Token, error) {
	mint, err := parseAddress("The mint", address)
	if err != nil {
		return nil, err
	}
	metaplex, _, err := solana.FindTokenMetadataAddress(mint)
	if err != nil {
		return nil, err
	}
	accounts, _, err := r.chain.Accounts(ctx, 0, mint, metaplex)
	if err != nil {
		return nil, fmt.Errorf("read mint %s: %w", mint, err)
	}
	token, isMint := chain.DescribeToken(accounts[0], accounts[1], time.Now())
	if !isMint {
		return nil, sandbox.Refuse(sandbox.CodeNotFound, "%s is not a token mint on this chain.", mint).
			WithHint("Give the mint's address, not a token account's or a wallet's.")
	}
	if token.Venues, err = r.builder.Markets(ctx, mint, scope.Rules); err != nil {
		return nil, err
	}
	return &token, nil
}
