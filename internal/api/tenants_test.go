package api_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestSlowReads_HoldUpNeitherAnotherOwnerNorControl(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{Indexers: teststack.None}), teststack.Context(t)
	noisy, quiet := stack.NewSandbox(t, baseline, sol), stack.NewSandbox(t, baseline, sol)
	// Reading the balance chart stands for any slow read. Nothing else here needs its table.
	must(must(database(t, stack).Begin(ctx))(t).Exec(ctx, `LOCK balance_points`))(t)
	watcher := database(t, stack)
	flooding, stop := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	flood := func(box *teststack.Sandbox, stuck int) {
		reader := agentAt(t, stack.APIURL, box)
		for range 20 {
			readers.Go(func() {
				for flooding.Err() == nil {
					_, _ = reader.Balances(flooding, "1h")
				}
			})
		}
		testenv.Eventually(t, "the reads to hold their connections", func() bool {
			var waiting int
			require.NoError(t, watcher.QueryRow(ctx, `SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'balance_points'::regclass
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&waiting))
			return waiting >= stuck
		})
	}
	others := []*teststack.Sandbox{stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)}
	flood(noisy, 3)
	must(agentAt(t, stack.APIURL, quiet).HistoryPage(ctx, sandbox.HistoryQuery{}))(t)
	assert.Contains(t, refused(agentAt(t, stack.APIURL, quiet).Balances(ctx, "1h")).Message, "too long")

	flood(others[0], 6)
	flood(others[1], 8)
	owner := must(client.NewOwner(stack.APIURL, noisy.Owner.Key, client.WithRetries(0)))(t)
	owned := owner.Sandbox(noisy.ID)
	must(owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	must(owner.RotateKey(ctx, noisy.AgentName, sandbox.KeySpec{}))(t)
	require.NoError(t, owned.Revoke(ctx, noisy.AgentName))
	must(owned.SetRules(ctx, []byte(cappedRules)))(t)
	must(owned.ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{Wait: client.NoWait}))(t)
	testenv.Eventually(t, "the withdrawal to land", func() bool { return stack.Chain.Balance(noisy.Wallet) < sol })
}

func TestRateLimit_CoversEveryRoute(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	url, _ := startAPI(t, stack, api.Config{RateLimit: 0.001, RequestRateLimit: 0.001})
	box := stack.NewSandbox(t, "", 0)
	// limited sends a request until it is turned away. Only the sign-in routes take more than one.
	limited := func(method, path, token, body string) bool {
		tries := 3
		if token == "" {
			tries = 1000
		}
		for range tries {
			if send(t, method, url+path, token, body).status == http.StatusTooManyRequests {
				return true
			}
		}
		return false
	}
	// A stream that is let in never ends, so the one read of each caller is used up first.
	token := tokenOf(t, box.Owner)
	send(t, "GET", url+"/v1/sandboxes", box.AgentKey, "")
	send(t, "GET", url+"/v1/owner/sandboxes", token, "")
	for _, op := range readSpec(t, url).operations {
		path, as := pathParameter.ReplaceAllString(op.path, box.ID), box.AgentKey
		switch {
		case op.Security == nil:
			as = ""
		case op.OperationID == "sign-out":
			sessions := []string{tokenOf(t, signedInAgain(t, stack, box)), tokenOf(t, signedInAgain(t, stack, box))}
			send(t, op.method, url+path, sessions[0], "")
			as = sessions[1]
		case strings.HasPrefix(path, "/v1/owner"):
			as = token
		}
		assert.True(t, limited(op.method, path, as, "{}"), "%s %s has no limit", op.method, op.path)
	}
	assert.True(t, limited("POST", "/mcp", box.AgentKey, `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`), "MCP has no limit")
}

func signedInAgain(t *testing.T, stack *teststack.Stack, box *teststack.Sandbox) *teststack.Owner {
	t.Helper()
	return &teststack.Owner{Owner: must(client.NewOwner(stack.APIURL, box.Owner.Key))(t)}
}

func TestRateLimit_SpentReadsLeaveWaitingAndControlOpen(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	url, _ := startAPI(t, stack, api.Config{RateLimit: 50, RequestRateLimit: 0.001})
	box := stack.NewSandbox(t, baseline, sol)
	agent, owner := agentAt(t, url, box), must(client.ResumeOwner(url, tokenOf(t, box.Owner), nil, client.WithRetries(0)))(t)
	must(agent.Status(ctx))(t)
	must(owner.Sandboxes(ctx, sandbox.ListQuery{}))(t)
	require.Equal(t, sandbox.CodeRateLimited, refused(agent.Holdings(ctx, false)).Code)
	require.Equal(t, sandbox.CodeRateLimited, refused(owner.HistoryPage(ctx, sandbox.HistoryQuery{})).Code)

	record := must(agent.ActJSON(ctx, []byte(teststack.Withdraw(1)), client.ActOptions{Wait: client.NoWait}))(t)
	assert.True(t, must(agent.Action(ctx, record.ID, testenv.Patience, false))(t).Done())
	must(owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	require.NoError(t, owner.Sandbox(box.ID).Revoke(ctx, box.AgentName))
}

func TestRateLimit_AnAgentThatMayNotActWritesLittle(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	url, _ := startAPI(t, stack, api.Config{RateLimit: 1e6})
	revoked, readOnly := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	require.NoError(t, revoked.Owned.Revoke(ctx, revoked.AgentName))
	must(readOnly.Owned.Grant(ctx, readOnly.AgentName, sandbox.GrantTerms{Actions: []string{}}))(t)
	for _, box := range []*teststack.Sandbox{revoked, readOnly} {
		var recorded, limited atomic.Int64
		var senders sync.WaitGroup
		for range 50 {
			senders.Go(func() {
				for range 8 {
					if refusal := refused(agentAt(t, url, box).ActJSON(ctx, []byte(teststack.Withdraw(1)), client.ActOptions{})); refusal.ActionID != "" {
						recorded.Add(1)
					} else if refusal.Code == sandbox.CodeRateLimited {
						limited.Add(1)
					}
				}
			})
		}
		senders.Wait()
		assert.GreaterOrEqual(t, recorded.Load(), int64(300))
		assert.Positive(t, limited.Load())
	}
}
