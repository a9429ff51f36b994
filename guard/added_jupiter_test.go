package guard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/jupiter"
	"paddock/sandbox"
)

func TestOpen_RulesForAnOperatorsJupiter_KeepTheirMeaning(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "jupiter"), 0o750))
	for name, text := range map[string]string{
		"idl.json": fmt.Sprintf(`{"address": %q, "metadata": {"name": "jupiter", "spec": "0.1.0"},
			"instructions": [{"name": "route_v2", "discriminator": [1], "accounts": [], "args": []}]}`, jupiter.ID),
		"policy.json": `{"name": "Jupiter", "safe": ["route_v2"], "instructions": {"route_v2": {}}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "jupiter", name), []byte(text), 0o600))
	}
	added := must(chain.LoadRegistry(dir))
	document := must(guard.Spell(rulesOf(withJupiter), added))
	require.NotContains(t, document, "assertOnChain")
	signed, subject := signedBy(solana.NewWallet().PrivateKey, document)

	for _, programs := range []*chain.Registry{added, must(chain.LoadArchive(added.Archive()))} {
		s := newScene()
		require.Nil(t, must(guard.Open(signed, subject, programs)).Judge(s.run(s.raw(jupiter.ID, nil, []byte{1})), false).Refusal)
	}

	// Without the folder, the rules still hold for other programs, and do not reach the built-in Jupiter.
	g := must(guard.Open(signed, subject, registry()))
	require.Nil(t, g.Screen(programID("Pump.fun"), "buy"))
	require.Equal(t, sandbox.CodeProgramNotAllowlisted, codeOf(g.Screen(jupiter.ID, "routeV2")))
}
