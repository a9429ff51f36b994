package client

import (
	"context"

	"paddock/sandbox"
)

// Client acts as one agent.
type Client struct {
	t *transport
}

// New makes a client of the API at baseURL for the agent that holds apiKey.
func New(baseURL, apiKey string, options ...Option) (*Client, error) {
	t, err := newTransport(baseURL, apiKey, options)
	if err != nil {
		return nil, err
	}
	return &Client{t}, nil
}

// Sandboxes reads a page of the sandboxes granted to the agent.
func (c *Client) Sandboxes(ctx context.Context, query sandbox.ListQuery) (*sandbox.Page[sandbox.Summary], error) {
	return call[sandbox.Page[sandbox.Summary]](ctx, c.t, get("/v1/sandboxes", listParams(query)))
}

// Sandbox returns a handle on the sandbox with this id or name. It sends no request.
func (c *Client) Sandbox(idOrName string) *Sandbox {
	return &Sandbox{t: c.t, path: "/v1/sandboxes" + segment(idOrName)}
}

// Mints describes up to 50 tokens. An address that is not a mint is left out.
func (c *Client) Mints(ctx context.Context, mints ...string) (*sandbox.Page[sandbox.Mint], error) {
	return call[sandbox.Page[sandbox.Mint]](ctx, c.t, get("/v1/mints", params("mint", joined(mints))))
}
