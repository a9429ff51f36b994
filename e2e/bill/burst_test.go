package bill

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const burstSandboxes, burstSeconds = 50, 30

var burstChain = localnet.Config{Pump: true, SlotTime: localnet.DefaultSlotTime}

// setUpBurst gives a function that makes buys at a steady rate, whatever the answers. Every one must land.
func setUpBurst(b *testing.B, stack *dev.Stack) (burst func(perSecond int)) {
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(b, err)
	owner, boxes := teststack.NewOwnerOn(b, stack), make([]*teststack.Sandbox, burstSandboxes)
	for i := range boxes {
		boxes[i] = owner.NewSandbox(b, `{"version": 3, "programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}]}`, teststack.SOL)
	}
	return func(perSecond int) {
		var buying sync.WaitGroup
		pace := time.NewTicker(time.Second / time.Duration(perSecond))
		defer pace.Stop()
		for i := range perSecond * burstSeconds {
			<-pace.C
			buying.Go(func() {
				record, err := boxes[i%len(boxes)].ActJSON(teststack.Context(b), []byte(teststack.Buy(mint, 100_000)), client.ActOptions{})
				if assert.NoError(b, err) {
					assert.Equal(b, sandbox.StatusLanded, record.Status)
				}
			})
		}
		buying.Wait()
	}
}

func reportCalls(b *testing.B, calls map[string]int, perSecond int) {
	total := 0
	for _, count := range calls {
		total += count
	}
	b.Log(calls)
	b.ReportMetric(float64(total)/float64(perSecond*burstSeconds), "calls/buy")
}

// BenchmarkIndexer_Burst counts the indexer's calls alone.
func BenchmarkIndexer_Burst(b *testing.B) {
	const perSecond = 8
	var indexers *localnet.Endpoint
	burst := setUpBurst(b, teststack.Processes(b, dev.Config{NoDemo: true, Chain: burstChain,
		Env: func(stack *dev.Stack, service string, _ int) []string {
			if service != dev.Indexer {
				return nil
			}
			var err error
			indexers, err = stack.Chain.NewEndpoint()
			require.NoError(b, err)
			return []string{"A4_RPC_URL=" + indexers.URL(), "A4_WS_URL=" + indexers.WSURL()}
		}}))
	indexers.ResetCalls()
	burst(perSecond)
	reportCalls(b, indexers.Calls(), perSecond)
}

// BenchmarkProvider_Capped counts every call, refused ones too, at a provider that is slow, capped and loses sends.
func BenchmarkProvider_Capped(b *testing.B) {
	const callsPerSecond, latency, dropEvery = 50, 80 * time.Millisecond, 3
	for _, perSecond := range []int{8, 10} {
		b.Run(fmt.Sprint(perSecond, "_a_second"), func(b *testing.B) {
			stack := teststack.Processes(b, dev.Config{NoDemo: true, Chain: burstChain})
			burst := setUpBurst(b, stack)
			allowance := rate.NewLimiter(callsPerSecond, callsPerSecond)
			var sends atomic.Int64
			stack.Chain.SetFaults(localnet.Faults{Latency: latency})
			stack.Chain.Before("", func(call *localnet.Call) *localnet.Reply {
				if !allowance.Allow() {
					return localnet.RateLimited(localnet.BodyJSONRPC, time.Second)
				}
				if call.Method == "sendTransaction" && sends.Add(1)%dropEvery == 0 {
					return localnet.Accept(localnet.Drop)
				}
				return nil
			})
			stack.Chain.ResetCalls()
			burst(perSecond)
			reportCalls(b, stack.Chain.Calls(), perSecond)
		})
	}
}
