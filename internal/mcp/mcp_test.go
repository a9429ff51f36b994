package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"paddock/internal/cli"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// Started with the argument mcp, the test binary is a4.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"mcp"}) {
		os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
	}
	testenv.Main(m)
}

var shared = teststack.Shared(teststack.Options{Pump: true, APIs: 2})

func TestTools_TypeScriptClient_TradesFromTheDescription(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	for transport, binary := range map[string]string{"stdio": self, "http": ""} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			stack := shared(t)
			box := stack.NewSandbox(t, teststack.PumpRules, 20*teststack.SOL)
			mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
			require.NoError(t, err)
			script := exec.CommandContext(teststack.Context(t), testenv.Node(t), "testdata/agent.mjs", mint.String())
			script.Env = append(os.Environ(), "A4_API_URL="+stack.APIURL, "A4_API_KEY="+box.AgentKey, "A4_SANDBOX=", "A4_BINARY="+binary)
			output, err := script.CombinedOutput()
			require.NoError(t, err, string(output))
			require.Zero(t, stack.Chain.Balance(box.Wallet))
			require.Zero(t, stack.Chain.TokenBalance(box.Wallet, mint))
		})
	}
}

// balancer sends each request to the next API instance.
type balancer struct {
	urls []string
	key  string
	turn atomic.Int64
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = strings.TrimPrefix(b.urls[int(b.turn.Add(1))%len(b.urls)], "http://")
	r.Header.Set("Authorization", "Bearer "+b.key)
	return http.DefaultTransport.RoundTrip(r)
}

func dial(t *testing.T, stack *teststack.Stack, key, protocol string) (*sdk.ClientSession, error) {
	return sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(teststack.Context(t), &sdk.StreamableClientTransport{
		Endpoint: stack.APIURL + "/mcp", HTTPClient: &http.Client{Transport: &balancer{urls: stack.APIURLs, key: key}},
	}, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
}

func connect(t *testing.T, stack *teststack.Stack, key, protocol string) *sdk.ClientSession {
	session, err := dial(t, stack, key, protocol)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// answer holds what the tests read of a sandbox, a record or a refusal.
type answer struct {
	sandbox.Refusal
	ID, Status string
	IsError    bool
}

func call(t *testing.T, session *sdk.ClientSession, tool, arguments string) (got answer) {
	t.Helper()
	result, err := session.CallTool(teststack.Context(t), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	text, isText := result.Content[0].(*sdk.TextContent)
	require.True(t, isText)
	require.NoError(t, json.Unmarshal([]byte(text.Text), &got))
	got.IsError = result.IsError
	return got
}

func TestTools_List_IsTheDocumentedSet(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	listed, err := connect(t, stack, stack.NewSandbox(t, "", 0).AgentKey, "").ListTools(teststack.Context(t), nil)
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/mcp.md")
	require.NoError(t, err)
	require.Len(t, listed.Tools, strings.Count(string(page), "\n| `sandbox_"))
	for _, tool := range listed.Tools {
		require.Contains(t, string(page), "\n| `"+tool.Name+"` |")
		require.NotNil(t, tool.OutputSchema, tool.Name)
		require.Contains(t, tool.InputSchema.(map[string]any)["properties"], "sandbox", tool.Name)
		require.Equal(t, tool.Name == "sandbox_invoke", *tool.Annotations.DestructiveHint, tool.Name)
		require.Equal(t, tool.Name != "sandbox_invoke" && tool.Name != "sandbox_select", tool.Annotations.ReadOnlyHint, tool.Name)
	}
}

func TestHandler_Select_HoldsAcrossInstancesAndNotAcrossSessions(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	first := stack.NewSandbox(t, "", 0)
	second := first.Owner.NewSandbox(t, "", 0)
	_, err := second.Owned.Grant(teststack.Context(t), first.AgentName, sandbox.GrantTerms{})
	require.NoError(t, err)

	for _, protocol := range []string{"2025-06-18", "2025-11-25", ""} {
		session := connect(t, stack, first.AgentKey, protocol)
		require.Equal(t, sandbox.CodeSelectionRequired, call(t, session, "sandbox_status", `{}`).Code, protocol)
		require.False(t, call(t, session, "sandbox_select", `{"sandbox": "Sandbox-2"}`).IsError)
		require.True(t, call(t, session, "sandbox_select", `{"sandbox": "missing"}`).IsError)
		for range stack.APIURLs {
			require.Equal(t, second.ID, call(t, session, "sandbox_status", `{}`).ID)
		}
		require.Equal(t, first.ID, call(t, session, "sandbox_status", `{"sandbox": "sandbox-1"}`).ID)
	}
}

func TestHandler_OpensOnlyToAnAgentsKey(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, "", 0)
	for _, key := range []string{"", sandbox.NewAgentKey(), box.Owner.Token()} {
		_, err := dial(t, stack, key, "")
		require.ErrorContains(t, err, "Unauthorized")
	}
}

func TestInvoke_Arguments_AreExactOrRefused(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	session := connect(t, stack, box.AgentKey, "")
	for arguments, want := range map[string]string{
		`{"action": "withdraw", "args": {"lamports": "1"}}`:                                   "idempotencyKey",
		`{"action": "withdraw", "args": {"lamports": "1"}, "idempotencyKey": "a", "to": "x"}`: "to",
		`{"action": "withdraw", "args": {"lamports": 0.5}, "idempotencyKey": "b"}`:            "0.5",
		`{"idempotencyKey": "c"}`: "action",
	} {
		got := call(t, session, "sandbox_invoke", arguments)
		require.True(t, got.IsError, arguments)
		require.Contains(t, got.Message, want)
		require.NotEmpty(t, got.Hint)
	}

	const pastFloats = "9007199254740993"
	refused := call(t, session, "sandbox_invoke", `{"action": "withdraw", "args": {"lamports": `+pastFloats+`}, "idempotencyKey": "d"}`)
	record, err := box.Action(teststack.Context(t), refused.ActionID, 0, false)
	require.NoError(t, err)
	require.Contains(t, string(record.Request), pastFloats)
	require.Equal(t, teststack.SOL, stack.Chain.Balance(box.Wallet))

	accepted := call(t, session, "sandbox_invoke", `{"action": `+teststack.Withdraw(1000)+`, "idempotencyKey": "e", "waitSeconds": 0}`)
	require.False(t, accepted.IsError)
	require.Equal(t, "landed", call(t, session, "sandbox_action", `{"id": "`+accepted.ID+`", "waitSeconds": 50}`).Status)
}

func TestInvoke_AHeldAction_SaysThatItWaitsAndCanBeFollowed(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, `{"version": 3, "programs": [], "approval": {"aboveLamports": "100000"}}`, teststack.SOL)
	session := connect(t, stack, box.AgentKey, "")

	held := call(t, session, "sandbox_invoke", `{"idempotencyKey": "a", `+teststack.Transfer(box.Owner.Address, 200_000)[1:])
	require.Equal(t, "held", held.Status)
	require.False(t, held.IsError)
	require.Contains(t, held.Hint, "waiting for the owner's approval")

	draft, err := box.Owner.DraftApproval(t.Context(), held.ID)
	require.NoError(t, err)
	_, err = box.Owner.Approve(t.Context(), draft)
	require.NoError(t, err)
	require.Equal(t, "landed", call(t, session, "sandbox_action", `{"id": "`+held.ID+`", "waitSeconds": 30}`).Status)
}
