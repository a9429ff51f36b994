package client

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"paddock/sandbox"
)

// Rules reads what the rules allow and how to ask for it. Detail is empty, sandbox.DetailFull, or the name of a program
// or "program.instruction" whose accounts are wanted in full.
func (s *Sandbox) Rules(ctx context.Context, detail string) (*sandbox.RulesGuide, error) {
	return call[sandbox.RulesGuide](ctx, s.t, get(s.path+"/rules", params("detail", detail)))
}

// Reads lists the programs and addresses that can be read through the sandbox.
func (s *Sandbox) Reads(ctx context.Context) (*sandbox.ReadScope, error) {
	return call[sandbox.ReadScope](ctx, s.t, get(s.path+"/reads", nil))
}

// Derive works out a program-derived address or a token account's.
func (s *Sandbox) Derive(ctx context.Context, what sandbox.DeriveRequest) (*sandbox.Derived, error) {
	return call[sandbox.Derived](ctx, s.t, request{method: http.MethodPost, path: s.path + "/derive", body: what})
}

// Account reads and decodes one account.
func (s *Sandbox) Account(ctx context.Context, address string) (*sandbox.AccountView, error) {
	return call[sandbox.AccountView](ctx, s.t, get(s.path+"/accounts"+segment(address), nil))
}

// FindAccounts reads a page of a program's accounts of one type.
func (s *Sandbox) FindAccounts(ctx context.Context, query sandbox.AccountQuery) (*sandbox.Page[sandbox.AccountView], error) {
	values := params("program", query.Program, "type", query.Type, "limit", number(query.Limit), "cursor", query.Cursor)
	for _, field := range slices.Sorted(maps.Keys(query.Where)) {
		values.Add("where", field+"="+query.Where[field])
	}
	return call[sandbox.Page[sandbox.AccountView]](ctx, s.t, get(s.path+"/accounts", values))
}

// StreamAccount gives an account as it is now, and again each time it changes.
func (s *Sandbox) StreamAccount(ctx context.Context, address string) (*Stream[sandbox.AccountView], error) {
	return openStream(ctx, s.t, get(s.path+"/accounts"+segment(address)+"/stream", nil), func(event string, data []byte) (*sandbox.AccountView, error) {
		if event != "account" {
			return nil, nil // Later servers may send more kinds.
		}
		var view sandbox.AccountView
		return &view, decode(data, &view)
	})
}
