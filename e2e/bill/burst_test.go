package bill

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// BenchmarkIndexer_Burst counts the indexer's calls while 50 sandboxes make 8 buys a second for 30 seconds.
func BenchmarkIndexer_Burst(b *testing.B) {
	const sandboxes, perSecond, buys = 50, 8, 240
	var indexers *localnet.Endpoint
	stack := teststack.Processes(b, dev.Config{NoDemo: true, Chain: localnet.Config{Pump: true, SlotTime: localnet.DefaultSlotTime},
		Env: func(stack *dev.Stack, service string, _ int) []string {
			if service != dev.Indexer {
				return nil
			}
			var err error
			indexers, err = stack.Chain.NewEndpoint()
			require.NoError(b, err)
			return []string{"A4_RPC_URL=" + indexers.URL(), "A4_WS_URL=" + indexers.WSURL()}
		}})
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(b, err)
	owner, boxes := teststack.NewOwnerOn(b, stack), make([]*teststack.Sandbox, sandboxes)
	for i := range boxes {
		boxes[i] = owner.NewSandbox(b, `{"version": 3, "programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}]}`, teststack.SOL)
	}

	indexers.ResetCalls()
	var buying sync.WaitGroup
	pace := time.NewTicker(time.Second / perSecond)
	defer pace.Stop()
	for i := range buys {
		<-pace.C
		buying.Go(func() {
			record, err := boxes[i%sandboxes].ActJSON(teststack.Context(b), []byte(teststack.Buy(mint, 100_000)), client.ActOptions{})
			if assert.NoError(b, err) {
				assert.Equal(b, sandbox.StatusLanded, record.Status)
			}
		})
	}
	buying.Wait()
	calls := 0
	for _, count := range indexers.Calls() {
		calls += count
	}
	b.Log(indexers.Calls())
	b.ReportMetric(float64(calls)/buys, "calls/buy")
}
