package api_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// wireEvent is one block of a stream as it was sent. A heartbeat has no name.
type wireEvent struct {
	id, name string
	data     struct {
		ID, Status, Reason string
		Finalized          bool
	}
}

func openWire(t *testing.T, url, token, lastEventID string) (next func() wireEvent) {
	t.Helper()
	request := must(http.NewRequestWithContext(teststack.Context(t), "GET", url, nil))(t)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Last-Event-ID", lastEventID)
	response := must(http.DefaultClient.Do(request))(t)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	lines := bufio.NewScanner(response.Body)
	return func() (event wireEvent) {
		for lines.Scan() && lines.Text() != "" {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				event.id = value
			case "event":
				event.name = value
			case "data":
				require.NoError(t, json.Unmarshal([]byte(value), &event.data))
			}
		}
		require.NotEmpty(t, event.id, "the stream ended: %v", lines.Err())
		return event
	}
}

func named(next func() wireEvent) wireEvent {
	for {
		if event := next(); event.name != "" {
			return event
		}
	}
}

func TestStream_ReplaysOnANewInstanceAfterRedisIsWiped(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{}), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, 0)
	path := "/v1/sandboxes/" + box.ID + "/stream"
	live := openWire(t, stack.APIURL+path, box.AgentKey, "")
	must(stack.Chain.Airdrop(box.Wallet, sol))(t)
	start := live().id

	landed := box.Land(t, teststack.Withdraw(1000))
	for event := live(); event.name != "finalized" || event.data.ID != landed.ID; {
		event = live()
	}
	refusal := box.Refused(t, teststack.Withdraw(2*sol), sandbox.CodeInsufficientFunds)
	box.Owner.NewSandbox(t, "", 0).Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing)
	must(box.Owner.Pause(ctx, sandbox.Selection{Sandboxes: []string{box.ID}}))(t)
	require.NoError(t, stack.Redis.FlushAll(ctx).Err())
	restarted, _ := startAPI(t, stack, api.Config{})

	replay := func(after string, count int) (ids, told []string) {
		next := openWire(t, restarted+path, box.AgentKey, after)
		for len(told) < count {
			// The airdrop is recorded as a deposit, at a time of the indexer's choosing.
			if event := named(next); event.data.ID == landed.ID || event.data.ID == refusal.ActionID || event.data.ID == box.ID {
				ids, told = append(ids, event.id), append(told, event.name+" "+event.data.Status)
			}
		}
		return ids, told
	}
	want := []string{"action landed", "finalized landed", "action rejected", "sandbox paused"}
	ids, told := replay(start, len(want))
	require.Equal(t, want, told)
	for i, id := range ids {
		again, _ := replay(id, len(want)-i-1)
		assert.Equal(t, strings.Join(ids[i+1:], " "), strings.Join(again, " "), "a replay starts just after its id")
	}
}

func TestStream_SaysWhenItCannotReplay(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{}), teststack.Context(t)
	box := stack.NewSandbox(t, "", 0)
	open := func(after string) func() wireEvent {
		return openWire(t, stack.APIURL+"/v1/owner/stream", tokenOf(t, box.Owner), after)
	}
	resets := func(after, reason string) {
		next := open(after)
		reset := next()
		assert.Equal(t, "reset "+reason, reset.name+" "+reset.data.Reason)
		refusal := box.Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing)
		assert.Equal(t, refusal.ActionID, named(next).data.ID, "it goes on from the present")
		assert.Equal(t, refusal.ActionID, named(open(reset.id)).data.ID, "the reset's own id resumes")
	}
	resets("yesterday", "unknown-id")
	resets("9000000000000000000", "unknown-id")

	start := open("")().id
	addSandboxes(t, stack, box.Owner.Key.PublicKey().String(), 10_001)
	resets(start, "too-far-behind")

	require.NoError(t, stack.Store.PruneChanges(ctx, []string{box.Owner.Key.PublicKey().String()}, 0))
	resets(start, "expired")

	// With nobody following, a change is not kept at all.
	start = open("")().id
	require.NoError(t, stack.Store.PruneChanges(ctx, nil, 0))
	box.Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing)
	resets(start, "expired")
}

func addSandboxes(t *testing.T, stack *teststack.Stack, owner string, count int) {
	t.Helper()
	must(database(t, stack).Exec(t.Context(), `
		INSERT INTO sandboxes (id, owner_address, name, wallet_address)
		SELECT gen_random_uuid(), $1, 'many-' || n, translate(md5(n::text), '0', 'x') || 'wa11etwa11e' FROM generate_series(1, $2::int) n`, owner, count))(t)
}

func TestStream_AChangeThatCommitsLateIsNotSkipped(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	slow := stack.NewSandbox(t, "", 0)
	quick := slow.Owner.NewSandbox(t, "", 0)
	url, token := stack.APIURL+"/v1/owner/stream", tokenOf(t, slow.Owner)
	live := openWire(t, url, token, "")
	tx := must(database(t, stack).Begin(ctx))(t)
	must(tx.Exec(ctx, `UPDATE sandboxes SET paused = true WHERE id = $1`, slow.ID))(t)
	must(quick.Owned.SetLabels(ctx, "quick"))(t)
	seen := named(live)
	require.Equal(t, quick.ID, seen.data.ID)

	require.NoError(t, tx.Commit(ctx))
	assert.Equal(t, slow.ID, named(live).data.ID)
	assert.Equal(t, slow.ID, named(openWire(t, url, token, seen.id)).data.ID)
}

func TestStream_TheGoClientResumesByItself(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{}), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	first, stopFirst := startAPI(t, stack, api.Config{})
	var backend atomic.Pointer[url.URL]
	backend.Store(must(url.Parse(first))(t))
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(backend.Load()) }})
	t.Cleanup(balancer.Close)
	stream := must(must(client.New(balancer.URL, box.AgentKey, client.WithFinalized()))(t).Sandbox(box.ID).Stream(ctx))(t)
	defer stream.Close()

	stopFirst()
	landed := box.Land(t, teststack.Withdraw(1000))
	backend.Store(must(url.Parse(stack.APIURL))(t))
	awaitDone(t, stream, landed.ID)
	assert.True(t, awaitDone(t, stream, landed.ID).Finalized)

	balancer.CloseClientConnections()
	box.Refused(t, "missed", sandbox.CodeRequestInvalid)
	must(stack.Store.OrderChanges(ctx))(t)
	require.NoError(t, stack.Store.PruneChanges(ctx, nil, 0))
	var err error
	for err == nil {
		_, err = stream.Next()
	}
	require.ErrorIs(t, err, client.ErrStreamGap)
	awaitDone(t, stream, box.Refused(t, "after the gap", sandbox.CodeRequestInvalid).ActionID)
}

// It runs alone, since it weighs the whole process.
func TestStream_MemoryDoesNotGrowWithTheFleet(t *testing.T) { //nolint:paralleltest // See above.
	const sandboxes, streams = 20_000, 32
	stack := teststack.Start(t, teststack.Options{Indexers: teststack.None})
	owner := stack.NewOwner(t)
	addSandboxes(t, stack, owner.Key.PublicKey().String(), sandboxes)
	ctx := teststack.Context(t)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for range streams {
		defer must(owner.Stream(ctx))(t).Close()
	}
	grown := heap() - before
	t.Logf("%d streams on %d sandboxes hold %d kB, with their clients", streams, sandboxes, grown>>10)
	assert.Less(t, grown, int64(16<<20))
}
