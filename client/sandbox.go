package client

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"time"

	"paddock/sandbox"
)

// Sandbox is a handle on one sandbox.
type Sandbox struct {
	t    *transport
	path string
}

// Status reads the sandbox's state, its balance and what is left of each limit.
func (s *Sandbox) Status(ctx context.Context) (*sandbox.Detail, error) {
	return call[sandbox.Detail](ctx, s.t, get(s.path, nil))
}

// Action reads one action, waiting up to wait for it to be done. With includeRaw, it carries its transaction once that has landed.
func (s *Sandbox) Action(ctx context.Context, id string, wait time.Duration, includeRaw bool) (*sandbox.Record, error) {
	for left := waiter(cmp.Or(wait, NoWait)); ; {
		r := request{method: http.MethodGet, path: s.path + "/actions" + segment(id), wait: left()}
		r.query = params("wait", r.wait.String(), "includeRaw", flag(includeRaw))
		record, err := call[sandbox.Record](ctx, s.t, r)
		if err != nil || record.Done() || left() == 0 {
			return record, err
		}
		// A server that is shutting down answers early.
		if err := sleep(ctx, firstBackoff); err != nil {
			return nil, err
		}
	}
}

// ActionByKey reads the action that the caller sent under an idempotency key.
func (s *Sandbox) ActionByKey(ctx context.Context, idempotencyKey string) (*sandbox.Record, error) {
	if err := checkKey(idempotencyKey); err != nil {
		return nil, err
	}
	return call[sandbox.Record](ctx, s.t, get(s.path+"/actions", params("idempotencyKey", idempotencyKey)))
}

// HistoryPage reads a page of the sandbox's actions, newest first.
func (s *Sandbox) HistoryPage(ctx context.Context, query sandbox.HistoryQuery) (*sandbox.Page[sandbox.Record], error) {
	return call[sandbox.Page[sandbox.Record]](ctx, s.t, get(s.path+"/actions", historyParams(query)))
}

// History yields every action that matches, newest first, reading pages as it needs them.
func (s *Sandbox) History(ctx context.Context, query sandbox.HistoryQuery) iter.Seq2[sandbox.Record, error] {
	return history(ctx, query, s.HistoryPage)
}

func history(ctx context.Context, query sandbox.HistoryQuery,
	page func(context.Context, sandbox.HistoryQuery) (*sandbox.Page[sandbox.Record], error),
) iter.Seq2[sandbox.Record, error] {
	query.Limit = cmp.Or(query.Limit, sandbox.MaxHistoryLimit)
	// An age would otherwise move forward from page to page.
	for _, bound := range []*string{&query.Since, &query.Until} {
		if at, err := sandbox.ParseSince(*bound, time.Now()); err == nil {
			*bound = at.UTC().Format(time.RFC3339Nano)
		}
	}
	return All(func(cursor string) (*sandbox.Page[sandbox.Record], error) {
		next := query
		next.Cursor = cmp.Or(cursor, query.Cursor)
		return page(ctx, next)
	})
}

// Holdings reads the sandbox's SOL, tokens and positions. With includeRaw, positions carry their accounts' bytes.
func (s *Sandbox) Holdings(ctx context.Context, includeRaw bool) (*sandbox.Holdings, error) {
	return call[sandbox.Holdings](ctx, s.t, get(s.path+"/holdings", params("includeRaw", flag(includeRaw))))
}

// Stream follows the sandbox's actions and state.
func (s *Sandbox) Stream(ctx context.Context) (*Stream[sandbox.Update], error) {
	return openStream(ctx, s.t, get(s.path+"/stream", nil), s.t.decodeUpdate)
}
