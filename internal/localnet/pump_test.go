package localnet_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/localnet"
	"paddock/internal/localnet/localnettest"
)

func TestChain_Graduate_MovesTheCoinToItsPool(t *testing.T) {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{Pump: true})
	for _, options := range []localnet.CoinOptions{{}, {Token2022: true}, {Token2022: true, Cashback: true}} {
		mint, err := chain.CreateCoin(options)
		require.NoError(t, err)
		require.NoError(t, chain.Buy(mint, 1_000_000_000))
		require.EqualValues(t, 1_000_000_000, chain.TokenBalance(chain.Faucet(), mint))

		require.NoError(t, chain.Graduate(mint))
		require.Equal(t, localnet.PumpSwapProgram, chain.Account(localnet.Pool(mint)).Owner)
		require.EqualValues(t, 206_900_000_000_000, chain.TokenBalance(localnet.Pool(mint), mint))
		require.InDelta(t, 85e9, chain.TokenBalance(localnet.Pool(mint), solana.WrappedSol), 1e8)
	}
}
