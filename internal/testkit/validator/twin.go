package validator

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

// A test validator's genesis has the highest rent that a network can set. The local chain has mainnet's.
const rentPerByte = 6960

func startWithItsRent(t testing.TB) *localnet.Chain {
	t.Helper()
	local := localnettest.Start(t, localnet.Config{})
	rent := local.Account(solana.SysVarRentPubkey)
	binary.LittleEndian.PutUint64(rent.Data, rentPerByte)
	binary.LittleEndian.PutUint64(rent.Data[8:], math.Float64bits(1))
	require.NoError(t, local.SetAccount(solana.SysVarRentPubkey, rent))
	return local
}

// Twin starts a local chain with the validator's rent, its build of Token-2022, and Pump.fun.
// The same transaction should then move the same lamports, and use the same compute units, on both.
func (v *Validator) Twin(t testing.TB) *localnet.Chain {
	t.Helper()
	const programDataHeader = 45
	local := startWithItsRent(t)
	programs, err := localnet.PumpPrograms(t.Context(), t.Output())
	require.NoError(t, err)
	programData := v.Account(solana.PublicKeyFromBytes(v.Account(baseline.Token2022).Data[4:]))
	for _, program := range append(programs, localnet.Compiled{ID: baseline.Token2022, ELF: programData.Data[programDataHeader:]}) {
		require.NoError(t, local.AddProgram(program.ID, program.ELF))
	}
	accounts := local.PumpAccounts()
	for _, id := range []solana.PublicKey{baseline.AssociatedToken, baseline.Token2022, localnet.PumpProgram, localnet.PumpFeeProgram} {
		accounts[id] = local.Account(id)
		accounts[id].Lamports = v.Balance(id)
	}
	require.NoError(t, local.SetAccounts(accounts))
	return local
}
