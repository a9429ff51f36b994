package mcp_test

import (
	"encoding/json"
	"fmt"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMarketTools_CheckQuoteAndSwapAToken(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	session := connect(t, stack, box.AgentKey, "")
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{Token2022: true})
	require.NoError(t, err)
	read := func(tool, arguments string, into any) {
		result, err := session.CallTool(teststack.Context(t), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		text := result.Content[0].(*sdk.TextContent).Text
		require.False(t, result.IsError, text)
		require.NoError(t, json.Unmarshal([]byte(text), into))
	}

	var token sandbox.Token
	read("sandbox_token", fmt.Sprintf(`{"mint": " %s"}`, mint), &token)
	require.Equal(t, []any{"Paddock Demo", uint8(6), []sandbox.TokenTrait{}}, []any{token.Name, token.Decimals, token.Traits})
	require.Contains(t, token.Extensions, "tokenMetadata")
	require.True(t, token.Venues[0].Enabled)

	var quote sandbox.Quote
	args := fmt.Sprintf(`{"from": "SOL", "to": "%s", "amount": 100000000, "slippageBps": "0", "minOut": ""}`, mint)
	read("sandbox_quote", args, &quote)
	require.Equal(t, quote.AmountOut, quote.MinOut)
	require.Equal(t, "landed", call(t, session, "sandbox_invoke", `{"action": "swap", "args": `+args+`, "idempotencyKey": "a"}`).Status)
	require.EqualValues(t, quote.AmountOut, stack.Chain.TokenBalance(box.Wallet, mint))
	require.Contains(t, call(t, session, "sandbox_quote", `{"from": "SOL", "to": "USDC", "amount": "1"}`).Hint, "A symbol will not do")
}
