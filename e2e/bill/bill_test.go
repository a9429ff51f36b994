package bill

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// meter counts all calls, subscriptions included, from before the work until the window has passed.
func meter(t *testing.T, chain *localnet.Chain, window time.Duration, work func()) (calls int, took time.Duration) {
	chain.ResetCalls()
	started := time.Now()
	work()
	time.Sleep(window - time.Since(started))
	byMethod := chain.Calls()
	took = time.Since(started)
	for _, count := range byMethod {
		calls += count
	}
	t.Logf("%d calls in %s: %v", calls, took.Round(time.Second), byMethod)
	return calls, took
}

func TestServices_IdleAndAroundALoneAction_KeepToTheirBill(t *testing.T) {
	for name, finality := range map[string]int{"immediate": 0, "32 blocks": 32} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack := teststack.Processes(t, dev.Config{NoDemo: true, Chain: localnet.Config{SlotTime: localnet.DefaultSlotTime}})
			stack.Chain.SetFinality(finality)
			box := teststack.NewOwnerOn(t, stack).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
			testenv.Eventually(t, "the deposit's scan to end", func() bool {
				for _, err := range box.Owned.History(t.Context(), sandbox.HistoryQuery{}) {
					return err == nil && stack.Chain.Calls()["getTokenAccountsByOwner"] >= 2
				}
				return false
			})

			idle, took := meter(t, stack.Chain, 30*time.Second, func() {})
			require.LessOrEqual(t, float64(idle)/took.Seconds(), 0.3)

			var slots uint64
			lone, _ := meter(t, stack.Chain, 10*time.Second, func() {
				asked := stack.Chain.Slot()
				slots = box.Land(t, teststack.Withdraw(teststack.SOL/2)).Slot - asked
			})
			// An action lands within two slots unless the machine is busy, and each further slot is worth a look.
			require.LessOrEqual(t, lone, 18+max(int(slots)-2, 0))
		})
	}
}
