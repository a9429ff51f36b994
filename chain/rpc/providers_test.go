package rpc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/base/priority"
	"paddock/internal/testkit/testenv"
)

// byMethod answers the methods that it lists, and gives a number to the rest.
func byMethod(answers map[string]answer) answer {
	return func(w http.ResponseWriter, r *http.Request, body string) {
		for method, respond := range answers {
			if strings.Contains(body, `"`+method+`"`) {
				respond(w, r, body)
				return
			}
		}
		result("5")(w, r, body)
	}
}

func TestClient_Call_ALimitOnOneMethodHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	node := newFake(t, byMethod(map[string]answer{"sendTransaction": status(429, tooMany, "Retry-After", "200")}))
	client := clientOf(t, rpc.Config{}, node)
	for range 2 {
		err := client.Send(t.Context(), []byte{1})
		require.ErrorIs(t, err, rpc.ErrRateLimited)
		assert.ErrorContains(t, err, "HTTP 429: Too many requests")
		_, err = client.Slot(t.Context())
		require.NoError(t, err)
	}
	assert.Equal(t, 3, node.calls())
}

func TestClient_Transactions_AsksAgainForItemsRefusedWithQuickNodesCode(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	// This provider takes every batch, and refuses each item past the twentieth of the first one.
	node := newFake(t, backwards(func(call asked) string {
		if n := calls.Add(1); 20 < n && n <= 50 {
			return fmt.Sprintf(`{"id":%d,"error":{"code":-32007,"message":"20/second request limit reached"}}`, call.ID)
		}
		return slotOf(call)
	}))
	client := clientOf(t, rpc.Config{}, node)
	requireAllRead(t, client.Background(), 50)
	assert.EqualValues(t, 80, calls.Load(), "only the refused items are asked for again")
}

func TestClient_Call_ASkippedSlotIsNoRateLimit(t *testing.T) {
	t.Parallel()
	client := clientOf(t, rpc.Config{}, newFake(t, nodeError(-32007, "Slot 5 was skipped, or missing due to ledger jump to recent snapshot")))
	_, err := client.Transaction(t.Context(), solana.Signature{1})
	assert.ErrorIs(t, err, rpc.ErrNoHistory)
}

// takesLists answers lists of up to 5 items with nulls, and refuses longer ones.
func takesLists(refusal answer, refusals *atomic.Int32) answer {
	return func(w http.ResponseWriter, r *http.Request, body string) {
		var call asked
		_ = json.Unmarshal([]byte(body), &call)
		items := len(call.Params[0].([]any))
		if items > 5 {
			refusals.Add(1)
			refusal(w, r, body)
			return
		}
		result(`{"context":{"slot":9},"value":[`+strings.Repeat("null,", items-1)+`null]}`)(w, r, body)
	}
}

func TestClient_Lists_AreSplitAtTheProvidersLongest(t *testing.T) {
	t.Parallel()
	for name, provider := range map[string]struct {
		refusal answer
		lessons int
	}{
		"QuickNode":   {status(413, `{"error":{"code":-32615,"message":"getMultipleAccounts is limited to a 5 range, upgrade your plan"}}`), 1},
		"Agave":       {nodeError(-32602, "Too many inputs provided; max 5"), 1},
		"a bare 413":  {status(413, ""), 3},
		"a wrong max": {nodeError(-32615, "limited to a 1000 range"), 3},
	} {
		var refusals atomic.Int32
		client := clientOf(t, rpc.Config{}, newFake(t, takesLists(provider.refusal, &refusals)))
		for range 2 {
			accounts, _, err := client.Accounts(t.Context(), 0, make([]solana.PublicKey, 42)...)
			require.NoError(t, err, name)
			assert.Len(t, accounts, 42)
			statuses, _, err := client.Statuses(t.Context(), make([]solana.Signature, 42), false)
			require.NoError(t, err, name)
			assert.Len(t, statuses, 42)
		}
		assert.EqualValues(t, 2*provider.lessons, refusals.Load(), "%s: each method's limit is learned once", name)
	}
}

func TestClient_Lists_RefusedAtEveryLengthAreAnError(t *testing.T) {
	t.Parallel()
	_, _, err := clientOf(t, rpc.Config{}, newFake(t, status(413, "no"))).Accounts(t.Context(), 0, make([]solana.PublicKey, 42)...)
	assert.ErrorContains(t, err, "HTTP 413: no")
}

func TestClient_Call_PassesOnTheProvidersReason(t *testing.T) {
	t.Parallel()
	escapedBytes := strings.Repeat(`c2lnbmVkIGJ5dGVz\/`, 8)
	for body, says := range map[string]string{
		`{"error":{"code":-32600,"message":"Monthly capacity limit exceeded for ` + urlSecret + `"}}`: "HTTP 403: Monthly capacity limit exceeded for [redacted] ",
		"Plan used up.\x1b See https://example.invalid/" + urlSecret + "\n":                           "HTTP 403: Plan used up.  See [redacted] ",
		`{"error":"cannot take ` + escapedBytes + `"}`:                                                `HTTP 403: {"error":"cannot take [redacted]"} `,
		"<html>Forbidden</html>": "HTTP 403: check the key in its URL ",
	} {
		_, err := clientOf(t, rpc.Config{}, newFake(t, status(403, body))).Slot(t.Context())
		require.ErrorIs(t, err, rpc.ErrUnavailable)
		assert.Contains(t, err.Error()+" ", says)
	}
}

func TestClient_Transactions_AUsedUpPlanIsNoRefusalOfBatches(t *testing.T) {
	t.Parallel()
	usedUp := status(403, "Monthly capacity limit exceeded.")
	node := newFake(t, inTurn(usedUp, usedUp, backwards(slotOf)))
	client := clientOf(t, rpc.Config{}, node)
	_, errs := client.Transactions(t.Context(), make([]solana.Signature, 4))
	require.ErrorContains(t, errs[3], "Monthly capacity limit exceeded.")
	requireAllRead(t, client, 4)
	assert.Equal(t, 3, node.calls())
}

func TestClient_ProgramAccounts_MovesOnFromABusyProviderAndDropsClosedAccounts(t *testing.T) {
	t.Parallel()
	program := solana.PublicKey{9}
	entry := func(address, owner solana.PublicKey, lamports int) string {
		return fmt.Sprintf(`{"pubkey":"%s","account":{"lamports":%d,"owner":"%s","data":["","base64"]}}`, address, lamports, owner)
	}
	listed := []string{entry(solana.PublicKey{1}, program, 0), entry(solana.PublicKey{2}, program, 7), entry(solana.PublicKey{3}, solana.SystemProgramID, 7)}
	for _, refusal := range []answer{nodeError(-32600, "account index service overloaded"), status(403, "not in your plan")} {
		first := newFake(t, byMethod(map[string]answer{"getProgramAccounts": refusal}))
		client := clientOf(t, rpc.Config{}, first, newFake(t, result(`{"context":{"slot":9},"value":[`+strings.Join(listed, ",")+`]}`)))
		accounts, _, err := client.ProgramAccounts(t.Context(), 0, program)
		require.NoError(t, err)
		require.Len(t, accounts, 1)
		assert.Equal(t, solana.PublicKey{2}, accounts[0].Address)

		_, err = client.FirstAvailableBlock(t.Context())
		assert.NoError(t, err, "the first endpoint still serves other methods")
	}
}

// crowd keeps that many calls of the first tier waiting until the test ends.
func crowd(t *testing.T, client *rpc.Client, calls int) {
	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	for range calls {
		all.Go(func() {
			for t.Context().Err() == nil {
				_, _ = client.Slot(priority.WithTier(t.Context(), priority.Owner))
			}
		})
	}
}

func TestClient_Send_GoesAheadOfAllThatWaits(t *testing.T) {
	t.Parallel()
	node := newFake(t, byMethod(map[string]answer{"sendTransaction": result(`"x"`)}))
	client := clientOf(t, rpc.Config{RequestsPerSecond: 4}, node)
	crowd(t, client, 100)
	testenv.Eventually(t, "a line to form", func() bool { return node.calls() > 1 })
	// The line is 25 s long, and a send gives up after 2 s.
	assert.NoError(t, client.Send(t.Context(), []byte{1}))
}

func TestClient_Call_SpillsFromACrowdedEndpointToTheNext(t *testing.T) {
	t.Parallel()
	second := newFake(t, result("2"))
	client := clientOf(t, rpc.Config{RequestsPerSecond: 4}, newFake(t, result("1")), second)
	crowd(t, client.Endpoints()[0], 100)
	testenv.Eventually(t, "a call to reach the second endpoint", func() bool {
		slot, _ := client.Slot(t.Context())
		return slot == 2
	})
}

func TestClient_ShareLimits_TellsOthersThroughRedisAndOutlivesIt(t *testing.T) {
	t.Parallel()
	server, node := testenv.RedisServer(t), newFake(t, result("1"))
	options, err := redis.ParseURL(server.URL())
	require.NoError(t, err)
	through := redis.NewClient(options)
	t.Cleanup(func() { _ = through.Close() })
	busy, quiet := clientOf(t, rpc.Config{}, node), clientOf(t, rpc.Config{}, node)
	var sharing sync.WaitGroup
	t.Cleanup(sharing.Wait)
	for _, client := range []*rpc.Client{busy, quiet} {
		sharing.Go(func() { client.ShareLimits(t.Context(), through, 20) })
	}
	crowd(t, busy, 100)
	// Alone, a client has 20 calls a second. Beside the busy one's urgent work it has 1.
	fitsFour := func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		for range 4 {
			if _, err := quiet.Background().Slot(ctx); err != nil {
				return false
			}
		}
		return true
	}
	testenv.Eventually(t, "the quiet client to give way", func() bool { return !fitsFour() })
	channels := through.PubSubChannels(t.Context(), "*").Val()
	require.Len(t, channels, 1)
	assert.NotContains(t, channels[0], urlSecret)

	server.Kill()
	testenv.Eventually(t, "the quiet client to go on alone", fitsFour)
	require.NoError(t, server.Start(t.Context()))
	testenv.Eventually(t, "the quiet client to give way again", func() bool { return !fitsFour() })
}
