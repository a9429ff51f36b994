package api

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"paddock/sandbox"
	"paddock/store"
)

const (
	maxStreamsPerCaller = 32
	// replayWindow is how long the journal keeps a change.
	replayWindow = time.Hour
	// streamPace lets changes gather under load, so that they share a query.
	streamPace = 20 * time.Millisecond
	// journalInterval is how often the journal is read when the feed says nothing, as when Redis is away.
	journalInterval = time.Second
)

// streams counts the streams that are open on this instance, and wakes each when the journal has something for it.
type streams struct {
	most     int
	stopping <-chan struct{}
	// noticed holds a signal when the feed has told of a change since the last look at the journal.
	noticed chan struct{}
	// head is the journal's last position at that look. Only wakeStreams uses it.
	head int64

	mu       sync.Mutex
	open     int
	byHolder map[string]int
	byScope  map[store.HistoryScope]map[chan struct{}]bool
}

func newStreams(most int, stopping <-chan struct{}) *streams {
	return &streams{
		most: most, stopping: stopping, noticed: make(chan struct{}, 1),
		byHolder: map[string]int{}, byScope: map[store.HistoryScope]map[chan struct{}]bool{},
	}
}

func tooManyStreams(format string, most int) error {
	refusal := sandbox.Refuse(sandbox.CodeRateLimited, format, most).WithHint("Close a stream, or try again later.")
	refusal.RetryAfterSeconds = 15
	return refusal
}

// takePlace counts a stream among those allowed, until leave is called.
func (s *streams) takePlace(holder string) (leave func(), err error) {
	select {
	case <-s.stopping:
		return nil, shuttingDown()
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHolder[holder] >= maxStreamsPerCaller {
		return nil, tooManyStreams("You have %d streams open, which is the most.", maxStreamsPerCaller)
	}
	if s.open >= s.most {
		return nil, tooManyStreams("The server has %d streams open, which is the most.", s.most)
	}
	s.open++
	s.byHolder[holder]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
		if s.byHolder[holder]--; s.byHolder[holder] == 0 {
			delete(s.byHolder, holder)
		}
	}, nil
}

// subscribe takes a place, and returns a channel that gets a signal after each change in the scope.
func (s *streams) subscribe(holder string, scope store.HistoryScope) (woken <-chan struct{}, unsubscribe func(), err error) {
	leave, err := s.takePlace(holder)
	if err != nil {
		return nil, nil, err
	}
	signal := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byScope[scope] == nil {
		s.byScope[scope] = map[chan struct{}]bool{}
	}
	s.byScope[scope][signal] = true
	return signal, func() {
		leave()
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.byScope[scope], signal); len(s.byScope[scope]) == 0 {
			delete(s.byScope, scope)
		}
	}, nil
}

func (s *streams) noticeChange() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byScope) > 0 {
		nudge(s.noticed)
	}
}

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// owners lists the owners whose changes are followed here.
func (s *streams) owners() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	owners := map[string]bool{}
	for scope := range s.byScope {
		owners[scope.Owner] = true
	}
	return slices.Collect(maps.Keys(owners))
}

// wake signals the streams of each sandbox, and those of its owner's whole fleet.
func (s *streams) wake(changed []store.HistoryScope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, box := range changed {
		for _, scope := range []store.HistoryScope{box, {Owner: box.Owner}} {
			for signal := range s.byScope[scope] {
				nudge(signal)
			}
		}
	}
}

// wakeStreams looks at the journal once for all streams. It runs with none open too, so that new changes do not pile up.
func (s *Server) wakeStreams(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.streams.noticed:
	case <-time.After(journalInterval):
	}
	head, err := s.store.OrderChanges(ctx)
	if err != nil || head == s.streams.head {
		return err
	}
	// A stream that is too new to be listed here finds the changes up to head by its own first read.
	if owners := s.streams.owners(); len(owners) > 0 {
		changed, err := s.store.ChangedSandboxes(ctx, owners, s.streams.head)
		if err != nil {
			return err
		}
		s.streams.wake(changed)
	}
	s.streams.head = head
	return nil
}

func (s *Server) pruneChanges(ctx context.Context) error {
	return s.store.PruneChanges(ctx, s.streams.owners(), replayWindow)
}
