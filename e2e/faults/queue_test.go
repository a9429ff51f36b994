package faults

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

func TestRedis_WipedOrRestarted_LosesNoAction(t *testing.T) {
	play(t, teststack.Options{Workers: teststack.None}, func(s *scene) {
		wiped := s.start()
		require.NoError(t, s.Redis.FlushAll(t.Context()).Err())
		restarted := s.start()
		s.RedisServer.Kill()
		require.NoError(t, s.RedisServer.Start(t.Context()))
		s.StartWorker()
		requireEnd(t, s.box, wiped, sandbox.StatusLanded)
		requireEnd(t, s.box, restarted, sandbox.StatusLanded)
	})
}

func TestRedis_Unreachable_ActionsStillRun(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.RedisServer.Kill()
		s.box.Land(t, pay(s.box))
		require.NoError(t, s.RedisServer.Start(t.Context()))
		s.box.Land(t, pay(s.box))
		s.RedisServer.Freeze()
		defer s.RedisServer.Thaw()
		s.box.Land(t, pay(s.box))
	})
}

func TestQueue_OneTaskDeliveredTwiceAtOnce_SignsOnce(t *testing.T) {
	play(t, teststack.Options{Workers: 2}, func(s *scene) {
		// No delivery gets its trial's answer until all have asked.
		const deliveries = 6
		var asked atomic.Int32
		all := make(chan struct{})
		s.Chain.After("simulateTransaction", func(call *localnet.Call) *localnet.Reply {
			if asked.Add(1) == deliveries {
				close(all)
			}
			select {
			case <-all:
			case <-call.Context.Done():
			}
			return nil
		})
		id, queue := s.start(), asynq.NewClientFromRedisClient(s.Redis)
		for range deliveries - 1 {
			_, err := queue.Enqueue(asynq.NewTask("action", []byte(id)), asynq.Queue("actions-0"))
			require.NoError(t, err)
		}
		receive(t, "every delivery to be under way", all)
		requireEnd(t, s.box, id, sandbox.StatusLanded)
	})
}

func TestQueue_AFlood_IsTurnedAwayAndStarvesNobody(t *testing.T) {
	const depth = 400
	options := teststack.Options{Workers: teststack.None, API: api.Config{MaxQueueDepth: depth}, Worker: jobs.WorkerConfig{Concurrency: 4}}
	play(t, options, func(s *scene) {
		stop := s.StartWorker()
		other := s.NewSandbox(t, rules, teststack.SOL)
		stop()
		flooder, err := client.New(s.APIURL, s.box.AgentKey, client.WithRetries(0))
		require.NoError(t, err)
		var (
			accepted atomic.Int32
			refusals sync.Map
			flood    sync.WaitGroup
		)
		for range 8 {
			flood.Go(func() {
				for range depth {
					_, err := flooder.Sandbox(s.box.ID).ActJSON(t.Context(), []byte(pay(s.box)), client.ActOptions{Wait: client.NoWait})
					if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
						refusals.Store(refusal.Code, refusal.RetryAfterSeconds)
						return
					}
					accepted.Add(1)
				}
			})
		}
		flood.Wait()
		retryAfter, _ := refusals.Load(sandbox.CodeAPIUnavailable)
		require.Equal(t, 1, retryAfter)
		require.InDelta(t, depth/2, accepted.Load(), 20)

		id := start(t, other, pay(other))
		s.StartWorker()
		signed := *requireEnd(t, other, id, sandbox.StatusLanded).Timeline.SignedAt
		ahead := 0
		for _, record := range settled(t, s.box) {
			if record.Timeline.SignedAt.Before(signed) {
				ahead++
			}
		}
		require.Less(t, ahead, depth/3)
	})
}

func TestQueue_Full_StillAnswersAReplayAndLetsTheOwnerOut(t *testing.T) {
	options := teststack.Options{Workers: teststack.None, API: api.Config{MaxQueueDepth: 2}}
	play(t, options, func(s *scene) {
		agent, err := client.New(s.APIURL, s.box.AgentKey, client.WithRetries(0))
		require.NoError(t, err)
		ask := func(key, action string) (*sandbox.Record, error) {
			return agent.Sandbox(s.box.ID).ActJSON(t.Context(), []byte(action), client.ActOptions{IdempotencyKey: key, Wait: client.NoWait})
		}
		codeOf := func(_ *sandbox.Record, err error) sandbox.Code {
			if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
				return refusal.Code
			}
			return ""
		}
		stop := s.StartWorker()
		finished, other := s.box.Land(t, pay(s.box)), s.NewSandbox(t, rules, teststack.SOL)
		stop()
		fillers := 0
		testenv.Eventually(t, "the queue to fill", func() bool {
			fillers++
			return codeOf(ask(strconv.Itoa(fillers), pay(s.box))) == sandbox.CodeAPIUnavailable
		})

		replay, err := ask(finished.IdempotencyKey, pay(s.box))
		require.NoError(t, err)
		require.Equal(t, []any{finished.ID, true}, []any{replay.ID, replay.Replayed})
		require.Equal(t, sandbox.CodeIdempotencyKeyReused, codeOf(ask(finished.IdempotencyKey, teststack.Withdraw(1))))
		require.Equal(t, sandbox.CodeNotFound, codeOf(s.box.ActionByKey(t.Context(), strconv.Itoa(fillers))))
		_, err = other.Owned.ActJSON(t.Context(), []byte(teststack.Withdraw(1)), client.ActOptions{Wait: client.NoWait})
		require.NoError(t, err)
		s.StartWorker()
	})
}

// With its one shared slot held by an ordinary action, a worker still signs for the owner, and still takes an exit.
func TestQueue_EverySlotBusy_WithdrawalsAndExitsStillRun(t *testing.T) {
	play(t, teststack.Options{Worker: jobs.WorkerConfig{Concurrency: 1}}, func(s *scene) {
		other := s.NewSandbox(t, rules, teststack.SOL)
		var first, slotFreed atomic.Bool
		held, release := make(chan struct{}), make(chan struct{})
		s.Chain.Before("simulateTransaction", func(call *localnet.Call) *localnet.Reply {
			if first.CompareAndSwap(false, true) {
				close(held)
				select {
				case <-release:
				case <-call.Context.Done():
					slotFreed.Store(true)
				}
			}
			return nil
		})
		ordinary := s.start()
		receive(t, "the slot to be taken", held)

		withdrawal, err := other.Owned.ActJSON(t.Context(), []byte(teststack.Withdraw(1)), client.ActOptions{Wait: client.NoWait})
		require.NoError(t, err)
		// The rules enable no program, so the sale ends as soon as a worker has taken it.
		exit := start(t, s.box, teststack.SellAll(s.box.Wallet))
		await(t, other, withdrawal.ID, "signed", func(r *sandbox.Record) bool { return r.Signature != "" })
		requireEnd(t, s.box, exit, sandbox.StatusRejected)
		require.False(t, slotFreed.Load())
		close(release)
		requireEnd(t, s.box, ordinary, sandbox.StatusLanded)
	})
}

func TestQueue_ASlowWorker_TurnsAwayOnlyWhatWouldGoStale(t *testing.T) {
	play(t, teststack.Options{Worker: jobs.WorkerConfig{Concurrency: 1}}, func(s *scene) {
		agent, err := client.New(s.APIURL, s.box.AgentKey, client.WithRetries(0))
		require.NoError(t, err)
		ask := func(seconds string) error {
			_, err := agent.Sandbox(s.box.ID).ActJSON(t.Context(), []byte(validFor(seconds, pay(s.box))), client.ActOptions{Wait: client.NoWait})
			return err
		}
		s.Chain.SetFaults(localnet.Faults{Latency: 300 * time.Millisecond})
		testenv.Eventually(t, "a short deadline to be turned away", func() bool {
			require.NoError(t, ask("3600"))
			refusal, refused := errors.AsType[*sandbox.Refusal](ask("1"))
			return refused && refusal.Code == sandbox.CodeAPIUnavailable && refusal.ActionID == ""
		})
		require.NoError(t, ask("3600"))
		s.Chain.SetFaults(localnet.Faults{})
	})
}
