package localnet_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
)

// runScript runs a script that drives the chain with someone else's client, and returns what it prints.
func runScript(t *testing.T, needs string, arguments ...string) string {
	if _, err := os.Stat("../../../node_modules/" + needs); err != nil {
		testenv.Missing(t, needs+" is not installed")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*patient)
	defer cancel()
	var stderr bytes.Buffer
	script := exec.CommandContext(ctx, "node", arguments...)
	script.Stderr = &stderr
	out, err := script.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(out))
}

func TestChain_SolanaKit_UnderstandsEveryReply(t *testing.T) {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{})
	mint, err := chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	signature := runScript(t, "@solana/kit", "testdata/kit.mjs", chain.URL(), chain.WSURL(), mint.String())
	landed, err := chain.Transaction(solana.MustSignatureFromBase58(signature))
	require.NoError(t, err)
	require.Empty(t, landed.Err)
}
