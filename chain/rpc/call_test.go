package rpc_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
)

const tooMany = `{"jsonrpc":"2.0","error":{"code":429,"message":"Too many requests"},"id":null}`

var brokenAnswers = map[string]struct {
	answer answer
	kind   error
}{
	"429 with text":          {status(429, "Too many requests", "Retry-After", "60"), rpc.ErrRateLimited},
	"429 with an error":      {status(429, tooMany, "Retry-After", "60"), rpc.ErrRateLimited},
	"429 with {}":            {status(429, "{}", "Retry-After", "60"), rpc.ErrRateLimited},
	"429 with a null result": {status(429, `{"result":null}`, "Retry-After", "60"), rpc.ErrRateLimited},
	"200 with code 429":      {status(200, tooMany, "Retry-After", "60"), rpc.ErrRateLimited},
	"200 with {}":            {status(200, "{}"), rpc.ErrMalformed},
	"200 with null":          {status(200, "null"), rpc.ErrMalformed},
	"200 with no result":     {status(200, `{"jsonrpc":"2.0","id":1,"error":null}`), rpc.ErrMalformed},
	"200 with nothing":       {status(200, ""), rpc.ErrMalformed},
	"200 with a page":        {status(200, "<html>"), rpc.ErrMalformed},
	"200 cut short":          {status(200, `{"result":null`), rpc.ErrMalformed},
	"an empty result":        {result("{}"), rpc.ErrMalformed},
	"a reply past the limit": {result(`{"slot":1,"pad":"` + strings.Repeat("x", 1<<16) + `"}`), rpc.ErrMalformed},
	"502 with a null result": {status(502, `{"result":null}`), rpc.ErrUnavailable},
	"403":                    {status(403, "bad key "+urlSecret), rpc.ErrUnavailable},
	"a redirect":             {status(307, "", "Location", "/elsewhere"), rpc.ErrUnavailable},
	"a cut connection":       {cut, rpc.ErrUnavailable},
	"unhealthy":              {nodeError(-32005, "Node is behind by 200 slots"), rpc.ErrUnavailable},
	"behind":                 {nodeError(-32016, "Minimum context slot has not been reached"), rpc.ErrBehind},
	"storage unreachable":    {nodeError(-32019, "Failed to query long-term storage"), rpc.ErrNoHistory},
	"a block not yet stored": {nodeError(-32602, "io error: Unable to get block: slot unavailable"), rpc.ErrBehind},
	"an unknown cursor":      {nodeError(-32020, "Transaction not found"), rpc.ErrUnknownCursor},
	"no such method":         {nodeError(-32601, "Method not found"), rpc.ErrUnsupported},
}

func TestClient_Transaction_BrokenAnswerIsNeverNull(t *testing.T) {
	t.Parallel()
	for name, broken := range brokenAnswers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := clientOf(t, rpc.Config{MaxReplyBytes: 1 << 15}, newFake(t, broken.answer))
			found, err := client.Transaction(t.Context(), solana.Signature{1})
			require.ErrorIs(t, err, broken.kind)
			assert.Nil(t, found)
			assert.NotContains(t, err.Error(), urlSecret)
			assert.NotContains(t, err.Error(), "127.0.0.1")

			_, errs := client.Transactions(t.Context(), []solana.Signature{{1}, {2}})
			require.Error(t, errs[0])
			require.Error(t, errs[1])
		})
	}
}

func TestClient_Transaction_BrokenAnswerMovesOn(t *testing.T) {
	t.Parallel()
	for name, broken := range brokenAnswers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := clientOf(t, rpc.Config{MaxReplyBytes: 1 << 15}, newFake(t, broken.answer), newFake(t, result(`{"slot":7}`)))
			found, err := client.Transaction(t.Context(), solana.Signature{1})
			require.NoError(t, err)
			assert.JSONEq(t, `{"slot":7}`, string(found))

			_, err = client.Endpoints()[0].Transaction(t.Context(), solana.Signature{1})
			assert.ErrorIs(t, err, broken.kind, "a pinned client has no failover")
		})
	}
}

func TestClient_Transaction_TrueNull(t *testing.T) {
	t.Parallel()
	found, err := clientOf(t, rpc.Config{}, newFake(t, result(" null "))).Transaction(t.Context(), solana.Signature{1})
	require.NoError(t, err)
	assert.Nil(t, found)
}

func TestClient_Statuses_RefusesWhatCouldReadAsAbsentOrLanded(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		`null`, `{}`, `{"context":{"slot":9}}`, `{"context":{"slot":9},"value":null}`, `{"value":[null]}`,
		`{"context":{"slot":9},"value":[]}`, `{"context":{"slot":9},"value":[null,null]}`, `{"context":{"slot":9},"value":[{}]}`,
		`{"context":{"slot":9},"value":[{"slot":3,"confirmationStatus":"finalized"}]}`,
		`{"context":{"slot":9},"value":[{"slot":3,"err":null,"confirmationStatus":null}]}`,
	} {
		_, _, err := clientOf(t, rpc.Config{}, newFake(t, result(value))).Statuses(t.Context(), []solana.Signature{{1}}, true)
		assert.ErrorIs(t, err, rpc.ErrMalformed, value)
	}
}

func TestClient_Statuses_GivesTheLowestSlotOfItsChunks(t *testing.T) {
	t.Parallel()
	nulls := func(slot, n int) answer {
		return result(fmt.Sprintf(`{"context":{"slot":%d},"value":[%snull]}`, slot, strings.Repeat("null,", n-1)))
	}
	client := clientOf(t, rpc.Config{}, newFake(t, inTurn(nulls(9, 256), nulls(7, 256), nulls(8, 1))))
	statuses, slot, err := client.Statuses(t.Context(), make([]solana.Signature, 513), false)
	require.NoError(t, err)
	assert.Len(t, statuses, 513)
	assert.EqualValues(t, 7, slot)
}

func TestClient_Accounts_DistrustsANodeThatIgnoresMinSlot(t *testing.T) {
	t.Parallel()
	at := func(slot int) answer { return result(fmt.Sprintf(`{"context":{"slot":%d},"value":[null]}`, slot)) }
	node := newFake(t, inTurn(at(8), at(9), at(10)))
	_, slot, err := clientOf(t, rpc.Config{}, node).Accounts(t.Context(), 10, solana.PublicKey{})
	require.NoError(t, err)
	assert.EqualValues(t, 10, slot)
	assert.Contains(t, node.bodies[0], `"minContextSlot":10`)
}

func TestClient_Call_RejectedRequestGoesNoFurther(t *testing.T) {
	t.Parallel()
	second := newFake(t, result(`"x"`))
	err := clientOf(t, rpc.Config{}, newFake(t, nodeError(-32602, "too large")), second).Send(t.Context(), []byte{1})
	require.EqualError(t, err, "sendTransaction at RPC endpoint 0: rejected: too large (code -32602)")
	assert.Zero(t, second.calls())
}

func TestClient_Call_HonoursRetryAfter(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"120", time.Now().Add(4 * time.Minute).UTC().Format(http.TimeFormat), "1e99"} {
		node := newFake(t, inTurn(status(429, "{}", "Retry-After", header), result("5")))
		client := clientOf(t, rpc.Config{}, node)
		for _, caller := range []*rpc.Client{client, client, client.Background()} {
			_, err := caller.Slot(t.Context())
			require.ErrorIs(t, err, rpc.ErrRateLimited)
			assert.Greater(t, rpc.RetryAfter(err), time.Minute)
		}
		assert.Equal(t, 1, node.calls(), "nothing is asked during the pause")
	}
}

func TestClient_Call_SitsOutAShortPause(t *testing.T) {
	t.Parallel()
	client := clientOf(t, rpc.Config{}, newFake(t, inTurn(status(429, "{}"), result("5")))).Background()
	started := time.Now()
	slot, err := client.Slot(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 5, slot)
	assert.GreaterOrEqual(t, time.Since(started), 100*time.Millisecond)
}

func TestClient_Call_LeavesAHungEndpointAndComesBack(t *testing.T) {
	t.Parallel()
	client := clientOf(t, rpc.Config{Timeout: time.Second}, newFake(t, inTurn(hang, result("1"))), newFake(t, result("2")))
	block, err := client.FirstAvailableBlock(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, block)
	require.Eventually(t, func() bool {
		block, err := client.FirstAvailableBlock(t.Context())
		return err == nil && block == 1
	}, time.Minute, 20*time.Millisecond)
}

func TestClient_Call_CancelledCallerGetsItsOwnError(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	first := newFake(t, inTurn(func(w http.ResponseWriter, r *http.Request, body string) { cancel(); hang(w, r, body) }, result("1")))
	client := clientOf(t, rpc.Config{}, first, newFake(t, result("2")))
	_, err := client.FirstAvailableBlock(ctx)
	require.ErrorIs(t, err, context.Canceled)

	block, err := client.FirstAvailableBlock(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1, block, "the first endpoint is still preferred")
}

func TestClient_Call_NeverUsesAnotherChain(t *testing.T) {
	t.Parallel()
	wrong, right := newFake(t, result(`"x"`)), newFake(t, cut)
	wrong.genesis.Store(otherGenesis)
	client := clientOf(t, rpc.Config{GenesisHash: genesis}, wrong, right)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { assert.Error(t, client.Send(t.Context(), []byte{1})) })
	}
	callers.Wait()
	assert.Zero(t, wrong.calls())
	assert.ErrorIs(t, client.Check(t.Context())[0], rpc.ErrWrongChain)
}

func TestClient_Call_ChecksTheChainAgainAfterAFailure(t *testing.T) {
	t.Parallel()
	node := newFake(t, inTurn(result("1"), status(502, ""), result("1")))
	client := clientOf(t, rpc.Config{}, node)
	_, err := client.Slot(t.Context())
	require.NoError(t, err)
	_, err = client.Slot(t.Context())
	require.ErrorIs(t, err, rpc.ErrUnavailable)

	node.genesis.Store(otherGenesis)
	_, err = client.Slot(t.Context())
	assert.ErrorIs(t, err, rpc.ErrWrongChain)
}

func TestClient_Check_AvoidsANodeThatStoppedFollowing(t *testing.T) {
	t.Parallel()
	client := clientOf(t, rpc.Config{}, newFake(t, result("100")), newFake(t, result("200")))
	errs := client.Check(t.Context())
	require.ErrorIs(t, errs[0], rpc.ErrBehind)
	require.NoError(t, errs[1])
	slot, err := client.Slot(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 200, slot)
}

func TestClient_Send_AlreadyProcessedIsSuccess(t *testing.T) {
	t.Parallel()
	node := newFake(t, nodeError(-32002, "Transaction simulation failed: This transaction has already been processed"))
	require.NoError(t, clientOf(t, rpc.Config{}, node).Send(t.Context(), []byte{1}))
	assert.Contains(t, node.bodies[0], `"skipPreflight":true,"maxRetries":0`)
}

func TestClient_Resend_ReachesEveryEndpoint(t *testing.T) {
	t.Parallel()
	first, second := newFake(t, result(`"x"`)), newFake(t, result(`"x"`))
	client := clientOf(t, rpc.Config{}, first, second)
	for range 64 {
		require.NoError(t, client.Resend(t.Context(), []byte{1}))
	}
	assert.Positive(t, first.calls())
	assert.Positive(t, second.calls())
}

func TestClient_Send_LeaksNeitherURLNorTransaction(t *testing.T) {
	t.Parallel()
	tx := bytes.Repeat([]byte("signed bytes "), 20)
	echo := func(w http.ResponseWriter, r *http.Request, body string) {
		nodeError(-32005, fmt.Sprintf("\x1b\n%s from %s at %s: %s", urlSecret, r.Host, r.URL, body)[1:])(w, r, body)
	}
	gone, plain := newFake(t, cut), newFake(t, cut)
	gone.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)

	var logs bytes.Buffer
	m := metrics.New()
	client := clientOf(t, rpc.Config{
		URLs:    []string{untrusted.URL + "/" + urlSecret, strings.Replace(plain.URL, "http://", "https://user:"+urlSecret+"@", 1)},
		Metrics: m, Logger: slog.New(slog.NewTextHandler(&logs, nil)),
	}, newFake(t, echo), gone)
	var errs []error
	for _, pinned := range client.Endpoints() {
		errs = append(errs, pinned.Send(t.Context(), tx))
	}
	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	shown := fmt.Sprintf("%+v\n%#v\n%s%s", errors.Join(errs...), errs[2], &logs, scrape.Body)

	for _, cause := range []string{"certificate is not trusted", "does not speak TLS", "[redacted] from", "connection refused", `paddock_rpc_endpoint_up{index="3"} 0`} {
		assert.Contains(t, shown, cause)
	}
	for _, secret := range []string{urlSecret, "127.0.0.1", base64.StdEncoding.EncodeToString(tx)[:16]} {
		assert.NotContains(t, shown, secret)
	}
}

func TestClient_Call_SendsTheURLsCredentials(t *testing.T) {
	t.Parallel()
	node := newFake(t, func(w http.ResponseWriter, r *http.Request, body string) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, []string{"me", "p@ss", "/v2/" + urlSecret, urlSecret}, []string{user, password, r.URL.Path, r.URL.Query().Get("api-key")})
		result("1")(w, r, body)
	})
	_, err := clientOf(t, rpc.Config{URLs: []string{strings.Replace(node.url(), "://", "://me:p%40ss@", 1)}}).Slot(t.Context())
	require.NoError(t, err)
}

func TestClient_Call_IsNotLimitedToAFewConnections(t *testing.T) {
	t.Parallel()
	const callers = 100
	var arrived, done sync.WaitGroup
	arrived.Add(callers)
	client := clientOf(t, rpc.Config{Timeout: time.Minute}, newFake(t, func(w http.ResponseWriter, r *http.Request, body string) {
		arrived.Done()
		arrived.Wait()
		result("1")(w, r, body)
	}))
	for range callers {
		done.Go(func() {
			_, err := client.Slot(t.Context())
			assert.NoError(t, err)
		})
	}
	done.Wait()
}

func TestNew_BadConfig(t *testing.T) {
	t.Parallel()
	good := []string{"http://127.0.0.1:1"}
	for want, config := range map[string]rpc.Config{
		"no RPC URL":      {URLs: []string{" "}},
		"RPC URL 1":       {URLs: []string{good[0], "127.0.0.1/" + urlSecret}},
		"RPC URL 0":       {URLs: []string{"http://[" + urlSecret}},
		"WebSocket URL 0": {URLs: good, WSURL: "http://127.0.0.1/" + urlSecret},
		"commitment":      {URLs: good, Commitment: "processed"},
		"budget":          {URLs: good, RequestsPerSecond: -1},
	} {
		_, err := rpc.New(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), urlSecret)
	}
}
