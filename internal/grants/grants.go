// Package grants changes grants as a person means it, alike in the CLI and the dashboard.
package grants

import (
	"context"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

// Expiry gives the end of an agent's grant on a sandbox, for an owner who grants again and says nothing of time.
// It is nil if there is no grant, or the grant has no end or is past it.
func Expiry(ctx context.Context, owner *client.Owner, sandboxID, agent string) (*time.Time, error) {
	found, err := owner.Grants(ctx, sandbox.GrantQuery{Sandbox: sandboxID, Agent: agent, Limit: 1})
	if err != nil {
		return nil, err
	}
	var end *time.Time
	for _, grant := range found.Items {
		if grant.ExpiresAt != nil && grant.ExpiresAt.After(time.Now()) {
			end = grant.ExpiresAt
		}
	}
	return end, nil
}
