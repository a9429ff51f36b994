package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var shared = teststack.Shared(teststack.Options{})

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// through lets a test stand between a client and the real API.
func through(f roundTripper) client.Option { return client.WithHTTPClient(&http.Client{Transport: f}) }

// losing delivers every POST, and loses the first answers.
func losing(answers int64) client.Option {
	var lost atomic.Int64
	return through(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil && r.Method == http.MethodPost && lost.Add(1) <= answers {
			response.Body.Close()
			return nil, io.ErrUnexpectedEOF
		}
		return response, err
	})
}

func refusalOf(t *testing.T, err error) *sandbox.Refusal {
	t.Helper()
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	require.True(t, refused, "want a refusal, got %v", err)
	return refusal
}

func TestSandbox_Act_LostAnswersRunItOnce(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, losing(2))
	require.NoError(t, err)

	record, err := agent.Sandbox(box.Name).ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusLanded, record.Status)
	require.Equal(t, teststack.SOL+1000, stack.Chain.Balance(box.Owner.Address))
}

func TestSandbox_Act_UnknownOutcomeCarriesTheKey(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, losing(100), client.WithRetries(1))
	require.NoError(t, err)

	_, err = agent.Sandbox(box.Name).ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{})
	unknown, ok := errors.AsType[*client.UnknownOutcomeError](err)
	require.True(t, ok, err)

	record, err := box.ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{IdempotencyKey: unknown.IdempotencyKey})
	require.NoError(t, err)
	require.True(t, record.Replayed)
	require.Equal(t, teststack.SOL+1000, stack.Chain.Balance(box.Owner.Address))
	found, err := box.ActionByKey(ctx, unknown.IdempotencyKey)
	require.NoError(t, err)
	require.Equal(t, record.ID, found.ID)
}

func TestSandbox_Act_ServerThatDiesOnAKeptConnectionLeavesDoubt(t *testing.T) {
	t.Parallel()
	var server *httptest.Server
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_ = server.Listener.Close()
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, `{"items":[]}`)
	}))
	defer server.Close()
	agent, err := client.New(server.URL, sandbox.NewAgentKey(), client.WithHTTPClient(server.Client()), client.WithRetries(0))
	require.NoError(t, err)
	_, err = agent.Sandboxes(t.Context(), sandbox.ListQuery{})
	require.NoError(t, err)

	_, err = agent.Sandbox("box").ActJSON(t.Context(), []byte(teststack.Withdraw(1000)), client.ActOptions{})
	require.ErrorAs(t, err, new(*client.UnknownOutcomeError))
}

func TestSandbox_Act_RefusalOfARetryIsNotTheOutcome(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, through(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err != nil || response.StatusCode == http.StatusUnauthorized {
			return response, err
		}
		response.Body.Close()
		_, err = box.Owner.RotateKey(ctx, box.AgentName, sandbox.KeySpec{})
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}))
	require.NoError(t, err)

	_, err = agent.Sandbox(box.Name).ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{})
	require.ErrorAs(t, err, new(*client.UnknownOutcomeError))
	require.NotErrorAs(t, err, new(*sandbox.Refusal))
	require.Equal(t, teststack.SOL+1000, stack.Chain.Balance(box.Owner.Address))
}

func TestSandbox_Act_RefusalAfterAcceptanceIsStillAnError(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New(stack.APIURL, box.AgentKey, through(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPost {
			r.URL.RawQuery = "wait=0s"
		}
		return http.DefaultTransport.RoundTrip(r)
	}))
	require.NoError(t, err)

	_, err = agent.Sandbox(box.ID).ActJSON(ctx, []byte(teststack.Withdraw(2*teststack.SOL)), client.ActOptions{})
	refusal := refusalOf(t, err)
	require.Equal(t, sandbox.CodeInsufficientFunds, refusal.Code)
	require.NotEmpty(t, refusal.ActionID)
}

func TestClient_Retries_OnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	limited := sandbox.Refuse(sandbox.CodeRateLimited, "Slow down.")
	recorded := sandbox.Refuse(sandbox.CodeActionStale, "Too late.")
	recorded.RetryWith = sandbox.RetryNewKey
	longPause := sandbox.Refuse(sandbox.CodeRateLimited, "Come back in an hour.")
	longPause.RetryAfterSeconds = 3600
	for name, c := range map[string]struct {
		status int
		body   any
		create bool
		tries  int64
	}{
		"a rate limit":                    {http.StatusTooManyRequests, limited, false, 2},
		"a proxy's error":                 {http.StatusBadGateway, "<html>", false, 2},
		"a refusal that needs a new key":  {http.StatusConflict, recorded, false, 1},
		"a pause too long to sit through": {http.StatusTooManyRequests, longPause, false, 1},
		"a redirect":                      {http.StatusFound, "", false, 1},
		"a creation of unknown fate":      {http.StatusBadGateway, "<html>", true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				tries.Add(1)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				_ = json.NewEncoder(w).Encode(c.body)
			}))
			defer server.Close()
			owner, err := client.ResumeOwner(server.URL, "token", nil, client.WithRetries(1))
			require.NoError(t, err)
			if c.create {
				_, err = owner.CreateSandbox(t.Context(), sandbox.Spec{Name: "a"})
			} else {
				_, err = owner.Sandbox("a").ActJSON(t.Context(), []byte("{}"), client.ActOptions{})
			}
			require.Error(t, err)
			require.Equal(t, c.tries, tries.Load())
		})
	}
}

func TestSandbox_History_NeitherSkipsNorRepeatsWhileActionsArrive(t *testing.T) {
	t.Parallel()
	box := shared(t).NewSandbox(t, teststack.BaselineRules, 0)
	var want, got []string
	for range 7 {
		want = append([]string{box.Refused(t, `{"action": "dance"}`, sandbox.CodeRequestInvalid).ActionID}, want...)
	}
	for record, err := range box.History(teststack.Context(t), sandbox.HistoryQuery{Limit: 2, Since: "1H"}) {
		require.NoError(t, err)
		got = append(got, record.ID)
		box.Refused(t, `{"action": "dance"}`, sandbox.CodeRequestInvalid)
	}
	require.Equal(t, want, got)
}

func TestSandbox_Stream_InProcessUntilRevoked(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	agent, err := client.New("http://localhost", box.AgentKey, client.WithHandler(stack.Handler))
	require.NoError(t, err)
	stream, err := agent.Sandbox(box.Name).Stream(ctx)
	require.NoError(t, err)
	defer stream.Close()

	landed := box.Land(t, teststack.Withdraw(1000))
	for {
		update, err := stream.Next()
		require.NoError(t, err)
		if update.Action != nil && update.Action.ID == landed.ID && update.Action.Done() {
			break
		}
	}
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	for err == nil {
		_, err = stream.Next()
	}
	require.Equal(t, sandbox.CodeGrantMissing, refusalOf(t, err).Code)
}

func TestOwner_Sandbox_OddNamesStayInTheirSegment(t *testing.T) {
	t.Parallel()
	owner, ctx := shared(t).NewOwner(t), teststack.Context(t)
	for _, name := range []string{"a/b?c#d", "100% é", "../pause"} {
		created, err := owner.CreateSandbox(ctx, sandbox.Spec{Name: name})
		require.NoError(t, err, name)
		detail, err := owner.Sandbox(name).Status(ctx)
		require.NoError(t, err, name)
		require.Equal(t, created.ID, detail.ID)
	}
	for _, name := range []string{"", ".", ".."} {
		_, err := owner.Sandbox(name).Status(ctx)
		require.Equal(t, sandbox.CodeNotFound, refusalOf(t, err).Code, name)
	}
}

func TestExamples_Run(t *testing.T) {
	stack := shared(t)
	owner, key := stack.NewOwner(t), sandbox.NewAgentKey()
	detail, err := dev.Provision(teststack.Context(t), owner.Owner, dev.SandboxSpec{Name: "demo", Rules: teststack.BaselineRules, AgentName: "demo", AgentKey: key})
	require.NoError(t, err)
	_, err = stack.Chain.Airdrop(address(detail.WalletAddress), teststack.SOL)
	require.NoError(t, err)
	dir := t.TempDir()
	keypair := strings.ReplaceAll(fmt.Sprintf("%d", []byte(owner.Key)), " ", ",")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "owner.json"), []byte(keypair), 0o600))
	t.Setenv("A4_API_URL", stack.APIURL)
	t.Setenv("A4_API_KEY", key)
	t.Setenv("A4_OWNER_KEYPAIR", filepath.Join(dir, "owner.json"))

	output, err := os.Create(filepath.Join(dir, "output"))
	require.NoError(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = output
	Example()
	ExampleSandbox_PreviewJSON()
	ExampleSandbox_History()
	ExampleOwner()
	require.NoError(t, output.Close())

	printed, err := os.ReadFile(output.Name())
	require.NoError(t, err)
	require.Equal(t, "withdraw landed\nrefused by transfer-allowlist\npayout-2026-11 landed\nrevision 1", string(bytes.TrimSpace(printed)))
}
