package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestSandbox_CoinGraduates_SellsOnPumpSwapUnderPumpRulesAlone(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true})
	chain := stack.ChainFor(t)
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := chain.CreateCoin(localnet.CoinOptions{Token2022: true})
	require.NoError(t, err)

	bought := box.Land(t, strings.Replace(teststack.Buy(mint, teststack.SOL/10), `"input"`, `"transactionFormat": "v1", "input"`, 1))
	held := sandbox.Amount(chain.TokenBalance(box.Wallet, mint))
	require.Equal(t, []sandbox.TokenDelta{{Mint: mint.String(), Delta: sandbox.Delta{Magnitude: held}, Decimals: 6}}, bought.TokenDeltas)
	withRaw, err := box.Action(teststack.Context(t), bought.ID, 0, true)
	require.NoError(t, err)
	var raw struct{ Version int }
	require.NoError(t, json.Unmarshal(withRaw.Raw, &raw))
	require.Equal(t, 1, raw.Version)

	require.NoError(t, chain.Graduate(mint))
	box.Refused(t, teststack.Buy(mint, 1000), sandbox.CodeProgramNotAllowlisted)
	preview, err := box.PreviewJSON(teststack.Context(t), []byte(teststack.SellAll(mint)))
	require.NoError(t, err)
	require.True(t, preview.Exit)

	before := sandbox.Amount(chain.Balance(box.Wallet))
	sold := box.Land(t, teststack.SellAll(mint))
	require.Contains(t, sold.Programs, sandbox.ProgramRef{ProgramID: localnet.PumpSwapProgram.String(), Name: "PumpSwap"})
	require.Equal(t, sandbox.Change(before, sandbox.Amount(chain.Balance(box.Wallet))), *sold.SolDelta)
	require.Greater(t, sold.SolDelta.Magnitude, sandbox.Amount(teststack.SOL), "the coin rose as it graduated")
	require.False(t, sold.SolDelta.Negative)
	require.Zero(t, chain.TokenBalance(box.Wallet, mint))
}
