package api

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	maxStreamsPerCaller  = 32
	maxUnsentUpdates     = 50_000
	knownOwners          = 100_000
	ownerRoutingInterval = 100 * time.Millisecond
)

// streams hands the feed's updates to the streams that are open on this instance.
type streams struct {
	mu       sync.Mutex
	most     int
	open     int
	byHolder map[string]int
	// An owner-wide subscription is kept under its owner alone, and any other under its sandbox alone.
	byScope   map[store.HistoryScope]map[*subscription]bool
	ownerWide int
	ownerOf   *lru.Cache[uuid.UUID, string]
	// unrouted holds updates until their sandboxes' owners are looked up.
	unrouted []jobs.Update
}

// subscription gathers what has changed until its stream asks, so a slow reader holds up nobody.
type subscription struct {
	changed chan struct{}

	mu                 sync.Mutex
	actions, sandboxes []uuid.UUID
	overflowed         bool
}

func newStreams(most int) *streams {
	ownerOf, _ := lru.New[uuid.UUID, string](knownOwners) // It fails only for a size below one.
	return &streams{most: most, byHolder: map[string]int{}, byScope: map[store.HistoryScope]map[*subscription]bool{}, ownerOf: ownerOf}
}

func tooManyStreams(format string, most int) error {
	refusal := sandbox.Refuse(sandbox.CodeRateLimited, format, most).WithHint("Close a stream, or try again later.")
	refusal.RetryAfterSeconds = 15
	return refusal
}

func (s *streams) subscribe(holder string, scope store.HistoryScope) (sub *subscription, unsubscribe func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHolder[holder] >= maxStreamsPerCaller {
		return nil, nil, tooManyStreams("You have %d streams open, which is the most.", maxStreamsPerCaller)
	}
	if s.open >= s.most {
		return nil, nil, tooManyStreams("The server has %d streams open, which is the most.", s.most)
	}
	sub = &subscription{changed: make(chan struct{}, 1)}
	if s.byScope[scope] == nil {
		s.byScope[scope] = map[*subscription]bool{}
	}
	s.byScope[scope][sub] = true
	s.count(holder, scope, 1)
	return sub, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.byScope[scope], sub); len(s.byScope[scope]) == 0 {
			delete(s.byScope, scope)
		}
		s.count(holder, scope, -1)
	}, nil
}

func (s *streams) count(holder string, scope store.HistoryScope, change int) {
	s.open += change
	if s.byHolder[holder] += change; s.byHolder[holder] == 0 {
		delete(s.byHolder, holder)
	}
	if scope.SandboxID == uuid.Nil {
		s.ownerWide += change
	}
}

func (s *streams) notice(updates []jobs.Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == 0 {
		return
	}
	for _, update := range updates {
		s.deliver(store.HistoryScope{SandboxID: update.SandboxID}, update)
		if s.ownerWide == 0 {
			continue
		}
		if owner, ok := s.ownerOf.Get(update.SandboxID); ok {
			s.deliver(store.HistoryScope{Owner: owner}, update)
		} else if len(s.unrouted) < maxUnsentUpdates {
			s.unrouted = append(s.unrouted, update)
		}
	}
}

func (s *streams) deliver(scope store.HistoryScope, update jobs.Update) {
	for sub := range s.byScope[scope] {
		sub.add(update)
	}
}

// routeToOwners delivers the updates of sandboxes that this instance had not met. Streams catch up on any that it drops.
func (s *Server) routeToOwners(ctx context.Context) error {
	s.streams.mu.Lock()
	updates := s.streams.unrouted
	s.streams.unrouted = nil
	s.streams.mu.Unlock()
	if len(updates) == 0 {
		return nil
	}
	ids := map[uuid.UUID]bool{}
	for _, update := range updates {
		ids[update.SandboxID] = true
	}
	boxes, err := s.store.SandboxesByID(ctx, slices.Collect(maps.Keys(ids)))

	s.streams.mu.Lock()
	defer s.streams.mu.Unlock()
	for _, update := range updates {
		if box, ok := boxes[update.SandboxID]; ok {
			s.streams.ownerOf.Add(box.ID, box.Owner)
			s.streams.deliver(store.HistoryScope{Owner: box.Owner}, update)
		}
	}
	return err
}

func (sub *subscription) add(update jobs.Update) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	switch {
	case len(sub.actions)+len(sub.sandboxes) >= maxUnsentUpdates:
		sub.overflowed = true
	case update.ActionID == uuid.Nil:
		sub.sandboxes = append(sub.sandboxes, update.SandboxID)
	default:
		sub.actions = append(sub.actions, update.ActionID)
	}
	select {
	case sub.changed <- struct{}{}:
	default:
	}
}

func (sub *subscription) take() (actions, sandboxes []uuid.UUID, err error) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if sub.overflowed {
		return nil, nil, unavailable("The stream fell too far behind.").WithHint("Open it again, and read history for the gap.")
	}
	actions, sandboxes, sub.actions, sub.sandboxes = sub.actions, sub.sandboxes, nil, nil
	return actions, sandboxes, nil
}
