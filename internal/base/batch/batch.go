// Package batch lets concurrent callers share one round trip or commit.
package batch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"paddock/internal/base/panics"
	"paddock/internal/base/priority"
)

const (
	defaultMaxSize = 256
	defaultTimeout = 15 * time.Second
	burst          = 3
)

// Group gathers calls while a batch is running and runs them together next. A lone call starts at once.
// Set the fields before the first call. It holds no goroutine while idle.
type Group[In, Out any] struct {
	// Run gives one output for each input, in order. If it panics, each input is run again alone, so that only the one
	// at fault fails. It must therefore be safe to repeat.
	Run func(context.Context, []In) ([]Out, error)
	// Isolate, if set, says whether an error may be due to one input. Each is then run alone.
	Isolate func(error) bool
	// Pace is the least average time between batches that are not full. A few may run at once, so only a steady
	// stream of calls is slowed, into larger batches.
	Pace time.Duration
	// MaxSize defaults to 256 calls and Timeout to 15 seconds.
	MaxSize int
	Timeout time.Duration

	mu      sync.Mutex
	waiting []*call[In, Out]
	running bool
	// paidUntil moves on by Pace for each batch. The group sleeps while it lies more than a burst ahead.
	paidUntil time.Time
}

type call[In, Out any] struct {
	abandoned <-chan struct{}
	control   bool
	in        In
	out       Out
	err       error
	done      chan struct{}
}

// Do runs one input in a batch that starts after this call. If ctx ends first, the input may still run.
func (g *Group[In, Out]) Do(ctx context.Context, in In) (Out, error) {
	c := &call[In, Out]{abandoned: ctx.Done(), control: priority.TierOf(ctx) == priority.Owner, in: in, done: make(chan struct{})}
	g.mu.Lock()
	g.waiting = append(g.waiting, c)
	if !g.running {
		g.running = true
		go g.drain()
	}
	g.mu.Unlock()

	select {
	case <-c.done:
		return c.out, c.err
	case <-ctx.Done():
		var none Out
		return none, ctx.Err()
	}
}

func (g *Group[In, Out]) drain() {
	maxSize := cmp.Or(g.MaxSize, defaultMaxSize)
	for calls := g.take(maxSize); len(calls) > 0; calls = g.take(maxSize) {
		if now := time.Now(); g.paidUntil.Before(now) {
			g.paidUntil = now
		}
		g.run(calls)
		if len(calls) < maxSize {
			g.paidUntil = g.paidUntil.Add(g.Pace)
			time.Sleep(time.Until(g.paidUntil) - burst*g.Pace)
		}
	}
}

// take ends the draining when nobody waits.
func (g *Group[In, Out]) take(most int) []*call[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var calls []*call[In, Out]
	for len(g.waiting) > 0 && len(calls) < most {
		select {
		case <-g.waiting[0].abandoned:
		default:
			calls = append(calls, g.waiting[0])
		}
		g.waiting[0] = nil
		g.waiting = g.waiting[1:]
	}
	g.running = len(calls) > 0
	return calls
}

func (g *Group[In, Out]) run(calls []*call[In, Out]) {
	ins, control := make([]In, len(calls)), true
	for i, c := range calls {
		ins[i], control = c.in, control && c.control
	}
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(g.Timeout, defaultTimeout))
	// A batch of nothing but control may use what is kept for control.
	if control {
		ctx = priority.WithTier(ctx, priority.Owner)
	}
	err := panics.Catch(func() error {
		outs, err := g.Run(ctx, ins)
		for i := 0; err == nil && i < len(calls); i++ {
			calls[i].out = outs[i]
		}
		return err
	})
	cancel()

	_, panicked := errors.AsType[*panics.Error](err)
	if len(calls) > 1 && (panicked || (err != nil && g.Isolate != nil && g.Isolate(err))) {
		for i := range calls {
			g.run(calls[i : i+1])
		}
		return
	}
	for _, c := range calls {
		c.err = err
		close(c.done)
	}
}
