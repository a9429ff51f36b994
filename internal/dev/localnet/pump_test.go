package localnet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

func TestChain_Pump_TradesWithItsMakersSDKsAfterARestart(t *testing.T) {
	t.Parallel()
	config := localnet.Config{Pump: true, Dir: t.TempDir(), SlotTime: 40 * time.Millisecond}
	chain := localnettest.Start(t, config)
	var onCurve, graduated []string
	for _, options := range []localnet.CoinOptions{{}, {Token2022: true}, {Token2022: true, Cashback: true}} {
		mint, err := chain.CreateCoin(options)
		require.NoError(t, err)
		require.NoError(t, chain.Buy(mint, 1_000_000_000))
		require.EqualValues(t, 1_000_000_000, chain.TokenBalance(chain.Faucet(), mint))
		onCurve = append(onCurve, mint.String())

		mint, err = chain.CreateCoin(options)
		require.NoError(t, err)
		require.NoError(t, chain.Graduate(mint))
		require.ErrorContains(t, chain.Buy(mint, 1), `{"Custom":6005}`)
		require.EqualValues(t, 206_900_000_000_000, chain.TokenBalance(localnet.Pool(mint), mint))
		require.InDelta(t, 85e9, chain.TokenBalance(localnet.Pool(mint), solana.WrappedSol), 1e8)
		graduated = append(graduated, mint.String())
	}
	require.NoError(t, chain.Close())

	chain = localnettest.Start(t, config)
	secret := string(encode([64]byte(localnettest.Wallet(t, chain, 10*sol))))
	out := runScript(t, "@pump-fun/pump-sdk", "testdata/pump.cjs", chain.URL(), secret, strings.Join(onCurve, ","), strings.Join(graduated, ","))
	require.Contains(t, out, "traded")
}

func TestChain_CreateCoin_NeedsPump(t *testing.T) {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{})
	require.False(t, chain.HasPump())
	_, err := chain.CreateCoin(localnet.CoinOptions{})
	require.ErrorContains(t, err, "no Pump.fun")
}
