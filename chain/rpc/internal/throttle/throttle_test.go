package throttle

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/base/priority"
)

// These tests run on synctest's clock, so their seconds take no time and their counts do not depend on the machine.

// provider refuses what goes past its limits in a sliding second. It counts by method, and by the callers' labels.
type provider struct {
	mu      sync.Mutex
	limits  map[string]int
	recent  map[string][]time.Time
	passed  map[string]int
	refused int
}

func newProvider(limits map[string]int) *provider {
	return &provider{limits: limits, recent: map[string][]time.Time{}, passed: map[string]int{}}
}

func (p *provider) takes(method, label string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range []string{allMethods, method} {
		p.recent[name] = slices.DeleteFunc(p.recent[name], func(at time.Time) bool { return time.Since(at) >= time.Second })
		if most, limited := p.limits[name]; limited && len(p.recent[name]) >= most {
			p.refused++
			return false
		}
	}
	for _, name := range []string{allMethods, method} {
		p.recent[name] = append(p.recent[name], time.Now())
	}
	p.passed[allMethods]++
	p.passed[label]++
	return true
}

func (p *provider) lift() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limits = nil
}

// rates waits, and gives the calls a second that passed meanwhile for each label, and those that were refused.
func (p *provider) rates(seconds int) (passed map[string]float64, refused float64) {
	p.mu.Lock()
	p.passed, p.refused = map[string]int{}, 0
	p.mu.Unlock()
	time.Sleep(time.Duration(seconds) * time.Second)
	p.mu.Lock()
	defer p.mu.Unlock()
	passed = map[string]float64{}
	for label, calls := range p.passed {
		passed[label] = float64(calls) / float64(seconds)
	}
	return passed, float64(p.refused) / float64(seconds)
}

// load keeps callers calling until the test ends, each at most 10 times a second. Its label is the owner, or else the method.
func (p *provider) load(t *testing.T, through *Throttle, callers int, call Call) {
	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	label := call.Owner
	if label == "" {
		label = call.Method
	}
	call.Requests = 1
	for i := range callers {
		all.Go(func() {
			time.Sleep(time.Duration(i) * 7 * time.Millisecond)
			for t.Context().Err() == nil && through.Wait(t.Context(), call, time.Hour) == nil {
				sentAt, taken := time.Now(), p.takes(call.Method, label)
				time.Sleep(100 * time.Millisecond)
				if taken {
					through.Taken(call.Method)
				} else {
					through.Refused(call.Method, 1, sentAt)
				}
			}
		})
	}
}

func newThrottle(ownRate float64) *Throttle { return New(ownRate, slog.New(slog.DiscardHandler)) }

// connect passes reports between two processes until the function that it returns is called.
func connect(t *testing.T, a, b *Throttle) (cut func()) {
	ctx, cut := context.WithCancel(t.Context())
	var reporting sync.WaitGroup
	t.Cleanup(reporting.Wait)
	reporting.Go(func() {
		for ctx.Err() == nil {
			time.Sleep(ReportInterval)
			for from, to := range map[*Throttle]*Throttle{a: b, b: a} {
				if report, worthTelling := from.Report(); worthTelling {
					to.Hear("the other", report)
				}
			}
		}
	})
	return cut
}

func TestThrottle_Refused_LearnsTheEndpointsLimitAndLeavesItWhenItLifts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, through := newProvider(map[string]int{allMethods: 50}), newThrottle(0)
		p.load(t, through, 1, Call{Method: "send", Tier: priority.Signed})
		p.load(t, through, 10, Call{Method: "read", Tier: priority.Action})
		p.load(t, through, 10, Call{Method: "simulate", Tier: priority.Action})
		p.rates(3)
		passed, refused := p.rates(60)
		assert.Greater(t, passed[allMethods], 45.0)
		assert.Less(t, refused, 1.5)
		assert.Greater(t, passed["send"], 8.0, "the first tier has all that it asks for")

		p.lift()
		p.rates(20)
		passed, _ = p.rates(5)
		assert.InDelta(t, 210, passed[allMethods], 5)
	})
}

func TestThrottle_Refused_MethodsLimitsLeaveOtherMethodsAlone(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]map[string]int{
		"one method": {"send": 5}, "one a second": {"send": 1}, "two methods": {"send": 5, "search": 2}, "two that are shut": {"send": 0, "search": 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, through := newProvider(limits), newThrottle(0)
				p.load(t, through, 2, Call{Method: "send", Tier: priority.Signed})
				p.load(t, through, 2, Call{Method: "search", Tier: priority.Read})
				p.load(t, through, 5, Call{Method: "read", Tier: priority.Background})
				p.rates(15)
				passed, refused := p.rates(60)
				assert.Greater(t, passed["read"], 48.0)
				for method, most := range limits {
					assert.GreaterOrEqual(t, passed[method], 0.7*float64(most), method)
				}
				if limits["send"] > 0 {
					assert.Less(t, refused, 1.5)
				}
			})
		})
	}
}

func TestThrottle_Refused_LearnsAMethodsLimitWithinTheEndpoints(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, through := newProvider(map[string]int{allMethods: 50, "send": 5}), newThrottle(0)
		p.load(t, through, 2, Call{Method: "send", Tier: priority.Signed})
		p.load(t, through, 10, Call{Method: "read", Tier: priority.Action})
		p.load(t, through, 10, Call{Method: "simulate", Tier: priority.Action})
		p.rates(10)
		passed, refused := p.rates(60)
		assert.Greater(t, passed[allMethods], 40.0)
		assert.Greater(t, passed["send"], 4.0)
		assert.Less(t, refused, 2.5)
	})
}

func TestThrottle_Refused_OnceTeachesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		through := newThrottle(0)
		for range 5 {
			require.NoError(t, through.Wait(t.Context(), Call{Method: "read", Requests: 1}, 0))
		}
		through.Taken("read")
		through.Refused("read", 1, time.Now())
		time.Sleep(time.Second)
		assert.Equal(t, 50, through.BatchSize("read", 50))
	})
}

func TestThrottle_Wait_EveryTierKeepsItsShareAndOwnersTakeTurns(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, through := newProvider(nil), newThrottle(100)
		p.load(t, through, 100, Call{Method: "simulate", Tier: priority.Exit, Owner: "flooder"})
		p.load(t, through, 10, Call{Method: "simulate", Tier: priority.Exit, Owner: "neighbour"})
		for _, tier := range []priority.Tier{priority.Action, priority.Read, priority.Background} {
			p.load(t, through, 10, Call{Method: "read", Tier: tier, Owner: tier.String()})
		}
		p.rates(2)
		passed, _ := p.rates(20)
		assert.InDelta(t, 100, passed[allMethods], 1)
		for _, tier := range []string{"action", "read", "background"} {
			assert.InDelta(t, 5, passed[tier], 0.2, tier)
		}
		assert.InDelta(t, passed["flooder"], passed["neighbour"], 1)
	})
}

func TestThrottle_Wait_Order(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		through, now := newThrottle(1), time.Now()
		require.NoError(t, through.Wait(t.Context(), Call{Method: "first", Requests: 1}, time.Hour))
		inOrder := []Call{
			{Method: "send", Tier: priority.Signed, Urgent: true}, {Method: "withdrawal", Tier: priority.Owner}, {Method: "status", Tier: priority.Signed},
			{Method: "exit", Tier: priority.Exit}, {Method: "older", Tier: priority.Action, Since: now.Add(-time.Second)},
			{Method: "newer", Tier: priority.Action, Since: now}, {Method: "preview", Tier: priority.Read}, {Method: "snapshot", Tier: priority.Background},
		}
		served := make(chan Call)
		for _, call := range slices.Backward(inOrder) {
			go func() {
				asked := call
				asked.Requests = 1
				assert.NoError(t, through.Wait(t.Context(), asked, time.Hour))
				served <- call
			}()
			synctest.Wait()
		}
		assert.True(t, through.Crowded(Call{Method: "read", Tier: priority.Action}))
		assert.ErrorIs(t, through.Wait(t.Context(), Call{Method: "read", Tier: priority.Read, Requests: 1}, time.Millisecond), context.DeadlineExceeded)
		for _, call := range inOrder {
			assert.Equal(t, call, <-served)
		}
	})
}

func TestThrottle_Hold_KeepsBackOneMethodAndDismissesItIfLong(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		through, started := newThrottle(10), time.Now()
		through.Hold("held", started.Add(time.Minute))
		outcome := make(chan error)
		go func() { outcome <- through.Wait(t.Context(), Call{Method: "held", Requests: 1}, time.Hour) }()
		synctest.Wait()
		require.NoError(t, through.Wait(t.Context(), Call{Method: "other", Tier: priority.Background, Requests: 1}, time.Second))
		through.Hold("held", started.Add(time.Minute))
		assert.ErrorIs(t, <-outcome, errHeld)
	})
}

func TestThrottle_Hear_ProcessesDivideALimitByTierAndGoOnAlone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, worker, indexer := newProvider(map[string]int{allMethods: 50}), newThrottle(0), newThrottle(0)
		cut := connect(t, worker, indexer)
		p.load(t, worker, 20, Call{Method: "simulate", Tier: priority.Action})
		p.load(t, worker, 20, Call{Method: "read", Tier: priority.Action})
		p.load(t, indexer, 1, Call{Method: "status", Tier: priority.Signed})
		p.load(t, indexer, 40, Call{Method: "snapshot", Tier: priority.Background})
		p.rates(3)
		passed, refused := p.rates(60)
		assert.Greater(t, passed[allMethods], 44.0)
		assert.Less(t, refused, 3.0)
		assert.Greater(t, passed["status"], 6.0)
		assert.Less(t, passed["snapshot"], 5.0, "another process's snapshots give way to actions")

		cut()
		p.rates(5)
		passed, refused = p.rates(60)
		assert.Greater(t, passed[allMethods], 40.0)
		assert.Less(t, refused, 4.0)
	})
}

func TestThrottle_SetSharedRate_HoldsForAllProcessesTogether(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, a, b := newProvider(nil), newThrottle(0), newThrottle(0)
		connect(t, a, b)
		for _, through := range []*Throttle{a, b} {
			through.SetSharedRate(40)
			p.load(t, through, 20, Call{Method: "read", Tier: priority.Action})
		}
		p.rates(2)
		passed, _ := p.rates(20)
		assert.InDelta(t, 40, passed[allMethods], 1)
	})
}

func TestDivide_PartsAddUpToTheRate(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Float64Range(0.5, 1000).Draw(t, "rate")
		demands := make([]byTier, rapid.IntRange(1, 5).Draw(t, "processes"))
		for i := range demands {
			demands[i] = byTier(rapid.SliceOfN(rapid.IntRange(0, 300), priority.Tiers, priority.Tiers).Draw(t, "demand"))
		}
		sum := 0.0
		for i, own := range demands {
			sum += divide(rate, own, slices.Concat(demands[:i], demands[i+1:]))
		}
		require.InDelta(t, rate, sum, 1e-6)
	})
}

func TestDivide_ALongLineCrowdsNoProcessOutOfItsTier(t *testing.T) {
	t.Parallel()
	landings, resends := byTier{priority.Signed: 20}, byTier{priority.Signed: 300}
	assert.InDelta(t, 20, divide(50, landings, []byTier{resends}), 1e-6)
}

func TestThrottle_Refused_CountsNoUnansweredCallAsPassed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		through := newThrottle(0)
		require.NoError(t, through.Wait(t.Context(), Call{Method: "read", Requests: 500}, 0))
		for range 100 {
			through.Taken("read")
		}
		for range refusalsToLearn {
			through.Refused("read", 1, time.Now())
		}
		time.Sleep(time.Second)
		assert.Equal(t, 9, through.BatchSize("read", 50), "a tenth of 90 a second")
	})
}
