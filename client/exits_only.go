package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// PauseExitsOnly lets the sandboxes' agents sell and withdraw, and nothing else. For a sandbox in a full pause that is
// a resume, which a guardian may not make.
func (o *Owner) PauseExitsOnly(ctx context.Context, selection sandbox.Selection) ([]sandbox.StateChange, error) {
	body := sandbox.PauseRequest{Selection: selection, ExitsOnly: true}
	return items(call[sandbox.Page[sandbox.StateChange]](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/pause", body: body}))
}
