package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// Archive retires an empty sandbox and revokes its grants. With abandon, it may hold accounts that a sweep cannot take.
func (s *OwnedSandbox) Archive(ctx context.Context, abandon bool) (*sandbox.Summary, error) {
	return call[sandbox.Summary](ctx, s.t, request{method: http.MethodPut, path: s.path + "/archive", query: params("abandon", flag(abandon))})
}

// Unarchive brings a sandbox back, paused and with no grants.
func (s *OwnedSandbox) Unarchive(ctx context.Context) (*sandbox.Summary, error) {
	return call[sandbox.Summary](ctx, s.t, request{method: http.MethodDelete, path: s.path + "/archive"})
}

// ArchiveAgent retires the agent with this id or name. Its key stops working, and its grants are revoked.
func (o *Owner) ArchiveAgent(ctx context.Context, agent string) (*sandbox.Agent, error) {
	return call[sandbox.Agent](ctx, o.t, request{method: http.MethodPut, path: "/v1/owner/agents" + segment(agent) + "/archive"})
}

// UnarchiveAgent brings an agent back with no grants. RotateKey then gives it a key.
func (o *Owner) UnarchiveAgent(ctx context.Context, agent string) (*sandbox.Agent, error) {
	return call[sandbox.Agent](ctx, o.t, request{method: http.MethodDelete, path: "/v1/owner/agents" + segment(agent) + "/archive"})
}

// ArchivedAgents reads a page of the agents that Agents leaves out.
func (o *Owner) ArchivedAgents(ctx context.Context, cursor string, limit int) (*sandbox.Page[sandbox.Agent], error) {
	return call[sandbox.Page[sandbox.Agent]](ctx, o.t, get("/v1/owner/agents", params("archived", "true", "cursor", cursor, "limit", number(limit))))
}
