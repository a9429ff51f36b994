package jobs

import (
	"math"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
	"paddock/sandbox"
	"paddock/store"
)

func arriving(owner string, sandboxID uuid.UUID, tier priority.Tier) arrival {
	return arrival{owner: owner, sandboxID: sandboxID, tier: tier, validFor: 10 * time.Second}
}

// flood joins until the backlog refuses, and gives how many got in.
func flood(b *backlog, maxDepth int, capacity float64, next func() arrival) (accepted int, refusal *sandbox.Refusal) {
	for ; ; accepted++ {
		if _, refusal = b.join(next(), maxDepth, capacity); refusal != nil {
			return accepted, refusal
		}
	}
}

func TestBacklog_Join_KeepsHalfTheQueueFromAFlood(t *testing.T) {
	t.Parallel()
	const maxDepth = 1000
	b, flooder := newBacklog(Deps{}), uuid.New()

	accepted, _ := flood(b, maxDepth, 0, func() arrival { return arriving("a", flooder, priority.Action) })
	require.Equal(t, maxDepth/2, accepted)
	accepted, refusal := flood(b, maxDepth, 0, func() arrival { return arriving("a", uuid.New(), priority.Action) })
	require.Equal(t, maxDepth/2, accepted)
	require.Equal(t, sandbox.CodeAPIUnavailable, refusal.Code)
	require.Equal(t, sandbox.RetrySameKey, refusal.RetryWith)

	for _, tier := range []priority.Tier{priority.Owner, priority.Exit} {
		lane, refusal := b.join(arriving("a", flooder, tier), maxDepth, 0)
		require.Nil(t, refusal, "the way out is open")
		require.Equal(t, queue.Lane{Tier: tier}, lane)
	}
}

func TestBacklog_Join_RefusesByWaitAndNotByDepth(t *testing.T) {
	t.Parallel()
	acceptedAt := func(capacity float64, validFor, maxWait time.Duration) int {
		accepted, refusal := flood(newBacklog(Deps{}), defaultMaxQueueDepth, capacity, func() arrival {
			return arrival{owner: "a", sandboxID: uuid.New(), tier: priority.Action, validFor: validFor, maxWait: maxWait}
		})
		require.Contains(t, refusal.Message, "would be queued for about")
		require.Positive(t, refusal.RetryAfterSeconds)
		return accepted
	}
	// The second lane has half the workers, and may hold three quarters of the time allowed.
	require.Equal(t, 16+38, acceptedAt(10, 10*time.Second, 0))
	require.Equal(t, 16+226, acceptedAt(10, time.Minute, 0))
	require.Equal(t, 16+38, acceptedAt(10, time.Minute, 10*time.Second))
	require.Equal(t, 16+256+2501, acceptedAt(1000, 10*time.Second, 0))
}

func TestBacklog_Join_TakesAFewExitsAtATimeFromASandbox(t *testing.T) {
	t.Parallel()
	b, box := newBacklog(Deps{}), uuid.New()
	var tiers []priority.Tier
	for range exitsAtOnce + 1 {
		lane, _ := b.join(arriving("a", box, priority.Exit), defaultMaxQueueDepth, 0)
		tiers = append(tiers, lane.Tier)
	}
	require.Equal(t, []priority.Tier{priority.Exit, priority.Exit, priority.Exit, priority.Exit, priority.Action}, tiers)
}

func TestBacklog_Join_NoFloodKeepsAnotherOwnerFromTheFirstLane(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		b, tiers := newBacklog(Deps{}), rapid.SampledFrom(queue.Tiers)
		for range rapid.IntRange(1, 4).Draw(t, "floods") {
			tier, boxes := tiers.Draw(t, "tier"), rapid.IntRange(1, 250).Draw(t, "sandboxes")
			for i := range rapid.IntRange(1, 1000).Draw(t, "actions") {
				_, _ = b.join(arriving("flooder", uuid.UUID{byte(i % boxes)}, tier), defaultMaxQueueDepth, 100)
			}
		}
		tier := tiers.Draw(t, "the other's tier")
		lane, refusal := b.join(arriving("other", uuid.New(), tier), defaultMaxQueueDepth, 100)
		require.Nil(t, refusal)
		require.Equal(t, queue.Lane{Tier: tier}, lane)
		require.LessOrEqual(t, int(b.lanes[tier][0]), places[0].owner+1)
	})
}

func TestTierOf_ReadsTheRequest(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	const sell, buy = `{"program":"Pump.fun","instruction":"sell"}`, `{"program":"Pump.fun","instruction":"buy"}`
	invoke := func(instructions string) string {
		return `{"action":"invoke","args":{"instructions":[` + instructions + `]}}`
	}
	for request, want := range map[string]priority.Tier{
		`{"action":"call","args":{"program":"pump.fun","function":"SELL"}}`: priority.Exit,
		`{"action":"call","args":{"program":"PumpSwap","function":"sell"}}`: priority.Exit,
		`{"action":"call","args":{"program":"Pump.fun","function":"buy"}}`:  priority.Action,
		`{"action":"withdraw","args":{"lamports":"all"}}`:                   priority.Action,
		`{"action":"swap","args":{"from":"M","to":"sol","amount":"all"}}`:   priority.Exit,
		`{"action":"swap","args":{"from":"SOL","to":"M","amount":"1"}}`:     priority.Action,
		`{"action":"swap","args":{"from":"N","to":"M","amount":"1"}}`:       priority.Action,
		invoke(sell): priority.Exit,
		invoke(`{"program":"Token","instruction":"close_account"}`): priority.Exit,
		invoke(sell + "," + buy):                                    priority.Action,
		invoke(`{"program":"Nothing","instruction":"sell"}`):        priority.Action,
	} {
		action, err := sandbox.ParseAction([]byte(request))
		require.NoError(t, err)
		outline := registry.Outline(action)
		require.Equal(t, want, tierOf(registry, store.AsAgent(uuid.New()), action, &outline), request)
		require.Equal(t, priority.Owner, tierOf(registry, store.AsOwner(), action, &outline))
	}
}

func TestPace_FollowsAttemptsAndForgetsThem(t *testing.T) {
	t.Parallel()
	var p pace
	now := time.Now()
	p.observe(time.Second, now)
	p.observe(3*time.Second, now)
	require.Equal(t, 2*time.Second, p.at(now))
	require.True(t, wouldGoStale(8*time.Second, 2*time.Second, p.at(now)))
	require.False(t, wouldGoStale(6*time.Second, 4*time.Second, p.at(now)))
	require.False(t, wouldGoStale(0, time.Second, p.at(now)), "a new action is always tried")

	later := now.Add(2 * paceLife)
	require.Zero(t, p.at(later))
	p.observe(time.Millisecond, later)
	require.Equal(t, time.Millisecond, p.at(later))
}

func TestThroughput_IsKnownOnlyDuringABacklog(t *testing.T) {
	t.Parallel()
	var measured throughput
	now := time.Now()
	run := func(seconds, perSecond int, backlogged bool) float64 {
		for range seconds * perSecond {
			now = now.Add(time.Second / time.Duration(perSecond))
			measured.observe(backlogged, now)
		}
		return measured.at(now)
	}
	require.True(t, math.IsInf(run(5, 10, false), 1))
	require.InDelta(t, 100, run(2, 100, true), 2)
	require.InDelta(t, 50, run(20, 50, true), 2)
	require.True(t, math.IsInf(run(2, 10, false), 1))
}
