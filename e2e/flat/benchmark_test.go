package flat

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	mainnetSlot = 400 * time.Millisecond
	// The load is this many requests at all times, from the agents of 32 other sandboxes of the same owner.
	busySandboxes, requestsAtOnce = 32, 1024
)

// BenchmarkLiquidate times one liquidation of FLAT_SANDBOXES sandboxes, 200 by default, that each hold 0.05 SOL of a coin.
// Run it with -benchtime 1x.
func BenchmarkLiquidate(b *testing.B) {
	count := must(strconv.Atoi(cmp.Or(os.Getenv("FLAT_SANDBOXES"), "200")))(b)
	for _, run := range []struct {
		name   string
		coins  int
		loaded bool
	}{{"twenty_coins", 20, false}, {"one_coin", 1, false}, {"twenty_coins_under_load", 20, true}, {"one_coin_under_load", 1, true}} {
		b.Run(run.name, func(b *testing.B) {
			stack := teststack.Start(b, teststack.Options{Pump: true, SlotTime: mainnetSlot})
			coins := make([]solana.PublicKey, run.coins)
			for i := range coins {
				coins[i] = newCoin(b, stack)
			}
			for b.Loop() {
				b.StopTimer()
				owner := stack.NewOwner(b)
				selection := only(holders(b, owner, count, sol/20, coins...)...)
				must(owner.Pause(b.Context(), selection))(b)
				stop := func() {}
				if run.loaded {
					stop = flood(b, owner)
				}
				b.StartTimer()
				results := must(owner.Liquidate(b.Context(), sandbox.LiquidationRequest{Selection: selection}, client.ActOptions{}))(b)
				b.StopTimer()
				stop()
				sales := 0
				for _, result := range results {
					require.Empty(b, result.Remaining)
					require.Equal(b, 1, landed(result))
					sales += len(result.Actions)
				}
				b.ReportMetric(float64(sales-count), "retries")
				b.StartTimer()
			}
		})
	}
}

// flood returns once the load is at full strength. Its stop reports how many actions a second landed meanwhile.
func flood(b *testing.B, owner *teststack.Owner) (stop func()) {
	boxes := make([]*teststack.Sandbox, busySandboxes)
	for i := range boxes {
		boxes[i] = owner.NewSandbox(b, teststack.BaselineRules, sol)
	}
	ctx, cancel := context.WithCancel(b.Context())
	var agents, warm sync.WaitGroup
	var done atomic.Int64
	warm.Add(requestsAtOnce)
	for i := range requestsAtOnce {
		agents.Go(func() {
			for first := sync.OnceFunc(warm.Done); ctx.Err() == nil; first() {
				record, err := boxes[i%len(boxes)].ActJSON(ctx, []byte(teststack.Transfer(owner.Address, 1000)), client.ActOptions{})
				if err == nil && record.Status == sandbox.StatusLanded {
					done.Add(1)
				}
			}
		})
	}
	warm.Wait()
	began, before := time.Now(), done.Load()
	return func() {
		b.ReportMetric(float64(done.Load()-before)/time.Since(began).Seconds(), "other-actions/s")
		cancel()
		agents.Wait()
	}
}
