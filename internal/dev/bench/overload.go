package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/client"
	"paddock/internal/dev/process"
	"paddock/sandbox"
)

const (
	overloadValidSeconds = 10
	// The flood's first moments, while the queue fills, are not counted.
	overloadWarmUp = 2 * time.Second
)

// Overload is what the stack did while it was offered more than it can take.
type Overload struct {
	// CapacityPerSecond is the rate at which the run before it signed, from its first signing to its last.
	CapacityPerSecond float64 `json:"capacityPerSecond"`
	// OfferedPerSecond falls short of what was asked for if the machine cannot make that many requests.
	OfferedPerSecond float64 `json:"offeredPerSecond"`
	// LandedShare is the rate of signings that went on to land, against the capacity.
	LandedShare float64 `json:"landedShare"`
	Landed      int     `json:"landed"`
	TurnedAway  int     `json:"turnedAway"`
	Stale       int     `json:"stale"`

	// Pause runs from request to answer; the others, from request to send. Sell is nil on a chain without Pump.fun.
	Pause      *Latency `json:"pause"`
	Withdrawal *Latency `json:"withdrawal"`
	Sell       *Latency `json:"sell,omitempty"`

	PeakMemoryMB map[string]float64 `json:"peakMemoryMb"`
}

// measureOverload offers a multiple of the capacity, whatever the answers, while quiet sandboxes of the same owner
// are paused, withdrawn from and sold out of.
func (r *run) measureOverload(ctx context.Context, agents []*agent, capacity float64) (*Overload, error) {
	result := &Overload{CapacityPerSecond: capacity, PeakMemoryMB: map[string]float64{}}
	probes, err := r.setUpProbes(ctx, result)
	if err != nil {
		return nil, fmt.Errorf("set up the quiet sandboxes: %w", err)
	}
	from := time.Now().Add(overloadWarmUp)
	until := from.Add(r.OverloadFor)
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range probes {
		group.Go(func() error { return p.repeat(ctx, from, until) })
	}
	group.Go(func() error { return r.flood(ctx, agents, from, until, result) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, service := range r.stack.Services() {
		result.PeakMemoryMB[service.Name()] = process.PeakMemoryMB(service.Pid())
	}
	return result, nil
}

func (r *run) flood(ctx context.Context, agents []*agent, from, until time.Time, result *Overload) error {
	var (
		mu       sync.Mutex
		signings []time.Time
	)
	action := r.work.validFor(overloadValidSeconds)
	ask := func(a *agent) error {
		record, err := a.impatient.ActJSON(ctx, action, client.ActOptions{})
		refusal, refused := errors.AsType[*sandbox.Refusal](err)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case refused && refusal.Code == sandbox.CodeAPIUnavailable:
			result.TurnedAway++
		case refused && refusal.Code == sandbox.CodeActionStale, err == nil && record.Status == sandbox.StatusExpired:
			result.Stale++
		case err != nil:
			return err
		default:
			result.Landed++
			signings = append(signings, *record.Timeline.SignedAt)
			return a.count(record)
		}
		return nil
	}

	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	requests, running := errgroup.WithContext(ctx)
	// Each request holds a socket. Half of this process's files stay free for the chain, which it also serves.
	requests.SetLimit(int(min(maxInFlight, files.Cur/2)))
	started, offered, gap := time.Now(), 0, float64(time.Second)/(r.Overload*result.CapacityPerSecond)
	for ; running.Err() == nil && time.Now().Before(until); offered++ {
		time.Sleep(time.Until(started.Add(time.Duration(float64(offered) * gap))))
		a := agents[offered%len(agents)]
		requests.Go(func() error { return ask(a) })
	}
	result.OfferedPerSecond = float64(offered) / time.Since(started).Seconds()
	err := requests.Wait()
	inWindow := slices.DeleteFunc(signings, func(at time.Time) bool { return at.Before(from) || at.After(until) })
	result.LandedShare = float64(len(inWindow)) / r.OverloadFor.Seconds() / result.CapacityPerSecond
	return err
}
