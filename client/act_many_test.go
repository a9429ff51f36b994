package client_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func withdrawals(t *testing.T, box *teststack.Sandbox, amounts ...uint64) (batch []client.BatchAction) {
	t.Helper()
	for _, lamports := range amounts {
		action, err := sandbox.ParseAction([]byte(teststack.Withdraw(lamports)))
		require.NoError(t, err)
		batch = append(batch, client.BatchAction{Sandbox: box.Name, Request: *action})
	}
	return batch
}

func TestClient_ActMany_LostAnswersRunEachOnce(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, losing(2))
	require.NoError(t, err)

	outcomes := agent.ActMany(teststack.Context(t), withdrawals(t, box, 1, 2*teststack.SOL, 10), 0)
	require.NoError(t, errors.Join(outcomes[0].Err, outcomes[2].Err))
	require.True(t, outcomes[0].Record.Replayed && outcomes[2].Record.Done())
	require.Equal(t, sandbox.CodeInsufficientFunds, refusalOf(t, outcomes[1].Err).Code)
	require.Equal(t, teststack.SOL+11, stack.Chain.Balance(box.Owner.Address))
}

func TestClient_ActMany_UnknownOutcomesCarryTheirKeys(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, losing(100), client.WithRetries(1))
	require.NoError(t, err)

	outcomes := agent.ActMany(ctx, withdrawals(t, box, 1, 10), 0)
	require.Len(t, outcomes, 2)
	for _, outcome := range outcomes {
		unknown, is := errors.AsType[*client.UnknownOutcomeError](outcome.Err)
		require.True(t, is, "got %v", outcome.Err)
		require.Equal(t, outcome.IdempotencyKey, unknown.IdempotencyKey)
		record, err := box.ActionByKey(ctx, unknown.IdempotencyKey)
		require.NoError(t, err)
		require.Equal(t, sandbox.StatusLanded, record.Status)
	}
	require.Equal(t, teststack.SOL+11, stack.Chain.Balance(box.Owner.Address))
}
