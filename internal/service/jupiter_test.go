package service_test

import (
	"context"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/lighthouse"
	"paddock/internal/service"
)

type fixedAccounts struct {
	chain.AccountReader
	accounts map[solana.PublicKey]*chain.Account
}

func (f fixedAccounts) Accounts(_ context.Context, _ uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	return []*chain.Account{f.accounts[addresses[0]]}, 0, nil
}

func TestLighthouseFlaws_MissingOrUpgradeable(t *testing.T) {
	t.Parallel()
	node, dataAddress := fixedAccounts{accounts: map[solana.PublicKey]*chain.Account{}}, solana.PublicKey{7}
	require.Contains(t, service.LighthouseFlaws(t.Context(), node)[0].String(), "has no Lighthouse")

	data := make([]byte, 45)
	node.accounts[lighthouse.ID] = &chain.Account{Owner: solana.BPFLoaderUpgradeableProgramID, Executable: true, Data: append([]byte{2, 0, 0, 0}, dataAddress[:]...)}
	node.accounts[dataAddress] = &chain.Account{Data: data}
	require.Empty(t, service.LighthouseFlaws(t.Context(), node))

	data[12] = 1
	require.Contains(t, service.LighthouseFlaws(t.Context(), node)[0].String(), "can be upgraded")
}

func TestCommand_BadJupiterSettings_AreNamedWithoutTheSecret(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"A4_JUPITER_URL":  {"--jupiter-key=hunter2"},
		"https://host":    {"--jupiter-url=127.0.0.1/hunter2"},
		"A4_JUPITER_KEY":  {"--jupiter-url=http://127.0.0.1:1", "--jupiter-key=hunter2\nx"},
		"A4_JUPITER_RATE": {"--jupiter-url=http://127.0.0.1:1", "--jupiter-rate=1e9"},
	} {
		command := service.Command(service.Spec{Name: "test"})
		command.SilenceErrors, command.SilenceUsage = true, true
		command.SetArgs(append(flags, "--database-url=x", "--redis-url=x", "--rpc-url=x"))
		err := command.Execute()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
