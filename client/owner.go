package client

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"

	"paddock/sandbox"
)

// Owner acts as the owner of sandboxes.
type Owner struct {
	t         *transport
	signer    Signer
	signingIn chan struct{}
	token     string
}

// NewOwner makes a client that signs in with the owner's wallet when it first needs to, and again when a session ends.
func NewOwner(baseURL string, signer Signer, options ...Option) (*Owner, error) {
	return ResumeOwner(baseURL, "", signer, options...)
}

// ResumeOwner makes a client from a session's token. The signer may be nil: then it cannot sign rules or sign in again.
func ResumeOwner(baseURL, token string, signer Signer, options ...Option) (*Owner, error) {
	t, err := newTransport(baseURL, token, options)
	if err != nil {
		return nil, err
	}
	owner := &Owner{t: t, signer: signer, token: strings.TrimSpace(token), signingIn: make(chan struct{}, 1)}
	t.token = owner.sessionToken
	return owner, nil
}

// Sandboxes reads a page of the owner's sandboxes.
func (o *Owner) Sandboxes(ctx context.Context, query sandbox.ListQuery) (*sandbox.Page[sandbox.Summary], error) {
	return call[sandbox.Page[sandbox.Summary]](ctx, o.t, get("/v1/owner/sandboxes", listParams(query)))
}

// Sandbox returns a handle on the sandbox with this id or name. It sends no request.
func (o *Owner) Sandbox(idOrName string) *OwnedSandbox {
	return &OwnedSandbox{Sandbox: &Sandbox{t: o.t, path: "/v1/owner/sandboxes" + segment(idOrName)}, owner: o, idOrName: strings.TrimSpace(idOrName)}
}

// CreateSandbox creates a sandbox, which has no wallet address until it is provisioned. A name that is taken is refused.
func (o *Owner) CreateSandbox(ctx context.Context, spec sandbox.Spec) (*sandbox.Summary, error) {
	return call[sandbox.Summary](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/sandboxes", body: spec, once: true})
}

// EnsureSandboxes creates those of the sandboxes that do not exist, and sets the labels of all. It returns them in the order given.
func (o *Owner) EnsureSandboxes(ctx context.Context, specs []sandbox.Spec) ([]sandbox.Summary, error) {
	var ensured []sandbox.Summary
	for batch := range slices.Chunk(specs, sandbox.MaxListLimit) {
		done, err := items(call[sandbox.Page[sandbox.Summary]](ctx, o.t,
			request{method: http.MethodPut, path: "/v1/owner/sandboxes", body: sandbox.Batch{Sandboxes: batch}}))
		if err != nil {
			return ensured, err
		}
		ensured = append(ensured, done...)
	}
	return ensured, nil
}

// Pause stops sandboxes. Once it returns, nothing more is signed for their agents.
func (o *Owner) Pause(ctx context.Context, selection sandbox.Selection) ([]sandbox.StateChange, error) {
	return items(call[sandbox.Page[sandbox.StateChange]](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/pause", body: selection}))
}

// Resume lets paused sandboxes act again.
func (o *Owner) Resume(ctx context.Context, selection sandbox.Selection) ([]sandbox.StateChange, error) {
	return items(call[sandbox.Page[sandbox.StateChange]](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/resume", body: selection}))
}

// CreateAgent creates an agent and returns it with its key.
func (o *Owner) CreateAgent(ctx context.Context, spec sandbox.AgentSpec) (*sandbox.Agent, error) {
	spec.Key = cmp.Or(spec.Key, sandbox.NewAgentKey())
	return call[sandbox.Agent](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/agents", body: spec})
}

// RotateKey replaces the key of the agent with this id or name. The old key stops working; the grants stay.
func (o *Owner) RotateKey(ctx context.Context, agent string, spec sandbox.KeySpec) (*sandbox.Agent, error) {
	spec.Key = cmp.Or(spec.Key, sandbox.NewAgentKey())
	return call[sandbox.Agent](ctx, o.t, request{method: http.MethodPut, path: "/v1/owner/agents" + segment(agent) + "/key", body: spec})
}

// Agents reads a page of the owner's agents, in order of name.
func (o *Owner) Agents(ctx context.Context, cursor string, limit int) (*sandbox.Page[sandbox.Agent], error) {
	return call[sandbox.Page[sandbox.Agent]](ctx, o.t, get("/v1/owner/agents", params("cursor", cursor, "limit", number(limit))))
}

// Grants reads a page of the grants on the owner's sandboxes.
func (o *Owner) Grants(ctx context.Context, query sandbox.GrantQuery) (*sandbox.Page[sandbox.Grant], error) {
	return call[sandbox.Page[sandbox.Grant]](ctx, o.t, get("/v1/owner/grants",
		params("cursor", query.Cursor, "limit", number(query.Limit), "sandbox", query.Sandbox, "agent", query.Agent)))
}

// HistoryPage reads a page of the actions of all the owner's sandboxes, newest first.
func (o *Owner) HistoryPage(ctx context.Context, query sandbox.HistoryQuery) (*sandbox.Page[sandbox.Record], error) {
	return call[sandbox.Page[sandbox.Record]](ctx, o.t, get("/v1/owner/actions", historyParams(query)))
}

// History yields every action of the owner's sandboxes that matches, newest first.
func (o *Owner) History(ctx context.Context, query sandbox.HistoryQuery) iter.Seq2[sandbox.Record, error] {
	return history(ctx, query, o.HistoryPage)
}

// Holdings sums the holdings of the sandboxes that have all the labels.
func (o *Owner) Holdings(ctx context.Context, labels ...string) (*sandbox.FleetHoldings, error) {
	return call[sandbox.FleetHoldings](ctx, o.t, get("/v1/owner/holdings", params("label", joined(labels))))
}

// Mints describes up to 50 tokens. An address that is not a mint is left out.
func (o *Owner) Mints(ctx context.Context, mints ...string) (*sandbox.Page[sandbox.Mint], error) {
	return call[sandbox.Page[sandbox.Mint]](ctx, o.t, get("/v1/owner/mints", params("mint", joined(mints))))
}

// Stream follows the actions and state of the sandboxes that have all the labels.
func (o *Owner) Stream(ctx context.Context, labels ...string) (*Stream[sandbox.Update], error) {
	return openStream(ctx, o.t, get("/v1/owner/stream", params("label", joined(labels))), o.t.decodeUpdate)
}

// Log reads a page of the log of owner operations.
func (o *Owner) Log(ctx context.Context, query sandbox.LogQuery) (*sandbox.Page[sandbox.OwnerEvent], error) {
	return call[sandbox.Page[sandbox.OwnerEvent]](ctx, o.t, get("/v1/owner/log",
		params("cursor", query.Cursor, "limit", number(query.Limit), "sandbox", query.Sandbox)))
}

// Programs lists the programs that rules can enable.
func (o *Owner) Programs(ctx context.Context) ([]sandbox.CatalogueEntry, error) {
	return items(call[sandbox.Page[sandbox.CatalogueEntry]](ctx, o.t, get("/v1/owner/programs", nil)))
}

// CreateWebhook starts deliveries to a URL, and returns the webhook with its secret.
func (o *Owner) CreateWebhook(ctx context.Context, spec sandbox.WebhookSpec) (*sandbox.Webhook, error) {
	return call[sandbox.Webhook](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/webhooks", body: spec, once: true})
}

// Webhooks lists the owner's webhooks.
func (o *Owner) Webhooks(ctx context.Context) ([]sandbox.Webhook, error) {
	return items(call[sandbox.Page[sandbox.Webhook]](ctx, o.t, get("/v1/owner/webhooks", nil)))
}

// DeleteWebhook ends a webhook's deliveries.
func (o *Owner) DeleteWebhook(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, o.t, request{method: http.MethodDelete, path: "/v1/owner/webhooks" + segment(id)})
	return err
}
