package dashboard_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestDashboard_Browser_AnOwnersWholeJourney(t *testing.T) {
	t.Parallel()
	node, chromium := testenv.Node(t), testenv.Need(t, "chromium", "chromium-browser", "google-chrome")
	s := stack(t)
	owner := s.NewOwner(t)
	mint, err := s.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)

	// The script ends, and closes its browser, when its input does.
	script := exec.Command(node, "testdata/journey.mjs")
	var log bytes.Buffer
	script.Stderr = &log
	input, err := script.StdinPipe()
	require.NoError(t, err)
	output, err := script.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, script.Start())
	defer func() {
		input.Close()
		err := script.Wait()
		require.NoError(t, err, log.String())
	}()
	require.NoError(t, json.NewEncoder(input).Encode(map[string]any{
		"url": s.APIURL, "browserPath": chromium, "patience": testenv.Patience.Milliseconds(), "payee": solana.NewWallet().PublicKey(),
		"owner": walletKeys(owner.Key), "stranger": walletKeys(solana.NewWallet().PrivateKey),
	}))

	world := outsideWorld{stack: s, owner: owner, mint: mint}
	var last string
	for requests := json.NewDecoder(output); requests.More(); fmt.Fprintln(input, "done") {
		var request struct{ Step, Value string }
		require.NoError(t, requests.Decode(&request))
		world.do(t, request.Step, request.Value)
		last = request.Step
	}
	require.Equal(t, "hold", last)
}

func walletKeys(key solana.PrivateKey) map[string]string {
	return map[string]string{"address": key.PublicKey().String(), "seed": hex.EncodeToString(key[:32])}
}

// outsideWorld is the chain and the agent, which know only what the page showed.
type outsideWorld struct {
	stack        *teststack.Stack
	owner        *teststack.Owner
	mint, wallet solana.PublicKey
	agent        teststack.Sandbox
}

func (w *outsideWorld) do(t *testing.T, step, value string) {
	chain := w.stack.Chain
	switch step {
	case "fund":
		w.wallet = solana.MustPublicKeyFromBase58(value)
		_, err := chain.Airdrop(w.wallet, 5*teststack.SOL)
		require.NoError(t, err)
	case "agent key":
		agent, err := client.New(w.stack.APIURL, value)
		require.NoError(t, err)
		granted, err := agent.Sandboxes(t.Context(), sandbox.ListQuery{})
		require.NoError(t, err)
		require.Len(t, granted.Items, 1)
		require.Equal(t, []string{sandbox.ActionInvoke}, granted.Items[0].Actions)
		w.agent.Sandbox = agent.Sandbox(granted.Items[0].ID)
	case "trade":
		w.agent.Land(t, teststack.Buy(w.mint, teststack.SOL/4))
	case "overspend":
		w.agent.Refused(t, teststack.Buy(w.mint, 2*teststack.SOL), sandbox.CodeLimitWindow)
	case "refused":
		w.agent.Refused(t, teststack.Buy(w.mint, teststack.SOL/100), sandbox.Code(value))
	case "owner gained":
		require.Equal(t, value, strconv.FormatUint(chain.Balance(w.owner.Address)-teststack.SOL, 10))
	case "hold":
		box := w.owner.NewSandbox(t, approvalRules, 2*teststack.SOL)
		hold(t, box, teststack.Transfer(w.owner.Address, teststack.SOL))
	case "swept":
		require.Zero(t, chain.Balance(w.wallet))
		require.Positive(t, chain.TokenBalance(w.owner.Address, w.mint))
	default:
		t.Fatalf("unknown step %q", step)
	}
}
