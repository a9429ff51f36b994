package api

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

// Tokens are random and long, so a plain hash is enough to make the stored form useless.
func hashToken(token string) [32]byte { return sha256.Sum256([]byte(token)) }

func (r *request) byOwner() bool { return r.Principal.IsOwner() }

// holder names the caller, for limits.
func (r *request) holder() string {
	switch {
	case r.Token != nil:
		return r.Token.ID
	case r.byOwner():
		return r.Owner
	}
	return r.AgentID.String()
}

// admit decides whether a call may reach its route, and notes the caller on its request.
func (s *Server) admit(ctx huma.Context, r route) error {
	if r.audience == anyone {
		return s.signInLimit.allow(ctx.Context(), r.id+":"+originOf(ctx.Context()))
	}
	scheme, token, _ := strings.Cut(strings.TrimSpace(ctx.Header("Authorization")), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return unauthorized(r.audience, "The request has no bearer token.")
	}
	isAgentKey := strings.HasPrefix(token, sandbox.AgentKeyPrefix)
	isOwnerToken := strings.HasPrefix(token, ownerTokenPrefix) || strings.HasPrefix(token, roleTokenPrefix)
	switch {
	case r.audience == owners && isAgentKey:
		return unauthorized(owners, "An agent key does not open owner routes.")
	case r.audience == agents && isOwnerToken:
		return unauthorized(agents, "An owner's token opens only the routes under /v1/owner.")
	}

	req := requestOf(ctx.Context())
	name := ctx.Param("sandbox")
	req.credential = store.Credential{TokenHash: hashToken(token), Sandbox: parseRef(name)}
	caller, err := s.identify(ctx.Context(), req.credential, r.audience)
	if err != nil {
		return err
	}
	req.Caller = caller
	if err := s.limits.allow(ctx.Context(), r, req); err != nil {
		return err
	}
	if r.audience == owners {
		if err := r.checkRole(req); err != nil {
			return err
		}
	}
	if name == "" {
		return nil
	}
	if caller.Sandbox.ID == uuid.Nil {
		return noSuchSandbox(name)
	}
	if caller.Sandbox.Archived && r.audience == owners {
		return s.admitToArchived(ctx.Context(), r, caller.Sandbox)
	}
	if r.lapsed {
		return nil
	}
	return checkGrant(caller)
}

// identify asks Postgres at every call, in a query shared with the calls around it.
// There is no cache that could outlive a revoked grant or a rotated key.
func (s *Server) identify(ctx context.Context, credential store.Credential, who audience) (*store.Caller, error) {
	caller, err := s.callers.Do(ctx, credential)
	switch {
	case err != nil:
		return nil, err
	case who == agents && (caller == nil || !isAgent(caller)):
		return nil, unauthorized(who, "The key is not known. It may have been rotated.")
	case who == owners && (caller == nil || !caller.Principal.IsOwner()):
		return nil, unauthorized(who, "The session or token is not known, or has ended.")
	}
	return caller, nil
}

func isAgent(caller *store.Caller) bool {
	_, is := caller.Principal.Agent()
	return is
}

func checkGrant(caller *store.Caller) error {
	if !caller.Principal.IsOwner() && !caller.Granted {
		return sandbox.Refuse(sandbox.CodeGrantMissing, "This agent's grant on the sandbox was revoked or has expired.").
			WithHint("Ask the owner to grant it again.")
	}
	return nil
}

func unauthorized(who audience, message string) error {
	hint := "Send the agent's key as Authorization: Bearer <key>. The owner makes one with a4 owner agent create."
	if who != agents {
		hint = "Sign in with the owner's wallet: POST /v1/owner/challenge, then POST /v1/owner/session."
	}
	return sandbox.Refuse(sandbox.CodeUnauthorized, "%s", message).WithHint("%s", hint)
}

// noSuchSandbox is also the answer about a sandbox that exists and is somebody else's.
func noSuchSandbox(name string) error {
	return notFound("There is no sandbox %.80q that you can use.", name).WithHint("List your sandboxes, and give one's id or name.")
}

// mayCreate keeps strangers from filling the database. An owner taken off the list keeps control of what exists.
func (s *Server) mayCreate(req *request, what string) error {
	if s.owners[AnyOwner] || s.owners[req.Owner] {
		return nil
	}
	return withStatus(http.StatusForbidden, sandbox.Refuse(sandbox.CodeUnauthorized, "The wallet %s may not create %s on this server.", req.Owner, what).
		WithHint("Ask the operator to add it to A4_OWNERS, which allows nobody while it is empty."))
}

// parseRef gives the zero Ref, which matches nothing, for text that can be neither an id nor a name.
func parseRef(text string) store.Ref {
	if trimmed := strings.TrimSpace(text); len(trimmed) == idLength {
		if id, err := uuid.Parse(trimmed); err == nil {
			return store.Ref{ID: id}
		}
	}
	name, _ := sandbox.NormalizeName(text)
	return store.Ref{Name: name}
}

const idLength = 36
