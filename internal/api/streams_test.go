package api_test

import (
	"net/http"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func awaitDone(t *testing.T, stream *client.Stream[sandbox.Update], id string) *sandbox.Record {
	t.Helper()
	for {
		if record := must(stream.Next())(t).Action; record != nil && record.ID == id && record.Done() {
			return record
		}
	}
}

func awaitSandbox(t *testing.T, stream *client.Stream[sandbox.Update]) *sandbox.Summary {
	t.Helper()
	for {
		if summary := must(stream.Next())(t).Sandbox; summary != nil {
			return summary
		}
	}
}

func streamEnd[T any](stream *client.Stream[T]) *sandbox.Refusal {
	defer stream.Close()
	for {
		if event, err := stream.Next(); err != nil {
			return refused(event, err)
		}
	}
}

func TestStream_FollowsASandboxFromAnotherInstance(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	sibling := box.Owner.NewSandbox(t, "", 0)
	box.Refused(t, "earlier", sandbox.CodeRequestInvalid)
	stream := must(agentAt(t, stack.APIURLs[1], box).Stream(ctx))(t)

	sibling.Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing)
	landed := box.Land(t, teststack.Withdraw(1000))
	for seen := map[sandbox.Status]bool{}; ; {
		record := must(stream.Next())(t).Action
		require.Equal(t, landed.ID, record.ID, "neither the past nor another sandbox shows")
		if record.Done() {
			assert.Equal(t, landed.SolDelta, record.SolDelta)
			break
		}
		require.False(t, seen[record.Status], "each stage comes once")
		seen[record.Status] = true
	}

	must(box.Owned.SetLabels(ctx, "private"))(t)
	assert.Empty(t, awaitSandbox(t, stream).Labels)
	must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	assert.Equal(t, sandbox.StatePaused, awaitSandbox(t, stream).Status)
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	assert.Equal(t, sandbox.CodeGrantMissing, streamEnd(stream).Code)
}

func TestStream_FollowsAnOwnersLabelledSandboxes(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	unlabelled, stranger := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	owner := must(client.ResumeOwner(stack.APIURLs[1], tokenOf(t, unlabelled.Owner), nil))(t)
	stream := must(owner.Stream(ctx, "Night"))(t)

	later := unlabelled.Owner.NewSandbox(t, "", 0)
	must(stranger.Owned.SetLabels(ctx, "night"))(t)
	must(later.Owned.SetLabels(ctx, "night"))(t)
	assert.Equal(t, later.ID, must(stream.Next())(t).Sandbox.ID)
	for _, box := range []*teststack.Sandbox{unlabelled, stranger, later} {
		box.Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing)
	}
	assert.Equal(t, later.Name, must(stream.Next())(t).Action.SandboxName)

	require.NoError(t, owner.SignOut(ctx))
	assert.Equal(t, sandbox.CodeUnauthorized, streamEnd(stream).Code)
}

func TestStreamAccount_FollowsChangesUntilTheTermsChange(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	assert.Equal(t, sandbox.CodeReadOutOfScope, refused(box.StreamAccount(ctx, solana.NewWallet().PublicKey().String())).Code)

	open := func() *client.Stream[sandbox.AccountView] {
		return must(agentAt(t, stack.APIURLs[1], box).StreamAccount(ctx, box.Wallet.String()))(t)
	}
	stream := open()
	assert.Equal(t, sandbox.Amount(sol), must(stream.Next())(t).Lamports)
	must(stack.Chain.Airdrop(box.Wallet, 5))(t)
	assert.Equal(t, sandbox.Amount(sol+5), must(stream.Next())(t).Lamports)
	must(box.Owned.SetRules(ctx, []byte(cappedRules)))(t)
	assert.Equal(t, sandbox.CodeReadOutOfScope, streamEnd(stream).Code)

	stream = open()
	box.AgentKey = must(box.Owner.RotateKey(ctx, box.AgentName, sandbox.KeySpec{}))(t).Key
	assert.Equal(t, sandbox.CodeUnauthorized, streamEnd(stream).Code)

	stream = open()
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	assert.Equal(t, sandbox.CodeGrantMissing, streamEnd(stream).Code)
}

func TestStream_OpenOnesAreLimited(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box, other := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	url, _ := startAPI(t, stack, api.Config{MaxStreams: 33})
	overLimit := func(box *teststack.Sandbox) string {
		return send(t, "GET", url+"/v1/sandboxes/"+box.ID+"/stream", box.AgentKey, "").refusal(t, http.StatusTooManyRequests, sandbox.CodeRateLimited).Message
	}
	var last *client.Stream[sandbox.Update]
	for range 32 {
		last = must(agentAt(t, url, box).Stream(ctx))(t)
	}
	assert.Contains(t, overLimit(box), "You have 32")
	must(agentAt(t, url, other).Stream(ctx))(t)
	assert.Contains(t, overLimit(other), "The server has 33")

	require.NoError(t, last.Close())
	testenv.Eventually(t, "a closed stream to free its place", func() bool {
		_, err := agentAt(t, url, box).Stream(ctx)
		return err == nil
	})
}
