package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// The folder is made to look like one from before there was a pool: its rules are the first, and name none that it knows.
func TestSwap_InAFolderOlderThanItsPool_GivesWhatWasQuoted(t *testing.T) {
	t.Parallel()
	teststack.NeedMachine(t, true)
	term := newTerminal(t)
	first := term.startDev()
	require.Equal(t, 1, a4JSON[sandbox.Detail](first.terminal, "sandbox", "status").RulesRevision)
	require.Regexp(t, `(?s)issuer says "Demo Dollar".*Raydium AMM `+first.DemoPool+`, holding 10,?000 SOL`, first.a4("sandbox", "token", first.DemoPoolMint))
	first.end(syscall.SIGINT)
	older := first.Demo
	older.DemoPool, older.DemoPoolMint = "", ""
	saved, err := json.Marshal(older)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(first.folder, "demo.json"), saved, 0o600))

	run := term.startDev()
	chain, mint := witness{t, run.RPCURL}, run.DemoPoolMint
	require.NotEqual(t, first.DemoPool, run.DemoPool)
	require.Regexp(t, `(?s)pay +1 SOL.*get +149\.61\d+ `+mint+` \(issuer says DUSD\).*price impact +0\.00%.*fee +0\.0025 SOL.*Raydium AMM `+run.DemoPool,
		run.a4("sandbox", "quote", "--from", "sol", "--to", mint, "--sol", "1"))

	order := []string{"--from", "SOL", "--to", mint, "--amount", "1000000000"}
	quote := a4JSON[sandbox.Quote](run.terminal, append([]string{"sandbox", "quote"}, order...)...)
	bought := a4JSON[sandbox.Record](run.terminal, append([]string{"sandbox", "swap", "--min-out", fmt.Sprint(quote.AmountOut)}, order...)...)
	require.Equal(t, []any{sandbox.ActionSwap, quote.AmountOut}, []any{bought.Action, bought.TokenDeltas[0].Delta.Magnitude})
	require.EqualValues(t, quote.AmountOut, chain.tokens(run.WalletAddress, mint))

	require.True(t, a4JSON[sandbox.Preview](run.terminal, "sandbox", "swap", "--from", mint, "--to", "SOL", "--tokens", "1.5", "--preview").Exit)
	run.a4("sandbox", "swap", "--from", mint, "--to", "SOL", "--amount", "all")
	require.Zero(t, chain.tokens(run.WalletAddress, mint))
	require.Contains(t, run.try("", "sandbox", "swap", "--from", mint, "--to", "SOL", "--sol", "1").stderr, "--sol goes with --from SOL")
}
