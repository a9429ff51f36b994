package indexer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/indexer"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestIndexer_Run_ALoneActionCostsAFewCallsUnderEitherFinality(t *testing.T) {
	t.Parallel()
	for name, finality := range map[string]int{"immediate": 0, "32 blocks": 32} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{Stack: teststack.Start(t, teststack.Options{Indexers: teststack.None}), t: t}
			r.Chain.SetFinality(finality)
			box := r.NewSandbox(t, teststack.BaselineRules, sol)
			r.index(r.Deps, indexer.Config{})
			testenv.Eventually(t, "the subscription", func() bool { return r.Chain.Calls()["slotSubscribe"] > 0 })
			r.Chain.ResetCalls()

			asked := r.Chain.Slot()
			record, err := box.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(sol/2)), client.ActOptions{})
			require.NoError(t, err)
			r.record(action{box, record.ID}, func(record *sandbox.Record) bool { return record.Finalized })
			calls := r.Chain.Calls()
			t.Log(calls)
			require.Equal(t, 1, calls["getTransaction"])
			require.Zero(t, calls["getSlot"])
			// On a busy machine the send can take some slots, each of which is worth a look.
			require.LessOrEqual(t, calls["getSignatureStatuses"], int(record.Slot-asked)+3)
			require.LessOrEqual(t, calls["getEpochInfo"], 3)
		})
	}
}
