package chain_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
)

func TestRegistry_Lookup_AnySpelling(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	for spelling, name := range map[string]string{
		"pump.fun": "Pump.fun", "PUMP_FUN": "Pump.fun", " 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P ": "Pump.fun",
		"token 2022": "Token-2022", "ata": "Associated Token", "kamino": "Kamino Lending", "pump-swap": "PumpSwap",
	} {
		program, ok := registry.Lookup(spelling)
		require.True(t, ok, spelling)
		require.Equal(t, name, program.Name)
	}
	_, ok := registry.Lookup("Jupiter Perps")
	require.False(t, ok)
}
