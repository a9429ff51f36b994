package api

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/jobs"
	"paddock/sandbox"
)

const (
	waiterPollInterval = 500 * time.Millisecond
	// While the feed works it seldom loses anything, and asking about every waiter twice a second would be the API's
	// largest query.
	waiterPollWhileFed = 3 * time.Second
)

// waiters wakes the requests that wait for actions to be done.
type waiters struct {
	mu      sync.Mutex
	waiting map[uuid.UUID]*waiter
	// An action can be done before its request learns its id. Wake-ups that nobody waited for are kept in done.
	// Each poll moves them to doneEarlier, and forgets those that were there.
	done, doneEarlier map[uuid.UUID]bool
	// fed is set if the feed has told of an action that is done since the last poll.
	fed bool
}

type waiter struct {
	woken    chan struct{}
	requests int
	// since is when the wait began, or Postgres was last asked about it.
	since time.Time
}

func newWaiters() *waiters {
	return &waiters{waiting: map[uuid.UUID]*waiter{}, done: map[uuid.UUID]bool{}}
}

// join returns a channel that is closed once the action is done or becomes held, and a function to call when no longer waiting.
func (w *waiters) join(id uuid.UUID) (woken <-chan struct{}, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	joined := w.waiting[id]
	if joined == nil {
		joined = &waiter{woken: make(chan struct{}), since: time.Now()}
		w.waiting[id] = joined
	}
	joined.requests++
	if w.done[id] || w.doneEarlier[id] {
		w.wakeLocked(id)
	}
	return joined.woken, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if joined.requests--; joined.requests == 0 && w.waiting[id] == joined {
			delete(w.waiting, id)
		}
	}
}

// count gives the number of actions that are waited for.
func (w *waiters) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting)
}

// wakeLocked remembers a wake-up that nobody waits for, and uses up one that somebody does.
func (w *waiters) wakeLocked(id uuid.UUID) {
	joined := w.waiting[id]
	if joined == nil {
		w.done[id] = true
		return
	}
	close(joined.woken)
	delete(w.waiting, id)
	delete(w.done, id)
	delete(w.doneEarlier, id)
}

// notice takes news from the feed.
func (w *waiters) notice(updates []jobs.Update) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, update := range updates {
		if update.Done || update.Status == sandbox.StatusHeld {
			w.fed = true
			w.wakeLocked(update.ActionID)
		}
	}
}

// overdue lists the actions to ask Postgres about, and forgets old wake-ups.
func (w *waiters) overdue() (ids []uuid.UUID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, patience := time.Now(), waiterPollInterval/2
	if w.fed {
		patience = waiterPollWhileFed
	}
	w.done, w.doneEarlier, w.fed = map[uuid.UUID]bool{}, w.done, false
	for id, waiter := range w.waiting {
		if now.Sub(waiter.since) >= patience {
			ids, waiter.since = append(ids, id), now
		}
	}
	return ids
}

// pollWaiters makes up, with one query for all requests, for what the feed has lost.
func (s *Server) pollWaiters(ctx context.Context) error {
	ids := s.waiters.overdue()
	if len(ids) == 0 {
		return nil
	}
	progress, err := s.store.ProgressOf(ctx, ids)
	s.waiters.mu.Lock()
	defer s.waiters.mu.Unlock()
	for _, p := range progress {
		if p.Done {
			s.waiters.wakeLocked(p.ID)
		}
	}
	return err
}
