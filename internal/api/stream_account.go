package api

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"paddock/internal/api/reads"
	"paddock/sandbox"
)

const accountPollInterval = 500 * time.Millisecond

func (s *Server) accountStream(ctx context.Context, req *request, in *accountInput) (*huma.StreamResponse, error) {
	scope, err := s.chainScope(ctx, req)
	if err != nil {
		return nil, err
	}
	view, err := s.reads.Account(ctx, scope, in.Address)
	if err != nil {
		return nil, err
	}
	unsubscribe, err := s.streams.takePlace(req.holder())
	if err != nil {
		return nil, err
	}
	return s.serveStream(eventStream{req: req, unsubscribe: unsubscribe, endsWithRules: true, run: func(ctx context.Context, events *eventWriter) error {
		return s.followAccount(ctx, events, scope, view)
	}}), nil
}

// followAccount sends the account, and again whenever it differs. It outlasts a node that fails for a while.
func (s *Server) followAccount(ctx context.Context, events *eventWriter, scope reads.Scope, last *sandbox.AccountView) error {
	ticker := time.NewTicker(accountPollInterval)
	defer ticker.Stop()
	for err := events.send("account", last); ; {
		if err = errors.Join(err, events.flush()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		view, readErr := s.reads.Account(ctx, scope, last.Address)
		if refusal, refused := errors.AsType[*sandbox.Refusal](readErr); refused && !refusal.Retryable {
			return refusal
		}
		if readErr != nil || view.AsOfSlot < last.AsOfSlot {
			continue
		}
		if last.AsOfSlot = view.AsOfSlot; !reflect.DeepEqual(view, last) {
			last, err = view, events.send("account", view)
		}
	}
}
