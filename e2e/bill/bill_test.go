package bill

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/jackc/pgx/v5"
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

func TestServices_TenThousandIdleSandboxes_CostTwoCallsASecondAtMost(t *testing.T) {
	t.Parallel()
	stack := teststack.Processes(t, dev.Config{NoDemo: true, Chain: localnet.Config{SlotTime: localnet.DefaultSlotTime}})
	wallets := make([]string, 10_000)
	for i := range wallets {
		var wallet solana.PublicKey
		_, _ = rand.Read(wallet[:])
		wallets[i] = wallet.String()
	}
	conn, err := pgx.Connect(t.Context(), stack.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	// Every wallet is due for its routine scan, as in a fleet that has run for a while.
	_, err = conn.Exec(t.Context(), `
		WITH made AS (
			INSERT INTO sandboxes (id, owner_address, name, wallet_address) SELECT gen_random_uuid(), 'owner', wallet, wallet FROM unnest($1::text[]) wallet
			RETURNING id, wallet_address)
		INSERT INTO watched_addresses (address, sandbox_id, is_wallet, balance) SELECT wallet_address, id, true, 0 FROM made`, wallets)
	require.NoError(t, err)
	stack.Chain.ResetCalls()
	testenv.Eventually(t, "a round of balances to begin", func() bool { return stack.Chain.Calls()["getMultipleAccounts"] >= 2 })

	calls, took := meter(t, stack.Chain, 30*time.Second, func() {})
	require.LessOrEqual(t, float64(calls)/took.Seconds(), 2.0)
}
