package flat

import (
	"fmt"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestLiquidate_PausedWithNoAgent_SellsWhatHasAVenueAndListsTheRest(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	onCurve, inPool, stuck, plain := newCoin(t, stack), newCoin(t, stack), newCoin(t, stack), must(stack.Chain.CreateMint(localnet.MintOptions{}))(t)
	box := stack.NewSandbox(t, rulesWith(`, "limits": {"window": {"lamports": "400000000", "windowSeconds": 3600}}`), sol)
	box.Land(t, teststack.Buy(onCurve, sol/10))
	box.Land(t, teststack.Buy(inPool, sol/10))
	box.Land(t, teststack.Buy(stuck, sol/10))
	require.NoError(t, stack.Chain.Graduate(inPool))
	require.NoError(t, stack.Chain.CompleteCurve(stuck))
	must(stack.Chain.MintTo(plain, box.Wallet, 77))(t)
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	must(box.Owner.Pause(ctx, all))(t)
	before := stack.Chain.Balance(box.Wallet)

	result := liquidate(t, box.Owner.As(t, sandbox.RoleGuardian), all)[0]

	require.True(t, result.Done)
	require.Len(t, result.Actions, 2)
	for _, sale := range result.Actions {
		assert.Equal(t, sandbox.StatusLanded, sale.Status, sale.Error)
		assert.Nil(t, sale.Violation)
	}
	assert.Zero(t, stack.Chain.TokenBalance(box.Wallet, onCurve)+stack.Chain.TokenBalance(box.Wallet, inPool))
	assert.Greater(t, stack.Chain.Balance(box.Wallet), before+sol/6)
	var left []string
	for _, leftover := range result.Remaining {
		assert.NotEmpty(t, leftover.Reason)
		left = append(left, leftover.Mint)
	}
	assert.ElementsMatch(t, []string{stuck.String(), plain.String()}, left)
	entries := logOf(t, box, "sandbox.liquidate")
	require.Len(t, entries, 1)
	assert.Contains(t, entries[0].Actor, "guardian")
	assert.Equal(t, sandbox.StatePaused, must(box.Owned.Status(ctx))(t).Status)
}

func TestLiquidate_OnRaydium_SellsInTheRulesPool(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	token := must(stack.Chain.CreateMint(localnet.MintOptions{}))(t)
	pool := must(stack.Chain.CreateRaydiumPool(solana.WrappedSol, 100*sol, token, 1e12))(t)
	box := stack.NewSandbox(t, fmt.Sprintf(`{"version": 3, "programs": [{"name": "Raydium AMM", "markets": ["%s"]}], "transferAllowlist": []}`, pool), sol)
	box.Land(t, fmt.Sprintf(`{"action": "swap", "args": {"from": "SOL", "to": "%s", "amount": "100000000"}}`, token))

	result := liquidate(t, box.Owner.Owner, all)[0]

	assert.Equal(t, 1, landed(result))
	assert.Empty(t, result.Remaining)
	assert.Zero(t, stack.Chain.TokenBalance(box.Wallet, token))
}

func TestLiquidate_KeepsToTheSignedRules(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin := newCoin(t, stack)
	boxes := holders(t, stack.NewOwner(t), 3, sol/100, coin)
	noVenue, tight, limited := boxes[0], boxes[1], boxes[2]
	must(noVenue.Owned.SetRules(ctx, []byte(teststack.BaselineRules)))(t)
	must(tight.Owned.SetRules(ctx, []byte(rulesWith(`, "trading": {"maxSlippageBps": 120}`))))(t)
	must(limited.Owned.SetRules(ctx, []byte(rulesWith(`, "tokens": [{"mint": "*", "spendLimit": {"amount": "1", "windowSeconds": 3600}}]`))))(t)
	// A deposit of the coin is not the sandbox's to sell.
	const deposit = 1e12
	require.NoError(t, stack.Chain.Buy(coin, deposit))
	act(t, stack, fmt.Sprintf(`{"action": "invoke", "args": {"instructions": [{"program": "Token", "instruction": "transferChecked",
		"args": {"amount": "%d", "decimals": 6}, "accounts": {"mint": "%s", "destination": "%s"}}]}}`, uint64(deposit), coin, tokenAccount(limited.Wallet, coin)))

	byID := map[string]sandbox.Liquidation{}
	for _, result := range liquidate(t, noVenue.Owner.Owner, all) {
		byID[result.ID] = result
	}

	assert.Empty(t, byID[noVenue.ID].Actions)
	require.Len(t, byID[noVenue.ID].Remaining, 1)
	assert.Contains(t, byID[noVenue.ID].Remaining[0].Reason, "no venue")
	assert.Contains(t, string(byID[tight.ID].Actions[0].Request), `"slippageBps":"120"`)
	assert.Zero(t, stack.Chain.TokenBalance(tight.Wallet, coin))
	assert.Equal(t, uint64(deposit-1), stack.Chain.TokenBalance(limited.Wallet, coin))
	require.Len(t, byID[limited.ID].Remaining, 1)
	assert.Contains(t, byID[limited.ID].Remaining[0].Reason, "limit")
}

func TestLiquidate_ByRole_IsBoundedAndIsTheOnlyWayToSell(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, owner := newCoin(t, stack), stack.NewOwner(t)
	boxes := holders(t, owner, 2, sol/100, coin)
	must(boxes[0].Owned.SetLabels(ctx, "desk"))(t)
	ask := func(who *client.Owner, bps int) ([]sandbox.Liquidation, error) {
		return who.Liquidate(ctx, sandbox.LiquidationRequest{Selection: all, SlippageBps: &bps}, client.ActOptions{})
	}

	assert.Equal(t, sandbox.CodeUnauthorized, codeOf(ask(owner.As(t, sandbox.RoleViewer), 100)))
	assert.Equal(t, sandbox.CodeUnauthorized, codeOf(ask(owner.As(t, sandbox.RoleGuardian), 501)))
	assert.Equal(t, sandbox.CodeRequestInvalid, codeOf(ask(owner.Owner, 10_001)))
	assert.Equal(t, sandbox.CodeRequestInvalid, codeOf(ask(owner.Owner, -1)))
	swap := fmt.Appendf(nil, `{"action": "swap", "args": {"from": "%s", "to": "SOL", "amount": "all", "minOut": "0"}}`, coin)
	assert.Equal(t, sandbox.CodeActionNotGranted, codeOf(boxes[0].Owned.ActJSON(ctx, swap, client.ActOptions{IdempotencyKey: "liquidate:mine"})))
	assert.Equal(t, sandbox.CodeActionNotGranted, codeOf(boxes[0].Owned.PreviewJSON(ctx, swap)))
	assert.Empty(t, logOf(t, boxes[0], "sandbox.liquidate"))

	require.Len(t, must(ask(owner.As(t, sandbox.RoleGuardian, "desk"), 500))(t), 1)
	assert.Zero(t, stack.Chain.TokenBalance(boxes[0].Wallet, coin))
	assert.Positive(t, stack.Chain.TokenBalance(boxes[1].Wallet, coin), "it is outside the token's labels")
}

// Together the sales move the price by a third, and each may lose 5%.
func TestLiquidate_OneCoinInManySandboxesThroughTwoAPIs_SellsEachOnce(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, owner := newCoin(t, stack), stack.NewOwner(t)
	boxes := holders(t, owner, 16, sol/2, coin)

	var both sync.WaitGroup
	for _, url := range stack.APIURLs {
		both.Go(func() {
			results := must(must(client.NewOwner(url, owner.Key))(t).Liquidate(ctx, sandbox.LiquidationRequest{Selection: all}, client.ActOptions{IdempotencyKey: "shared"}))(t)
			for _, result := range results {
				assert.True(t, result.Done)
				assert.Empty(t, result.Remaining)
				assert.Equal(t, 1, landed(result), "%+v", result.Actions)
			}
		})
	}
	both.Wait()

	for _, box := range boxes {
		assert.Zero(t, stack.Chain.TokenBalance(box.Wallet, coin))
		assert.Len(t, logOf(t, box, "sandbox.liquidate"), 1)
	}
}

func landed(result sandbox.Liquidation) (count int) {
	for _, sale := range result.Actions {
		if sale.Status == sandbox.StatusLanded {
			count++
		}
	}
	return count
}

func TestLiquidate_ASaleThatFailsOnChain_IsPricedAndTriedAgain(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	coin := newCoin(t, stack)
	require.NoError(t, stack.Chain.Buy(coin, 3e14))
	box := holders(t, stack.NewOwner(t), 1, sol/10, coin)[0]
	var once sync.Once
	onCall(t, stack, "sendTransaction", box.Wallet, func(*localnet.Call) *localnet.Reply {
		once.Do(func() { act(t, stack, teststack.SellAll(coin)) })
		return nil
	})

	result := liquidate(t, box.Owner.Owner, all)[0]

	require.Len(t, result.Actions, 2)
	assert.Equal(t, []sandbox.Status{sandbox.StatusFailed, sandbox.StatusLanded}, []sandbox.Status{result.Actions[0].Status, result.Actions[1].Status})
	assert.Empty(t, result.Remaining)
}
