package mcp_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestHistory_WithoutALimit_FitsAModelAndLosesNothing(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	var newestFirst []string
	for range 9 {
		newestFirst = slices.Insert(newestFirst, 0, box.Land(t, teststack.Buy(mint, 1_000_000)).ID)
	}
	session := connect(t, stack, box.AgentKey, "")
	history := func(arguments string) (page sandbox.Page[sandbox.Record], size int) {
		result, err := session.CallTool(teststack.Context(t), &sdk.CallToolParams{Name: "sandbox_history", Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		text := result.Content[0].(*sdk.TextContent).Text
		require.False(t, result.IsError, text)
		require.NoError(t, json.Unmarshal([]byte(text), &page))
		return page, len(text)
	}

	first, size := history(`{}`)
	require.Less(t, size, 25_000)
	require.NotEmpty(t, first.NextCursor)
	second, _ := history(fmt.Sprintf(`{"cursor": %q}`, first.NextCursor))
	require.Empty(t, second.NextCursor)
	var listed []string
	for _, record := range slices.Concat(first.Items, second.Items) {
		listed = append(listed, record.ID)
		whole, err := box.Action(teststack.Context(t), record.ID, 0, false)
		require.NoError(t, err)
		require.Equal(t, whole.Effects, record.Effects)
	}
	require.Equal(t, newestFirst, listed)

	asked, _ := history(`{"limit": 20}`)
	require.Len(t, asked.Items, len(newestFirst))
}
