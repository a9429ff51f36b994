package holdings_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/holdings"
)

func TestService_Read_AFleetThatPollsSharesItsCalls(t *testing.T) {
	w := newWorld(t)
	service, boxes := w.service(holdings.Config{}), make([]box, 40)
	for i := range boxes {
		boxes[i] = w.sandbox(sol)
	}
	poll := func() (calls map[string]int) {
		require.NoError(t, w.chain.AdvanceSlots(1))
		w.node.ResetCalls()
		var readers sync.WaitGroup
		for _, b := range boxes {
			readers.Go(func() {
				if read, err := service.Read(t.Context(), b.id, false); assert.NoError(t, err) {
					assert.False(t, read.Stale)
				}
			})
		}
		readers.Wait()
		return w.node.Calls()
	}
	w.node.SetFaults(localnet.Faults{Latency: 100 * time.Millisecond})
	// A slow machine can take so long that a search is due again.
	var calls map[string]int
	for try := 0; try < 10 && (calls == nil || calls["getTokenAccountsByOwner"] > 0); try++ {
		calls = poll()
	}
	t.Log(calls)
	require.Zero(t, calls["getTokenAccountsByOwner"])
	require.LessOrEqual(t, calls["getSignaturesForAddress"], len(boxes))
	require.LessOrEqual(t, calls["getMultipleAccounts"], len(boxes)/3)
}

func TestService_Read_APollerSeesEveryDepositAtOnce(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(holdings.Config{})
	keepPolling := func() {
		for range 3 {
			require.NoError(t, w.chain.AdvanceSlots(1))
			slot := w.chain.Slot()
			require.GreaterOrEqual(t, w.read(service, b).AsOfSlot, slot)
		}
	}
	keepPolling()
	w.fund(b, 7)
	require.EqualValues(t, sol+7, w.read(service, b).Sol)

	keepPolling()
	mint := w.give(b, localnet.MintOptions{Token2022: true}, 5)
	require.Len(t, w.read(service, b).Tokens, 1)

	keepPolling()
	_, err := w.chain.MintTo(mint, b.wallet, 4)
	require.NoError(t, err)
	require.EqualValues(t, 9, w.read(service, b).Tokens[0].Amount)

	keepPolling()
	w.node.Before("getSignaturesForAddress", localnet.Always(localnet.Result("[]")))
	w.give(b, localnet.MintOptions{}, 5)
	require.Len(t, w.read(service, b).Tokens, 2, "a node that lists nothing hides no deposit")
}
