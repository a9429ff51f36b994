package webhooks_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/database"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/webhooks"
	"paddock/sandbox"
)

var warningStack = teststack.Shared(teststack.Options{})

// deposit pays a wallet and records that.
func deposit(t *testing.T, box *teststack.Sandbox, lamports uint64) {
	t.Helper()
	stack := warningStack(t)
	_, err := stack.Chain.Send([]solana.Instruction{system.NewTransferInstruction(lamports, stack.Chain.Faucet(), box.Wallet).Build()})
	require.NoError(t, err)
	require.NoError(t, stack.Chain.Finalize())
	job := backfill.Backfill{Store: stack.Store, Node: stack.RPC, Registry: stack.Registry, Scope: backfill.Scope{Sandbox: box.ID, Key: box.ID}}
	_, err = job.Import(t.Context())
	require.NoError(t, err)
}

func awaitNone(t *testing.T, what, rows string, args ...any) {
	t.Helper()
	testenv.Eventually(t, what, func() (none bool) {
		require.NoError(t, database.Of(warningStack(t).Store).QueryRow(t.Context(), `SELECT NOT EXISTS (SELECT FROM `+rows+`)`, args...).Scan(&none))
		return none
	})
}

func TestDeposit_IsSentToThoseWhoNameIt_AndNotForATransactionThatBringsNothing(t *testing.T) {
	t.Parallel()
	box := warningStack(t).NewSandbox(t, "", 0)
	deposits, usual := listen(t, box.Owner, accept, "Deposit.Received"), listen(t, box.Owner, accept)

	deposit(t, box, teststack.SOL)
	deposit(t, box, 0)
	_, payload := deposits.next(t)
	assert.Equal(t, webhooks.EventDepositReceived, payload.Type)
	assert.Equal(t, "1000000000", payload.Data.Action.SolDelta.String())
	awaitNone(t, "all to be delivered", `webhook_deliveries WHERE sandbox_id = $1`, box.ID)
	assert.Empty(t, deposits.received)
	for len(usual.received) > 0 {
		_, payload := usual.next(t)
		assert.Equal(t, webhooks.EventActionCompleted, payload.Type)
	}
}

func TestWarnings_ALowBalance_IsSentOnceUntilTheWalletIsRefilled(t *testing.T) {
	t.Parallel()
	box := warningStack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	low := listen(t, box.Owner, accept, webhooks.EventBalanceLow)
	early := listenWith(t, box.Owner, accept, sandbox.WebhookSpec{Events: []string{webhooks.EventBalanceLow}, LowLamports: new(sandbox.Amount(teststack.SOL / 2))})
	withdraw := func(lamports uint64) {
		box.Land(t, teststack.Withdraw(lamports-5000))
		_, err := box.Holdings(t.Context(), true)
		require.NoError(t, err)
	}
	requireBalance := func(hook *receiver, want sandbox.Amount) {
		_, payload := hook.next(t)
		require.Equal(t, webhooks.EventBalanceLow, payload.Type)
		require.Equal(t, want, *payload.Data.BalanceLamports)
	}

	withdraw(600_000_000)
	requireBalance(early, 400_000_000)
	withdraw(395_000_000)
	requireBalance(low, 5_000_000)

	deposit(t, box, teststack.SOL)
	awaitNone(t, "the warnings to pass", `webhook_warnings WHERE sandbox_id = $1`, box.ID)
	withdraw(1_003_000_000)
	requireBalance(low, 2_000_000)
	requireBalance(early, 2_000_000)

	_, err := box.Owner.CreateWebhook(t.Context(), sandbox.WebhookSpec{URL: warningStack(t).APIURL, LowLamports: new(sandbox.Amount(1))})
	require.ErrorContains(t, err, "goes with the event balance.low")
}

func TestWarnings_ALimitNearlyUsed_IsSentOnce_AndASharedBudgetOnceForAll(t *testing.T) {
	t.Parallel()
	const rules = `{"version": 3, "programs": [], "transferAllowlist": [], "limits": {"window": {"lamports": "1000000", "windowSeconds": 3600}}}`
	owner := warningStack(t).NewOwner(t)
	first, second := owner.NewSandbox(t, rules, teststack.SOL), owner.NewSandbox(t, rules, teststack.SOL)
	_, err := owner.SetBudget(t.Context(), "all", sandbox.BudgetTerms{Lamports: new(sandbox.Amount(2_000_000)), WindowSeconds: 3600})
	require.NoError(t, err)
	near := listen(t, owner, accept, webhooks.EventLimitNear)
	spend := func(box *teststack.Sandbox, lamports uint64) {
		box.Land(t, teststack.Transfer(owner.Address, lamports-5000))
	}

	spend(second, 700_000)
	spend(first, 850_000)
	_, payload := near.next(t)
	assert.Equal(t, []any{webhooks.EventLimitNear, first.ID, sandbox.MeterOutflow, sandbox.Amount(850_000)},
		[]any{payload.Type, payload.Data.SandboxID, payload.Data.Limit.Meter, payload.Data.Limit.Used})

	spend(first, 60_000)
	_, payload = near.next(t)
	assert.Equal(t, sandbox.Meter("budget:all"), payload.Data.Limit.Meter)

	spend(second, 100_000)
	_, payload = near.next(t)
	assert.Equal(t, []any{second.ID, sandbox.MeterOutflow}, []any{payload.Data.SandboxID, payload.Data.Limit.Meter})
	awaitNone(t, "all to be delivered", `webhook_deliveries WHERE sandbox_id = ANY($1::uuid[])`, []string{first.ID, second.ID})
	assert.Empty(t, near.received)
}
