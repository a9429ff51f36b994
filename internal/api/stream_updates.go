package api

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

const (
	catchUpInterval = 3 * time.Second
	// catchUpOverlap covers commits that were under way at the last look, and clocks that differ.
	catchUpOverlap = 10 * time.Second
	catchUpRows    = 2000
	recordsPerRead = 256
	// streamPace lets updates gather under load, so that they share a query.
	streamPace = 20 * time.Millisecond
)

// updateStream follows actions and sandboxes. The feed makes it prompt; a regular look at Postgres makes it complete.
type updateStream struct {
	*Server
	req    *request
	scope  store.HistoryScope
	labels []string
	sub    *subscription

	boxes    map[uuid.UUID]store.Sandbox
	told     map[uuid.UUID]told
	lookedAt time.Time
}

// told is what the reader knows of an action.
type told struct {
	store.Progress
	at time.Time
}

func (s *Server) sandboxStream(ctx context.Context, req *request, _ *none) (*huma.StreamResponse, error) {
	return s.openUpdates(ctx, &updateStream{Server: s, req: req, scope: store.HistoryScope{SandboxID: req.Sandbox.ID}})
}

func (s *Server) fleetStream(ctx context.Context, req *request, in *labelsInput) (*huma.StreamResponse, error) {
	labels, err := parseLabels(in.Labels)
	if err != nil {
		return nil, err
	}
	// Any wallet can sign in, and those that can never have a sandbox must not use up the server's streams.
	if refusal := s.mayCreate(req, "sandboxes"); refusal != nil {
		if owned, err := s.store.ListSandboxes(ctx, store.SandboxQuery{Owner: req.Owner, Limit: 1}); len(owned) == 0 {
			return nil, cmp.Or(err, refusal)
		}
	}
	return s.openUpdates(ctx, &updateStream{Server: s, req: req, scope: store.HistoryScope{Owner: req.Owner}, labels: labels})
}

// openUpdates notes how things stand before the response starts, so that the reader gets all that happens after it.
func (s *Server) openUpdates(ctx context.Context, u *updateStream) (*huma.StreamResponse, error) {
	sub, unsubscribe, err := s.streams.subscribe(u.req.holder(), u.scope)
	if err != nil {
		return nil, err
	}
	u.sub, u.told, u.lookedAt = sub, map[uuid.UUID]told{}, time.Now()
	recent, progressErr := s.store.ProgressSince(ctx, u.scope, u.lookedAt.Add(-catchUpOverlap), catchUpRows)
	if u.boxes, err = u.allSandboxes(ctx); err != nil || progressErr != nil {
		unsubscribe()
		return nil, cmp.Or(err, progressErr)
	}
	for _, progress := range recent {
		u.told[progress.ID] = told{progress, u.lookedAt}
	}
	return s.serveStream(eventStream{req: u.req, unsubscribe: unsubscribe, run: u.run}), nil
}

func (u *updateStream) allSandboxes(ctx context.Context) (map[uuid.UUID]store.Sandbox, error) {
	if u.scope.SandboxID != uuid.Nil {
		return u.store.SandboxesByID(ctx, []uuid.UUID{u.scope.SandboxID})
	}
	boxes, err := u.store.SelectSandboxes(ctx, u.scope.Owner, nil, nil)
	byID := make(map[uuid.UUID]store.Sandbox, len(boxes))
	for _, box := range boxes {
		byID[box.ID] = box
	}
	return byID, err
}

func (u *updateStream) run(ctx context.Context, events *eventWriter) error {
	ticker := time.NewTicker(catchUpInterval)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-u.sub.changed:
			err = u.followFeed(ctx, events)
		case <-ticker.C:
			err = u.catchUp(ctx, events)
		}
		if err := cmp.Or(err, events.flush()); err != nil {
			return err
		}
		time.Sleep(streamPace)
	}
}

func (u *updateStream) followFeed(ctx context.Context, events *eventWriter) error {
	actions, sandboxes, err := u.sub.take()
	if err != nil {
		return err
	}
	if err := u.refreshSandboxes(ctx, events, sandboxes); err != nil {
		return err
	}
	return u.sendActions(ctx, events, actions)
}

func (u *updateStream) catchUp(ctx context.Context, events *eventWriter) error {
	since := u.lookedAt.Add(-catchUpOverlap)
	u.lookedAt = time.Now()
	var unfinished []uuid.UUID
	for id, known := range u.told {
		if !known.Done {
			unfinished = append(unfinished, id)
		} else if known.at.Before(since.Add(-catchUpOverlap)) {
			delete(u.told, id)
		}
	}
	boxes, boxesErr := u.allSandboxes(ctx)
	older, olderErr := u.store.ProgressOf(ctx, unfinished)
	recent, recentErr := u.store.ProgressSince(ctx, u.scope, since, catchUpRows)
	if err := cmp.Or(boxesErr, olderErr, recentErr); err != nil {
		return err
	}
	var changed []uuid.UUID
	for _, progress := range append(older, recent...) {
		if u.told[progress.ID].Progress != progress {
			changed = append(changed, progress.ID)
		}
	}
	return cmp.Or(u.sendSandboxes(ctx, events, boxes), u.sendActions(ctx, events, changed))
}

func (u *updateStream) refreshSandboxes(ctx context.Context, events *eventWriter, ids []uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	boxes, err := u.store.SandboxesByID(ctx, ids)
	if err != nil {
		return err
	}
	return u.sendSandboxes(ctx, events, boxes)
}

func (u *updateStream) sendSandboxes(ctx context.Context, events *eventWriter, boxes map[uuid.UUID]store.Sandbox) error {
	byName := func(a, b store.Sandbox) int { return cmp.Compare(a.Name, b.Name) }
	maps.DeleteFunc(boxes, func(id uuid.UUID, box store.Sandbox) bool { return reflect.DeepEqual(u.boxes[id], box) })
	for _, box := range slices.SortedFunc(maps.Values(boxes), byName) {
		if u.boxes[box.ID] = box; !u.shows(box) {
			continue
		}
		caller := u.req.Caller
		if !u.req.byOwner() {
			var err error
			if caller, err = u.identifyAgain(ctx, u.req); err != nil {
				return err
			}
		}
		if err := events.send("sandbox", u.req.summary(box, caller.Actions)); err != nil {
			return err
		}
	}
	return nil
}

func (u *updateStream) shows(box store.Sandbox) bool {
	return !slices.ContainsFunc(u.labels, func(label string) bool { return !slices.Contains(box.Labels, label) })
}

// sendActions sends each record as it stands now, unless the reader has it at that stage already.
func (u *updateStream) sendActions(ctx context.Context, events *eventWriter, ids []uuid.UUID) error {
	for chunk := range slices.Chunk(ids, recordsPerRead) {
		records, err := u.store.Records(ctx, chunk, false)
		if err != nil {
			return err
		}
		for _, id := range chunk {
			record, found := records[id]
			progress := store.Progress{ID: id, Status: record.Status, Done: record.Done()}
			if !found || u.told[id].Progress == progress {
				continue
			}
			u.told[id] = told{progress, time.Now()}
			if err := u.sendAction(ctx, events, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *updateStream) sendAction(ctx context.Context, events *eventWriter, record sandbox.Record) error {
	sandboxID := uuid.MustParse(record.SandboxID)
	if _, known := u.boxes[sandboxID]; !known {
		if err := u.refreshSandboxes(ctx, events, []uuid.UUID{sandboxID}); err != nil {
			return err
		}
	}
	box := u.boxes[sandboxID]
	if !u.shows(box) {
		return nil
	}
	record.SandboxName = box.Name
	return events.send("action", record)
}
