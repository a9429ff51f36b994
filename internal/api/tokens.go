package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/api/ownerstore"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

// ownActors are what the owner's log calls parts of Paddock. No token may pass for one.
var ownActors = []string{"guard", "restore", "loss-limit", "loss limit", "paddock"}

func (s *Server) tokenRoutes() {
	handle(s, forOwner("POST /v1/owner/tokens", "create-token", "Create a token with a role").by(sandbox.RoleOwner).creating(), s.createToken)
	handle(s, forOwner("GET /v1/owner/tokens", "list-tokens", "List the tokens that are not revoked").by(sandbox.RoleOwner), s.listTokens)
	register(s, forOwner("DELETE /v1/owner/tokens/{token}", "revoke-token", "End a token").by(sandbox.RoleOwner), s.revokeToken)
}

func (s *Server) createToken(ctx context.Context, req *request, in *withBody[sandbox.OwnerTokenSpec]) (token sandbox.OwnerToken, err error) {
	spec, err := parseTokenSpec(in.Body)
	if err = cmp.Or(s.mayCreate(req, "tokens"), err); err != nil {
		return token, err
	}
	secret := roleTokenPrefix + rand.Text() + rand.Text()
	token, err = s.ownerStore.CreateToken(ctx, req.Owner, spec, hashToken(secret), spec.Name+": "+wording.TokenTerms(spec))
	switch {
	case errors.Is(err, store.ErrExists):
		return token, withStatus(http.StatusConflict, invalid("You have a token named %q already.", spec.Name).WithHint("Revoke it first, or choose another name."))
	case errors.Is(err, ownerstore.ErrTooMany):
		return token, withStatus(http.StatusConflict, invalid("You have %d tokens, which is the most.", ownerstore.MaxTokens).WithHint("Revoke one first."))
	}
	token.Token = secret
	return token, err
}

func parseTokenSpec(given sandbox.OwnerTokenSpec) (spec sandbox.OwnerTokenSpec, err error) {
	var nameErr, labelErr error
	spec.Name, nameErr = parseName("name", given.Name)
	spec.Labels, labelErr = parseLabels(given.Labels)
	terms, expiryErr := parseTerms(sandbox.GrantTerms{ExpiresAt: given.ExpiresAt})
	if err := cmp.Or(nameErr, labelErr, expiryErr); err != nil {
		return spec, err
	}
	spec.Role, spec.ExpiresAt = sandbox.Role(strings.ToLower(strings.TrimSpace(string(given.Role)))), terms.ExpiresAt
	if !sandbox.RoleManager.Covers(spec.Role) {
		return spec, invalid("role: %.40q is not a token's role.", given.Role).WithHint("Use viewer, guardian or manager.")
	}
	if _, notAddress := solana.PublicKeyFromBase58(spec.Name); notAddress == nil || slices.Contains(ownActors, spec.Name) {
		return spec, invalid("name: in the owner's log, %q would be taken for a wallet or a part of Paddock.", spec.Name).WithHint("Choose another name.")
	}
	return spec, nil
}

func (s *Server) listTokens(ctx context.Context, req *request, _ *none) (sandbox.Page[sandbox.OwnerToken], error) {
	tokens, err := s.ownerStore.Tokens(ctx, req.Owner)
	return wholeList(tokens), err
}

type tokenInput struct {
	Token string `path:"token" doc:"A token's id or name."`
}

func (s *Server) revokeToken(ctx context.Context, req *request, in *tokenInput) (*none, error) {
	err := s.ownerStore.RevokeToken(ctx, req.Owner, parseRef(in.Token))
	if errors.Is(err, store.ErrNotFound) {
		// Only the start is repeated, since it may be the token itself.
		err = notFound("You have no token %.16q, or it is revoked already.", in.Token).WithHint("List your tokens, and give one's id or name.")
	}
	return &none{}, err
}
