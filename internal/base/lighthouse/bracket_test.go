package lighthouse_test

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

type call struct {
	Program  solana.PublicKey
	Accounts []*solana.AccountMeta
	Data     []byte
}

func TestBracket_Calls_EqualLighthousesOwnSDK(t *testing.T) {
	t.Parallel()
	node := testenv.Node(t)
	if _, err := os.Stat(filepath.Join(testenv.Root(t), "node_modules", "lighthouse-sdk")); err != nil {
		testenv.Missing(t, "lighthouse-sdk is not installed")
	}
	at := map[string]solana.PublicKey{}
	for i, name := range []string{"wallet", "plain", "wrapped", "opened", "handed", "unopened", "delegate", "mint"} {
		at[name] = solana.PublicKey{byte(i + 1), 7}
	}
	bracket := lighthouse.Bracket{
		Wallet: at["wallet"], Least: sandbox.Change(1_234_567, 0), Unopened: []solana.PublicKey{at["unopened"]},
		Tokens: []lighthouse.Token{
			{Address: at["plain"], Least: sandbox.Change(0, math.MaxUint64)},
			{Address: at["wrapped"], Least: sandbox.Change(math.MaxUint64, 0), Native: true},
			{Address: at["opened"], Least: sandbox.Change(0, 77), Opens: true},
			{
				Address: at["handed"], Delegate: new(at["delegate"]), CloseAuthority: new(at["delegate"]), DelegatedAmount: 5,
				Mint: at["mint"], Program: baseline.Token2022,
			},
		},
	}
	large := lighthouse.Bracket{Wallet: at["wallet"], Tokens: make([]lighthouse.Token, 16)}
	var ours, theirs []call
	for _, instruction := range slices.Concat(bracket.Opening(), bracket.Closing(), large.Opening()[:1]) {
		data, err := instruction.Data()
		require.NoError(t, err)
		ours = append(ours, call{instruction.ProgramID(), instruction.Accounts(), data})
	}

	addresses, err := json.Marshal(at)
	require.NoError(t, err)
	script := exec.CommandContext(t.Context(), node, "testdata/sdk.cjs", string(addresses))
	script.Stderr = t.Output()
	written, err := script.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(written, &theirs))
	require.Equal(t, theirs, ours)
}
