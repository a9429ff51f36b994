package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// CreateToken makes a token with a role, and returns it with its secret. Whoever gets it gives it to ResumeOwner, with no signer.
func (o *Owner) CreateToken(ctx context.Context, spec sandbox.OwnerTokenSpec) (*sandbox.OwnerToken, error) {
	return call[sandbox.OwnerToken](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/tokens", body: spec, once: true})
}

// Tokens lists the tokens that are not revoked, without their secrets.
func (o *Owner) Tokens(ctx context.Context) ([]sandbox.OwnerToken, error) {
	return items(call[sandbox.Page[sandbox.OwnerToken]](ctx, o.t, get("/v1/owner/tokens", nil)))
}

// RevokeToken ends the token with this id or name. The agents and grants that its holder made stay.
func (o *Owner) RevokeToken(ctx context.Context, idOrName string) error {
	_, err := call[struct{}](ctx, o.t, request{method: http.MethodDelete, path: "/v1/owner/tokens" + segment(idOrName)})
	return err
}
