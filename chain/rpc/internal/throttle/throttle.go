// Package throttle keeps the calls to one RPC endpoint within its limits, and decides which call goes next.
//
// Calls pass freely until a limit is set or learned. Then they wait in a line (line.go). Limits are learned from
// refusals (learn.go), and divided among the processes that use the endpoint (share.go).
package throttle

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"paddock/internal/base/priority"
)

// Rates change as limits grow back and other processes report, so waiting calls are looked at this often at least.
const longestNap = 100 * time.Millisecond

// Calls wait out a hold up to this long. A longer one sends them back, to try another endpoint.
const longestHoldWaited = 2 * time.Second

var (
	unlimited = math.Inf(1)
	errHeld   = errors.New("the method is on hold")
)

// A Call asks to make one request, or a batch of them.
type Call struct {
	Method   string
	Requests int
	Tier     priority.Tier
	// Owner takes turns with the tier's other owners. Of one owner's calls, that with the earliest Since goes first.
	Owner string
	Since time.Time
	// Urgent puts the call ahead of every tier.
	Urgent bool
}

// Throttle is one process's view of one endpoint. It is safe for concurrent use.
type Throttle struct {
	logger *slog.Logger

	mu sync.Mutex
	// ownRate is the operator's limit for this process, and sharedRate that for all processes together.
	ownRate, sharedRate float64
	// lanes holds each method that has been called, and allMethods.
	lanes map[string]*lane
	line  line
	peers map[string]heard
	alarm *time.Timer

	reviewPending bool
	// The provider still counts the calls from before a cut, so refusals teach nothing until settledAt.
	settledAt time.Time
}

// New makes a throttle that lets this process make at most ownRate requests a second. Zero is no limit.
func New(ownRate float64, logger *slog.Logger) *Throttle {
	return &Throttle{
		logger: logger, ownRate: orUnlimited(ownRate), sharedRate: unlimited,
		lanes: map[string]*lane{allMethods: {}}, peers: map[string]heard{},
	}
}

func orUnlimited(rate float64) float64 {
	if rate == 0 {
		return unlimited
	}
	return rate
}

// Wait returns when the call may be made. It fails if ctx ends, patience runs out or Hold dismisses the call first.
func (t *Throttle) Wait(ctx context.Context, call Call, patience time.Duration) error {
	w := t.join(call)
	if w == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case err := <-w.turn:
		return err
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		t.line.remove(w)
		return ctx.Err()
	}
}

// Hold keeps the waiting calls of a method back until that time, while those of other methods go on.
func (t *Throttle) Hold(method string, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lane(method).heldUntil = until
	if time.Until(until) <= longestHoldWaited {
		return
	}
	for _, w := range slices.Clone(t.line.waiters) {
		if w.Method == method {
			t.line.remove(w)
			w.turn <- errHeld
		}
	}
}

// join puts a call in the line. It gives nil if nothing limits the call.
func (t *Throttle) join(call Call) *waiter {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.rateFor(call.Method, now) == unlimited {
		t.count(call, now)
		return nil
	}
	w := &waiter{Call: call, turn: make(chan error, 1)}
	t.line.waiters = append(t.line.waiters, w)
	t.serve(now)
	return w
}

// serve lets through the calls that the limits have room for, and sets the alarm for the rest.
func (t *Throttle) serve(now time.Time) {
	for name, l := range t.lanes {
		l.bucket.refill(t.rate(name, now), now)
	}
	for !t.lanes[allMethods].bucket.empty() {
		w := t.line.next(func(method string) bool { return t.lanes[method].hasRoom(now) })
		if w == nil {
			break
		}
		for _, l := range t.lanesOf(w.Method) {
			l.bucket.take(w.Requests)
		}
		t.count(w.Call, now)
		w.turn <- nil
	}
	if len(t.line.waiters) == 0 {
		return
	}
	nap := longestNap
	for _, l := range t.lanes {
		if l.bucket.empty() {
			nap = min(nap, l.bucket.timeToToken())
		}
	}
	if t.alarm != nil {
		t.alarm.Stop()
	}
	t.alarm = t.after(nap, t.serve)
}

// after runs a step later, under the lock.
func (t *Throttle) after(delay time.Duration, step func(now time.Time)) *time.Timer {
	return time.AfterFunc(delay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		step(time.Now())
	})
}

func (t *Throttle) count(call Call, now time.Time) {
	for _, l := range t.lanesOf(call.Method) {
		l.meter.at(now).sent[call.Tier] += call.Requests
	}
}

func (t *Throttle) lane(name string) *lane {
	if t.lanes[name] == nil {
		t.lanes[name] = &lane{}
	}
	return t.lanes[name]
}

func (t *Throttle) lanesOf(method string) [2]*lane {
	return [2]*lane{t.lanes[allMethods], t.lane(method)}
}

// rate is how many requests a second this process may make in a lane.
func (t *Throttle) rate(name string, now time.Time) float64 {
	learned := t.lane(name).limit.rate(now)
	if name == allMethods {
		return min(t.ownRate, t.shareOf(name, min(learned, t.sharedRate), now))
	}
	return t.shareOf(name, learned, now)
}

func (t *Throttle) rateFor(method string, now time.Time) float64 {
	return min(t.rate(allMethods, now), t.rate(method, now))
}

// BatchSize gives how many requests of a method, up to most, fit in one batch without bursting past a limit.
func (t *Throttle) BatchSize(method string, most int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return int(min(burst(t.rateFor(method, time.Now())), float64(most)))
}

// Crowded reports whether a call would find more than half a second of other calls ahead of it.
func (t *Throttle) Crowded(call Call) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	return slices.ContainsFunc([]string{allMethods, call.Method}, func(name string) bool {
		waiting, ahead := t.line.waiting(name), 0
		for _, requests := range waiting[:call.Tier+1] {
			ahead += requests
		}
		return ahead > 0 && float64(ahead) > t.rate(name, now)/2
	})
}
