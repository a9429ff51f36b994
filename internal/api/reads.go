package api

import (
	"context"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/api/reads"
	"paddock/sandbox"
	"paddock/store"
)

// chainReadBurst lets an agent with a low rate of actions still look around before each.
const chainReadBurst = 20

// limitChainReads counts requests that each cost a call to the node, apart from the agent's actions.
func (s *Server) limitChainReads(ctx context.Context, req *request) error {
	if req.byOwner() {
		return nil
	}
	return s.chainReadLimit.allow(ctx, req.holder())
}

// scopeOf gives a sandbox without rules a scope of no program.
func (s *Server) scopeOf(ctx context.Context, box store.Sandbox) (scope reads.Scope, signed *sandbox.SignedRules, err error) {
	if scope.Rules, signed, err = s.rulesInForce(ctx, box); err != nil {
		return scope, nil, err
	}
	if scope.Rules == nil {
		scope.Rules = &sandbox.Rules{}
	}
	if scope.Wallet, err = walletOf(box); err != nil {
		return scope, nil, err
	}
	scope.Owner, err = solana.PublicKeyFromBase58(box.Owner)
	return scope, signed, err
}

// chainScope is scopeOf for a request that goes on to call the node.
func (s *Server) chainScope(ctx context.Context, req *request) (reads.Scope, error) {
	if err := s.limitChainReads(ctx, req); err != nil {
		return reads.Scope{}, err
	}
	scope, _, err := s.scopeOf(ctx, req.Sandbox)
	return scope, err
}

func (s *Server) readScope(ctx context.Context, req *request, _ *none) (sandbox.ReadScope, error) {
	scope, _, err := s.scopeOf(ctx, req.Sandbox)
	if err != nil {
		return sandbox.ReadScope{}, err
	}
	return s.reads.List(scope), nil
}

type accountInput struct {
	Address string `path:"address"`
}

func (s *Server) readAccount(ctx context.Context, req *request, in *accountInput) (*sandbox.AccountView, error) {
	scope, err := s.chainScope(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.reads.Account(ctx, scope, in.Address)
}

type findInput struct {
	Program string   `query:"program" required:"true" doc:"A program's id or name."`
	Type    string   `query:"type" required:"true" doc:"One of the program's account types."`
	Where   []string `query:"where,explode" doc:"field=value, once for each field that must match."`
	Cursor  string   `query:"cursor"`
	Limit   int      `query:"limit" default:"20" minimum:"1" maximum:"100"`
}

func (s *Server) findAccounts(ctx context.Context, req *request, in *findInput) (*sandbox.Page[sandbox.AccountView], error) {
	query := sandbox.AccountQuery{Program: in.Program, Type: in.Type, Limit: in.Limit, Cursor: in.Cursor, Where: map[string]string{}}
	for _, condition := range in.Where {
		field, value, ok := strings.Cut(condition, "=")
		field = strings.TrimSpace(field)
		if _, repeated := query.Where[field]; !ok || repeated {
			return nil, invalid("where: %.80q does not give a new field its value.", condition).WithHint("Write where=field=value, once for each field.")
		}
		query.Where[field] = value
	}
	scope, err := s.chainScope(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.reads.Find(ctx, scope, query)
}

func (s *Server) derive(ctx context.Context, req *request, in *withBody[sandbox.DeriveRequest]) (*sandbox.Derived, error) {
	scope, err := s.chainScope(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.reads.Derive(ctx, scope, in.Body)
}
