package client

import (
	"context"

	"paddock/sandbox"
)

// Balances reads the wallet's balance over time, oldest first. Since is any text that sandbox.ParseSince reads.
func (s *Sandbox) Balances(ctx context.Context, since string) ([]sandbox.BalancePoint, error) {
	return items(call[sandbox.Page[sandbox.BalancePoint]](ctx, s.t, get(s.path+"/balances", params("since", since))))
}
