package api

import (
	"context"
	"reflect"

	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// marketRoutes tell a sandbox's agent, or its owner, about prices and tokens.
func (s *Server) marketRoutes(on func(method, rest, id, summary string) route) {
	quote := on("POST", "/quotes", "quote", "Price a swap on the best venue that the rules enable")
	quote.rawBody, quote.onlyReads = reflect.TypeFor[swapArgs](), true
	handle(s, quote, s.quote)
	handle(s, on("GET", "/tokens/{mint}", "get-token", "Read a token's name, authorities, extensions and venues"), s.readToken)
}

func (s *Server) quote(ctx context.Context, req *request, _ *none) (*sandbox.Quote, error) {
	var args sandbox.Args
	if err := strictjson.Decode(req.body, &args); err != nil {
		return nil, invalid("The request cannot be read: %v.", err).WithHint(`Send a swap's args, such as {"from":"SOL","to":"<mint>","amount":"100000000"}`)
	}
	if err := s.limitChainReads(ctx, req); err != nil {
		return nil, err
	}
	return s.previewer.Quote(ctx, req.Principal, req.Sandbox.ID, args)
}

type mintInput struct {
	Mint string `path:"mint"`
}

func (s *Server) readToken(ctx context.Context, req *request, in *mintInput) (*sandbox.Token, error) {
	scope, err := s.chainScope(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.reads.Token(ctx, scope, in.Mint)
}
