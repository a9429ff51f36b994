package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestTools_Summary_IsShortAndSaysWhatChanged(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.PumpRules, 5*teststack.SOL)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(teststack.Context(t), &sdk.StreamableClientTransport{
		Endpoint: stack.APIURL + "/mcp?detail=summary", HTTPClient: &http.Client{Transport: &balancer{urls: stack.APIURLs, key: box.AgentKey}},
	}, nil)
	require.NoError(t, err)
	defer session.Close()
	text := func(tool, arguments string) string {
		result, err := session.CallTool(teststack.Context(t), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		answer := result.Content[0].(*sdk.TextContent).Text
		require.False(t, result.IsError, answer)
		return answer
	}
	buy := teststack.Buy(mint, 100_000_000)

	require.Less(t, len(text("sandbox_preview", buy)), 1000)
	require.Contains(t, text("sandbox_preview", `{"detail": "full", "action": `+buy+`}`), `"events"`)
	answer := text("sandbox_invoke", `{"idempotencyKey": "first", "action": `+buy+`}`)
	require.Less(t, len(answer), 1000)
	var brief sandbox.Record
	require.NoError(t, json.Unmarshal([]byte(answer), &brief))
	whole, err := box.Action(teststack.Context(t), brief.ID, 0, false)
	require.NoError(t, err)
	require.Equal(t, []any{whole.Status, whole.Signature, whole.SolDelta, whole.TokenDeltas}, []any{brief.Status, brief.Signature, brief.SolDelta, brief.TokenDeltas})

	var ids []string
	for range 19 {
		record, err := box.ActJSON(teststack.Context(t), []byte(teststack.Buy(mint, 10_000_000)), client.ActOptions{Wait: client.NoWait})
		require.NoError(t, err)
		ids = append(ids, record.ID)
	}
	for _, id := range ids {
		text("sandbox_action", `{"id": "`+id+`", "waitSeconds": 50}`)
	}
	history := text("sandbox_history", `{}`)
	require.Equal(t, 20, strings.Count(history, `"tokenDeltas"`))
	require.Less(t, len(history), 6000)

	for tool, arguments := range map[string]string{
		"sandbox_list": "", "sandbox_status": "", "sandbox_rules": "", "sandbox_reads": "",
		"sandbox_read_account": `"address": "` + mint.String() + `", `, "sandbox_find_accounts": `"program": "Pump.fun", "type": "Global", `,
	} {
		require.Less(t, len(text(tool, `{`+arguments+`"detail": "Summary"}`)), len(text(tool, `{`+arguments+`"detail": "full"}`)), tool)
	}
	require.Contains(t, text("sandbox_holdings", `{}`), mint.String())
	require.Contains(t, text("sandbox_rules", `{"detail": "standard"}`), "buyExactSolIn")
}

func TestHandler_AForeignOrigin_IsForbidden(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	key := stack.NewSandbox(t, "", 0).AgentKey
	for origin, want := range map[string]int{"https://other.example": http.StatusForbidden, stack.APIURL: http.StatusOK} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, stack.APIURL+"/mcp", strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`))
		require.NoError(t, err)
		request.Header = http.Header{
			"Authorization": {"Bearer " + key}, "Origin": {origin}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, want, response.StatusCode, origin)
	}
}
