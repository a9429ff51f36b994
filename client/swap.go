package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// Quote says what the swap action would give now for the same arguments. The sandbox need not hold the input.
func (s *Sandbox) Quote(ctx context.Context, swap sandbox.Args) (*sandbox.Quote, error) {
	return call[sandbox.Quote](ctx, s.t, request{method: http.MethodPost, path: s.path + "/quotes", body: swap})
}

// Token reads a mint's name, authorities and extensions, and the markets in which it trades.
func (s *Sandbox) Token(ctx context.Context, mint string) (*sandbox.Token, error) {
	return call[sandbox.Token](ctx, s.t, get(s.path+"/tokens"+segment(mint), nil))
}
