package validator

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
)

// TestPrograms are the programs that the hostile tests call. They are in the validator's genesis.
func TestPrograms(t testing.TB) []localnet.Compiled {
	t.Helper()
	elf := forwarder.Build(t)
	return []localnet.Compiled{{ID: forwarder.ID, ELF: elf}, {ID: forwarder.TwinID, ELF: elf}}
}

// TestAccounts holds Token-2022's wrapped SOL mint, which a new chain lacks. It is in the validator's genesis.
func TestAccounts(chain *localnet.Chain) map[solana.PublicKey]*localnet.Account {
	const size, decimalsAt, initializedAt = 82, 44, 45
	mint := make([]byte, size)
	mint[decimalsAt], mint[initializedAt] = 9, 1
	return map[solana.PublicKey]*localnet.Account{baseline.WrappedSOL2022: {Lamports: chain.Rent(size), Owner: baseline.Token2022, Data: mint}}
}

// writeGenesis saves Pump.fun as the local chain has it, and the tests' own additions. It gives the flags that load them.
func writeGenesis(t testing.TB, dir string) (flags []string) {
	t.Helper()
	save := func(flag string, address solana.PublicKey, suffix string, content []byte) {
		file := filepath.Join(dir, address.String()+suffix)
		require.NoError(t, os.WriteFile(file, content, 0o600))
		flags = append(flags, flag, address.String(), file)
	}
	programs, err := localnet.PumpPrograms(t.Context(), t.Output())
	require.NoError(t, err)
	for _, program := range append(programs, TestPrograms(t)...) {
		save("--bpf-program", program.ID, ".so", program.ELF)
	}

	local := startWithItsRent(t)
	accounts := local.PumpAccounts()
	maps.Copy(accounts, TestAccounts(local))
	for address, account := range accounts {
		file, err := json.Marshal(map[string]any{"pubkey": address, "account": map[string]any{
			"lamports": account.Lamports, "owner": account.Owner, "executable": false, "rentEpoch": 0,
			"data": solana.Data{Content: account.Data, Encoding: solana.EncodingBase64},
		}})
		require.NoError(t, err)
		save("--account", address, ".json", file)
	}
	return flags
}
