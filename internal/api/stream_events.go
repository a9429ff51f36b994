package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"paddock/sandbox"
	"paddock/store"
)

const (
	heartbeatInterval = 15 * time.Second
	eventWriteTimeout = 15 * time.Second
	// A stream ends within accessInterval and accessPatience of losing its right to be open.
	accessInterval = time.Second
	accessPatience = 3500 * time.Millisecond
)

var (
	updateEvents = map[string]reflect.Type{
		"action": reflect.TypeFor[sandbox.Record](), "finalized": reflect.TypeFor[sandbox.Record](),
		"sandbox": reflect.TypeFor[sandbox.Summary](), "reset": reflect.TypeFor[streamReset](), "error": refusalType,
	}
	accountEvents = map[string]reflect.Type{"account": reflect.TypeFor[sandbox.AccountView](), "error": refusalType}

	errReaderGone = errors.New("the stream's reader has gone")
)

// eventWriter writes server-sent events.
type eventWriter struct {
	w          http.ResponseWriter
	connection *http.ResponseController
	lastWrite  time.Time
	// id goes with each event and heartbeat, unless it is empty.
	id string
}

func (e *eventWriter) idLine() string {
	if e.id == "" {
		return ""
	}
	return "id: " + e.id + "\n"
}

func (e *eventWriter) heartbeatDue() time.Time { return e.lastWrite.Add(heartbeatInterval) }

func (e *eventWriter) send(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return e.write("%sevent: %s\ndata: %s\n\n", e.idLine(), name, data)
}

func (e *eventWriter) write(format string, args ...any) error {
	e.lastWrite = time.Now()
	// A handler called in-process has no connection, and so no deadline to set.
	_ = e.connection.SetWriteDeadline(e.lastWrite.Add(eventWriteTimeout))
	if _, err := fmt.Fprintf(e.w, format, args...); err != nil {
		return errReaderGone
	}
	return nil
}

// flush sends what is written or, after a silence, a comment that keeps proxies from closing the connection.
func (e *eventWriter) flush() error {
	if !time.Now().Before(e.heartbeatDue()) {
		if err := e.write(": open\n%s\n", e.idLine()); err != nil {
			return err
		}
	}
	if e.connection.Flush() != nil {
		return errReaderGone
	}
	return nil
}

// eventStream is an open subscription, waiting for its response to start.
type eventStream struct {
	req         *request
	unsubscribe func()
	// run sends events until its context ends or it fails.
	run func(context.Context, *eventWriter) error
	// endsWithRules is set when what the stream shows is scoped by the rules.
	endsWithRules bool
}

func (s *Server) serveStream(stream eventStream) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(humaCtx huma.Context) {
		defer stream.unsubscribe()
		_, w := humago.Unwrap(humaCtx)
		w.Header().Set("Content-Type", contentTypeEvents)
		w.Header().Set("X-Accel-Buffering", "no")
		w.WriteHeader(http.StatusOK)
		events := &eventWriter{w: w, connection: http.NewResponseController(w)}
		defer func() { _ = events.connection.SetWriteDeadline(time.Time{}) }()

		ctx, end := context.WithCancelCause(humaCtx.Context())
		defer end(nil)
		go func() { end(s.watchAccess(ctx, stream)) }()
		err := stream.run(ctx, events)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if humaCtx.Context().Err() == nil && !errors.Is(err, errReaderGone) {
			events.id = "" // It may be that of a change which could not be sent.
			_ = events.send("error", s.explain(humaCtx.Context(), "stream", err).Refusal)
			_ = events.flush()
		}
	}}
}

func shuttingDown() error {
	return unavailable("This server is shutting down.").WithHint("Open the stream again.")
}

// watchAccess returns why the stream must end. It runs apart from the stream, which a slow node may hold up.
func (s *Server) watchAccess(ctx context.Context, stream eventStream) error {
	ticker := time.NewTicker(accessInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.stopping:
			return shuttingDown()
		case <-ticker.C:
		}
		caller, err := s.identifyAgain(ctx, stream.req)
		if err != nil {
			return err
		}
		if stream.endsWithRules && caller.Sandbox.RulesRevision != stream.req.Sandbox.RulesRevision {
			return sandbox.Refuse(sandbox.CodeReadOutOfScope, "The rules under which this stream was opened have been replaced.").
				WithHint("Open it again: the new rules decide whether the account can still be read.")
		}
	}
}

func (s *Server) identifyAgain(ctx context.Context, req *request) (*store.Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, accessPatience)
	defer cancel()
	who := agents
	if req.byOwner() {
		who = owners
	}
	caller, err := s.identify(ctx, req.credential, who)
	if err != nil {
		return nil, err
	}
	if req.credential.Sandbox == (store.Ref{}) {
		return caller, nil
	}
	if caller.Sandbox.ID != req.Sandbox.ID {
		return nil, noSuchSandbox(req.Sandbox.Name)
	}
	return caller, checkGrant(caller)
}
