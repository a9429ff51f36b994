package webhooks_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/webhooks"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type delivery struct {
	header http.Header
	body   []byte
}

type receiver struct {
	secret   string
	received chan delivery
}

// listen gives an owner a webhook whose receiver answers its nth request with status(n), counting from 1.
func listen(t *testing.T, owner *teststack.Owner, status func(n int64) int, events ...string) *receiver {
	t.Helper()
	return listenWith(t, owner, status, sandbox.WebhookSpec{Events: events})
}

func listenWith(t *testing.T, owner *teststack.Owner, status func(n int64) int, spec sandbox.WebhookSpec) *receiver {
	t.Helper()
	r := &receiver{received: make(chan delivery, 100)}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, "/hook", request.URL.Path, "a redirect was followed")
		body, _ := io.ReadAll(request.Body)
		r.received <- delivery{request.Header, body}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status(requests.Add(1)))
	}))
	t.Cleanup(server.Close)
	spec.URL = server.URL + "/hook"
	hook, err := owner.CreateWebhook(t.Context(), spec)
	require.NoError(t, err)
	r.secret = hook.Secret
	return r
}

func accept(int64) int { return http.StatusNoContent }

func (r *receiver) next(t *testing.T) (id string, payload webhooks.Payload) {
	t.Helper()
	select {
	case got := <-r.received:
		verifier, err := standardwebhooks.NewWebhook(r.secret)
		require.NoError(t, err)
		require.NoError(t, verifier.Verify(got.body, got.header))
		require.Error(t, verifier.Verify(append(got.body, ' '), got.header))
		require.NoError(t, json.Unmarshal(got.body, &payload))
		return got.header.Get("Webhook-Id"), payload
	case <-time.After(testenv.Patience):
		require.FailNow(t, "nothing was delivered")
		return "", payload
	}
}

func deliver(t *testing.T, stack *teststack.Stack, config webhooks.Config) {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- webhooks.New(stack.Deps, config).Run(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-stopped)
	})
}

func pause(t *testing.T, owner *teststack.Owner) {
	t.Helper()
	_, err := owner.Pause(t.Context(), sandbox.Selection{All: true})
	require.NoError(t, err)
}

func webhookOf(t *testing.T, owner *teststack.Owner) sandbox.Webhook {
	t.Helper()
	hooks, err := owner.Webhooks(t.Context())
	require.NoError(t, err)
	return hooks[0]
}

func TestService_DeliversSignedOutcomesAndPauses(t *testing.T) {
	t.Parallel()
	box := teststack.Start(t, teststack.Options{}).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	all, pauses := listen(t, box.Owner, accept), listen(t, box.Owner, accept, "Sandbox.Paused")

	landed := box.Land(t, teststack.Withdraw(1000))
	_, payload := all.next(t)
	assert.Equal(t, webhooks.EventActionCompleted, payload.Type)
	assert.Equal(t, box.Wallet.String(), payload.Data.WalletAddress)
	assert.Equal(t, landed.Effects, payload.Data.Action.Effects)

	refusal := box.Refused(t, teststack.Withdraw(2*teststack.SOL), sandbox.CodeInsufficientFunds)
	_, payload = all.next(t)
	assert.Equal(t, refusal, payload.Data.Action.Refusal)

	pause(t, box.Owner)
	for _, r := range []*receiver{all, pauses} {
		_, payload = r.next(t)
		assert.Equal(t, webhooks.EventSandboxPaused, payload.Type)
		assert.Equal(t, "Paused by the owner.", payload.Data.Reason)
	}
}

func TestService_RetriesUnderOneIDThenGivesUp(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Indexers: teststack.None})
	deliver(t, stack, webhooks.Config{AllowPrivate: true, Backoff: []time.Duration{time.Millisecond, time.Millisecond}})
	flaky, dead := stack.NewSandbox(t, "", 0).Owner, stack.NewSandbox(t, "", 0).Owner
	recovers := listen(t, flaky, func(n int64) int { return []int{500, 307, 200}[min(n, 3)-1] })
	never := listen(t, dead, func(int64) int { return http.StatusBadGateway })
	pause(t, flaky)
	pause(t, dead)

	for _, r := range []*receiver{recovers, never} {
		first, _ := r.next(t)
		for range 2 {
			again, _ := r.next(t)
			assert.Equal(t, first, again)
		}
	}
	testenv.Eventually(t, "the success to be noted", func() bool { return webhookOf(t, flaky).LastDeliveredAt != nil })
	assert.Empty(t, webhookOf(t, flaky).LastError)
	assert.Equal(t, "the receiver answered HTTP 502", webhookOf(t, dead).LastError)
	testenv.Eventually(t, "the delivery to be given up", func() bool { return strings.Contains(stack.Log(), "given up") })
}

func TestService_DeliversAfterRedisIsWiped(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Indexers: teststack.None})
	owner := stack.NewSandbox(t, "", 0).Owner
	r := listen(t, owner, accept)
	queues := asynq.NewInspectorFromRedisClient(stack.Redis)
	require.NoError(t, queues.PauseQueue("webhooks"))
	deliver(t, stack, webhooks.Config{AllowPrivate: true, Lease: 2 * time.Second})
	pause(t, owner)
	testenv.Eventually(t, "the delivery to be queued", func() bool {
		info, err := queues.GetQueueInfo("webhooks")
		return err == nil && info.Pending > 0
	})

	require.NoError(t, stack.Redis.FlushAll(t.Context()).Err())
	_, payload := r.next(t)
	assert.Equal(t, webhooks.EventSandboxPaused, payload.Type)
}

func TestService_KeepsAwayFromPrivateAddressesByDefault(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Indexers: teststack.None})
	deliver(t, stack, webhooks.Config{})
	owner := stack.NewSandbox(t, "", 0).Owner
	r := listen(t, owner, accept)
	pause(t, owner)
	testenv.Eventually(t, "the attempt to be refused", func() bool { return webhookOf(t, owner).LastError != "" })
	assert.Equal(t, webhooks.ErrPrivateAddress.Error(), webhookOf(t, owner).LastError)
	assert.Empty(t, r.received)
}

func TestService_HangingReceiversDoNotHoldUpAHealthyOne(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Indexers: teststack.None})
	crowded, other := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	var hanging, timedOut atomic.Int64
	released := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		hanging.Add(1)
		select {
		case <-released:
		case <-request.Context().Done():
			timedOut.Add(1)
		}
	}))
	defer silent.Close()
	defer close(released)
	for range 9 {
		_, err := crowded.Owner.CreateWebhook(t.Context(), sandbox.WebhookSpec{URL: silent.URL})
		require.NoError(t, err)
	}
	specs := make([]sandbox.Spec, 40)
	for i := range specs {
		specs[i].Name = "box-" + strconv.Itoa(i)
	}
	_, err := crowded.Owner.EnsureSandboxes(t.Context(), specs)
	require.NoError(t, err)
	pause(t, crowded.Owner)
	receivers := map[*teststack.Sandbox]*receiver{crowded: listen(t, crowded.Owner, accept), other: listen(t, other.Owner, accept)}
	deliver(t, stack, webhooks.Config{AllowPrivate: true})
	testenv.Eventually(t, "the deliveries to hang", func() bool { return hanging.Load() >= 128 })

	for box, r := range receivers {
		refusal := box.Refused(t, "dance", sandbox.CodeRequestInvalid)
		_, payload := r.next(t)
		assert.Equal(t, refusal.ActionID, payload.Data.Action.ID)
	}
	assert.Zero(t, timedOut.Load(), "the healthy receivers had to wait for a sender")
}
