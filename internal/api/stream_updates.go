package api

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"paddock/store"
)

const (
	// maxReplay is the most changes that a stream goes back for. An action that lands makes four or five.
	maxReplay      = 10_000
	changesPerRead = 128
)

// updateStream sends the changes of a scope from the journal in Postgres. All that it remembers is its position there,
// which is also the id of its events.
type updateStream struct {
	*Server
	req    *request
	scope  store.HistoryScope
	labels []string

	woken    <-chan struct{}
	position int64
	// reset is set if the stream cannot start where its reader asked.
	reset *streamReset
}

// streamReset is the data of the event that tells a reader what it has to catch up on by itself.
type streamReset struct {
	Reason  string `json:"reason" enum:"unknown-id,expired,too-far-behind"`
	Message string `json:"message"`
}

// ResumeInput is exported only because huma skips an embedded type that is not.
type ResumeInput struct {
	LastEventID string `header:"Last-Event-ID" doc:"The last id that a stream sent. What changed since then is sent first, or else a reset event."`
}

type fleetStreamInput struct {
	ResumeInput
	Labels []string `query:"label" doc:"Labels that a sandbox must all have."`
}

func (s *Server) sandboxStream(ctx context.Context, req *request, in *ResumeInput) (*huma.StreamResponse, error) {
	return s.openUpdates(ctx, &updateStream{Server: s, req: req, scope: store.HistoryScope{Owner: req.Owner, SandboxID: req.Sandbox.ID}}, in.LastEventID)
}

func (s *Server) fleetStream(ctx context.Context, req *request, in *fleetStreamInput) (*huma.StreamResponse, error) {
	labels, err := labelFilter(ctx, in.Labels)
	if err != nil {
		return nil, err
	}
	// Any wallet can sign in, and those that can never have a sandbox must not use up the server's streams.
	if refusal := s.mayCreate(req, "sandboxes"); refusal != nil {
		if owned, err := s.store.ListSandboxes(ctx, store.SandboxQuery{Owner: req.Owner, Limit: 1}); len(owned) == 0 {
			return nil, cmp.Or(err, refusal)
		}
	}
	return s.openUpdates(ctx, &updateStream{Server: s, req: req, scope: store.HistoryScope{Owner: req.Owner}, labels: labels}, in.LastEventID)
}

// openUpdates finds its position before the response starts, so that the reader gets all that happens after it.
func (s *Server) openUpdates(ctx context.Context, u *updateStream, lastEventID string) (*huma.StreamResponse, error) {
	woken, unsubscribe, err := s.streams.subscribe(u.req.holder(), u.scope)
	if err != nil {
		return nil, err
	}
	u.woken = woken
	if err := u.seek(ctx, strings.TrimSpace(lastEventID)); err != nil {
		unsubscribe()
		return nil, err
	}
	return s.serveStream(eventStream{req: u.req, unsubscribe: unsubscribe, run: u.run}), nil
}

// seek goes to the reader's last event if all that came after it can be sent, and otherwise to the present.
func (u *updateStream) seek(ctx context.Context, lastEventID string) error {
	last, parseErr := strconv.ParseInt(lastEventID, 10, 64)
	first, head, missed, err := u.store.FollowChanges(ctx, u.scope, last, maxReplay+1)
	u.position = head
	const advice = " Read history and the sandboxes for what you missed."
	switch {
	case err != nil || lastEventID == "":
	case parseErr != nil || last > head:
		u.reset = &streamReset{"unknown-id", "Last-Event-ID is not an id that this server has sent." + advice}
	case last < first:
		u.reset = &streamReset{"expired", "The changes since that event are no longer kept." + advice}
	case missed > maxReplay:
		u.reset = &streamReset{"too-far-behind", "Too much has changed since that event to send it all." + advice}
	default:
		u.position = last
	}
	return err
}

func (u *updateStream) run(ctx context.Context, events *eventWriter) error {
	events.id = strconv.FormatInt(u.position, 10)
	if u.reset != nil {
		if err := events.send("reset", u.reset); err != nil {
			return err
		}
	}
	if err := events.flush(); err != nil {
		return err
	}
	// A quiet stream reads too, which keeps the id in its heartbeat recent.
	for {
		if err := u.sendChanges(ctx, events); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-u.woken:
		case <-time.After(time.Until(events.heartbeatDue())):
		}
	}
}

func (u *updateStream) sendChanges(ctx context.Context, events *eventWriter) error {
	for more := true; more; {
		page, err := u.store.Changes(ctx, u.scope, u.position, changesPerRead)
		if err != nil {
			return err
		}
		if page.Gap {
			return unavailable("The stream fell too far behind.").WithHint("Open it again, and read history for the gap.")
		}
		for _, change := range page.Changes {
			events.id = strconv.FormatInt(change.Position, 10)
			if err := u.send(ctx, events, change); err != nil {
				return err
			}
		}
		u.position, more, events.id = page.End, page.More, strconv.FormatInt(page.End, 10)
		if err := events.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (u *updateStream) send(ctx context.Context, events *eventWriter, change store.Change) error {
	box := change.Sandbox
	if slices.ContainsFunc(u.labels, func(label string) bool { return !slices.Contains(box.Labels, label) }) {
		return nil
	}
	if change.Record == nil {
		return u.sendSandbox(ctx, events, box)
	}
	change.Record.SandboxName = box.Name
	if change.Finalized {
		return events.send("finalized", change.Record)
	}
	return events.send("action", change.Record)
}

func (u *updateStream) sendSandbox(ctx context.Context, events *eventWriter, box store.Sandbox) (err error) {
	caller := u.req.Caller
	if !u.req.byOwner() {
		if caller, err = u.identifyAgain(ctx, u.req); err != nil {
			return err
		}
	}
	return events.send("sandbox", u.req.summary(box, caller.Actions))
}
