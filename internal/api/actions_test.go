package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestAct_AnswersWithTheOutcomeAndReplaysIt(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, sol)
	url := stack.APIURL + "/v1/sandboxes/" + strings.ToUpper(box.Name) + "/actions"
	post := func(query, key, body string) answer {
		return send(t, "POST", url+query, box.AgentKey, body, "Idempotency-Key", key, "Content-Type", "application/x-www-form-urlencoded")
	}

	release := holdSends(t, stack, box)
	accepted := decoded[sandbox.Record](t, post("?wait=0s", "one", teststack.Withdraw(7000)), http.StatusAccepted)
	release()
	landed := decoded[sandbox.Record](t, post("?wait=120", "one", teststack.Withdraw(7000)), http.StatusOK)
	assert.Equal(t, accepted.ID, landed.ID)
	assert.False(t, accepted.Replayed)
	assert.True(t, landed.Replayed)
	assert.Equal(t, sandbox.StatusLanded, landed.Status)
	assert.Equal(t, sol-7000-uint64(*landed.NetworkFeeLamports), stack.Chain.Balance(box.Wallet))
	assert.Contains(t, stack.Log(), "action="+landed.ID)
	post("", "one", teststack.Withdraw(7001)).refusal(t, http.StatusConflict, sandbox.CodeIdempotencyKeyReused)

	theft := teststack.Transfer(solana.NewWallet().PublicKey(), sol/2)
	first := post("?wait=2m", "two", theft).refusal(t, http.StatusForbidden, sandbox.CodeDestinationNotAllowed)
	again := post("?wait=0s", "two", theft).refusal(t, http.StatusForbidden, sandbox.CodeDestinationNotAllowed)
	assert.Equal(t, first.ActionID, again.ActionID)
	assert.False(t, first.Replayed)
	assert.True(t, again.Replayed)

	assert.Equal(t, landed.ID, must(box.ActionByKey(t.Context(), "one"))(t).ID)
	assert.Equal(t, landed.ID, decoded[sandbox.Record](t, send(t, "GET", url+"?idempotencyKey=one", box.AgentKey, ""), http.StatusOK).ID)
	assert.JSONEq(t, `{"items": [], "nextCursor": null}`, string(send(t, "GET", url+"?status=failed", box.AgentKey, "").body))
	assert.Equal(t, sandbox.CodeNotFound, refused(box.Owned.ActionByKey(t.Context(), "one")).Code, "a key belongs to one caller")
	assert.Empty(t, landed.Raw)
	assert.Contains(t, string(must(box.Action(t.Context(), landed.ID, 0, true))(t).Raw), "postBalances")
	testenv.Eventually(t, "the landing to be finalized", func() bool { return must(box.Action(t.Context(), landed.ID, 0, false))(t).Finalized })
}

func TestAct_RecordsMalformedRequests(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, sol)
	for _, body := range []string{"", "{", "\xff\x00", `{"action": "withdraw", "args": {"lamports": "1"}, "extra": 1}`, strings.Repeat("[", 30_000)} {
		refusal := decoded[sandbox.Refusal](t, send(t, "POST", stack.APIURL+"/v1/sandboxes/"+box.ID+"/actions", box.AgentKey, body), http.StatusBadRequest)
		record := must(box.Action(t.Context(), refusal.ActionID, 0, false))(t)
		assert.Equal(t, sandbox.StatusRejected, record.Status)
		assert.Equal(t, refusal.Code, record.Code)
	}
}

func TestAct_ManyAtOnceEachGetTheirOwnRecord(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	boxes := []*teststack.Sandbox{stack.NewSandbox(t, baseline, sol), stack.NewSandbox(t, baseline, sol)}
	var requests sync.WaitGroup
	for i := range 40 {
		box, agent := boxes[i%2], agentAt(t, stack.APIURLs[i/2%2], boxes[i%2])
		requests.Go(func() {
			record, err := agent.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(uint64(1000+i))), client.ActOptions{})
			if assert.NoError(t, err) {
				assert.Equal(t, box.ID, record.SandboxID)
				assert.Equal(t, record.NetworkFeeLamports.Plus(sandbox.Amount(1000+i)), record.SolDelta.Magnitude)
			}
		})
	}
	requests.Wait()
}

func TestAct_WaitingRequestIsAnsweredAtShutdown(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, sol)
	holdSends(t, stack, box)
	url, stop := startAPI(t, stack, api.Config{})
	stream := must(agentAt(t, url, box).Stream(teststack.Context(t)))(t)
	ended := make(chan *sandbox.Refusal)
	go func() {
		_, _ = stream.Next() // The action is queued.
		stop()
		ended <- streamEnd(stream)
	}()
	decoded[sandbox.Record](t, send(t, "POST", url+"/v1/sandboxes/"+box.ID+"/actions?wait=5m", box.AgentKey, teststack.Withdraw(1)), http.StatusAccepted)
	assert.Equal(t, sandbox.CodeAPIUnavailable, (<-ended).Code)
}

// holdSends keeps a sandbox's transactions from ever reaching the chain.
func holdSends(t *testing.T, stack *teststack.Stack, box *teststack.Sandbox) (release func()) {
	t.Helper()
	release = sync.OnceFunc(stack.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if call.Names(box.Wallet) {
			return localnet.Accept(localnet.Drop)
		}
		return nil
	}))
	t.Cleanup(release)
	return release
}

func TestRateLimit_HoldsAcrossInstances(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box, other := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	first, _ := startAPI(t, stack, api.Config{RateLimit: 0.001})
	second, _ := startAPI(t, stack, api.Config{RateLimit: 0.001})
	act := func(url string, box *teststack.Sandbox) answer {
		return send(t, "POST", url+"/v1/sandboxes/"+box.ID+"/actions", box.AgentKey, teststack.Withdraw(1))
	}

	act(first, box).refusal(t, http.StatusConflict, sandbox.CodeRulesMissing)
	limited := act(second, box)
	refusal := limited.refusal(t, http.StatusTooManyRequests, sandbox.CodeRateLimited)
	assert.InDelta(t, 1000, refusal.RetryAfterSeconds, 120)
	assert.Equal(t, fmt.Sprint(refusal.RetryAfterSeconds), limited.header.Get("Retry-After"))
	assert.Equal(t, sandbox.RetrySameKey, refusal.RetryWith)
	assert.Len(t, must(agentAt(t, second, box).HistoryPage(t.Context(), sandbox.HistoryQuery{}))(t).Items, 1, "a limited request is not recorded")
	act(second, other).refusal(t, http.StatusConflict, sandbox.CodeRulesMissing)
}

func TestServer_WorksWithoutRedis(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{APIs: 2}), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	limitedURL, _ := startAPI(t, stack, api.Config{RateLimit: 0.001})
	stack.Chain.PauseSlots()
	signed := must(box.ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{Wait: client.NoWait}))(t)
	testenv.Eventually(t, "the action to be sent", func() bool { return len(stack.Chain.Waiting()) > 0 })
	stack.RedisServer.Kill()

	stream := must(agentAt(t, stack.APIURLs[1], box).Stream(ctx))(t)
	defer stream.Close()
	stack.Chain.ResumeSlots()
	assert.Equal(t, sandbox.StatusLanded, must(box.Action(ctx, signed.ID, testenv.Patience, false))(t).Status, "a waiter is woken by the poll")
	assert.Equal(t, sandbox.StatusLanded, awaitDone(t, stream, signed.ID).Status)

	must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	act := func() answer {
		return send(t, "POST", limitedURL+"/v1/sandboxes/"+box.ID+"/actions", box.AgentKey, teststack.Withdraw(1))
	}
	paused := act().refusal(t, http.StatusConflict, sandbox.CodePaused)
	act().refusal(t, http.StatusTooManyRequests, sandbox.CodeRateLimited)
	assert.Equal(t, sandbox.StatePaused, awaitSandbox(t, stream).Status)
	assert.Equal(t, sandbox.CodePaused, awaitDone(t, stream, paused.ActionID).Code)
}

func TestRequest_MistakesGetRefusalsThatNameTheCause(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, 0)
	mine, owned := "/v1/sandboxes/"+box.ID, "/v1/owner/sandboxes/"+box.ID
	for _, c := range []struct {
		method, path, body string
		status             int
		names              string
	}{
		{"GET", "/v1/nothing", "", 404, "/v1/nothing"},
		{"DELETE", mine, "", 405, "DELETE"},
		{"GET", "/v1/sandboxes/%00", "", 404, "no sandbox"},
		{"GET", "/v1/sandboxes/%ff", "", 404, "no sandbox"},
		{"GET", mine + "/actions/nonsense", "", 404, "no such action"},
		{"GET", mine + "/actions?limit=101", "", 400, "limit"},
		{"GET", mine + "/actions?limit=many", "", 400, "limit"},
		{"GET", mine + "/actions?stat=landed", "", 400, "stat"},
		{"GET", mine + "/actions?status=won", "", 400, "won"},
		{"GET", mine + "/actions?program=uniswap", "", 400, "uniswap"},
		{"GET", mine + "/actions?mint=0x12", "", 400, `mint: "0x12" is not`},
		{"GET", mine + "/actions?since=yesterday", "", 400, "since"},
		{"GET", mine + "/actions?cursor=WyJhIiwiYiJd", "", 400, "cursor"},
		{"GET", mine + "/actions?agent=%00", "", 404, "no agent"},
		{"GET", mine + "/actions?idempotencyKey=%00", "", 400, "idempotency key"},
		{"GET", mine + "/actions?cursor=" + strings.Repeat("a", 9000), "", 414, "query"},
		{"GET", mine + "/accounts?program=a&type=b&where=c", "", 400, "where"},
		{"GET", "/v1/sandboxes?label=a", "", 400, "label"},
		{"GET", "/v1/sandboxes?cursor=WyJcdTAwMDAiXQ", "", 400, "cursor"},
		{"POST", mine + "/actions?wait=soon", "{}", 400, "wait"},
		{"POST", mine + "/actions", strings.Repeat(" ", 64<<10+1), 413, "65536"},
		{"POST", "/v1/owner/sandboxes", strings.Repeat(" ", 1<<20+1), 413, "1048576"},
		{"POST", "/v1/owner/sandboxes", "", 400, "body"},
		{"POST", "/v1/owner/sandboxes", "{\n\"nmae\": \"a\"}", 400, "nmae"},
		{"POST", "/v1/owner/sandboxes", `{"name": "a", "name": "b"}`, 400, "name"},
		{"POST", "/v1/owner/sandboxes", `{"name": "a\u001b[2J"}`, 400, "does not print"},
		{"POST", "/v1/owner/sandboxes", `{"name": "a", "labels": ["x,y"]}`, 400, "comma"},
		{"PUT", "/v1/owner/sandboxes", `{"sandboxes": [{"name": "a"}, {"name": "A"}]}`, 400, "sandboxes[1]"},
		{"POST", owned + "/derive", `{"args": {"a": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}}`, 400, "32"},
		{"POST", owned + "/rules/draft", `{"version": 3, "programz": []}`, 400, "programz"},
		{"PUT", owned + "/rules", `{"revision": 2, "signature": "x"}`, 400, "signature"},
		{"GET", owned + "/rules/revisions/99999999999", "", 404, "revision"},
		{"GET", "/v1/owner/log?cursor=WyJ4Il0", "", 400, "cursor"},
		{"POST", "/v1/owner/webhooks", `{"url": "ftp://example.com"}`, 400, "url"},
		{"POST", "/v1/owner/webhooks", `{"url": "https://example.com", "events": ["all"]}`, 400, "events"},
	} {
		t.Run(fmt.Sprintf("%s %.60s", c.method, strings.Replace(c.path, box.ID, "id", 1)), func(t *testing.T) {
			token, code := box.AgentKey, sandbox.CodeRequestInvalid
			if strings.HasPrefix(c.path, "/v1/owner") {
				token = tokenOf(t, box.Owner)
			}
			if c.status == http.StatusNotFound {
				code = sandbox.CodeNotFound
			}
			assert.Contains(t, send(t, c.method, stack.APIURL+c.path, token, c.body).refusal(t, c.status, code).Message, c.names)
		})
	}
	require.Empty(t, must(box.Agent.Sandboxes(t.Context(), sandbox.ListQuery{Search: "\x00\xff%"}))(t).Items)
}
