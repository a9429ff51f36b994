package holdings_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestHoldings_SpammedWalletReadsAndTrades(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true})
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	coin, err := stack.Chain.CreateCoin(localnet.CoinOptions{Token2022: true})
	require.NoError(t, err)
	junk := newAddress()
	spam := map[solana.PublicKey]*localnet.Account{junk: mintAccount(0)}
	for range 5000 {
		spam[newAddress()] = tokenAccount(junk, box.Wallet, 1)
	}
	require.NoError(t, stack.Chain.SetAccounts(spam))
	unwanted := sandbox.TokenHolding{Mint: junk.String(), Amount: 5000, DepositedAmount: 5000}

	buy := box.Land(t, teststack.Buy(coin, teststack.SOL/10))
	held, err := box.Holdings(t.Context(), false)
	require.NoError(t, err)
	require.GreaterOrEqual(t, held.AsOfSlot, buy.Slot)
	require.EqualValues(t, stack.Chain.Balance(box.Wallet), held.Sol)
	cost, value := sandbox.Amount(teststack.SOL/10), sandbox.Amount(97_530_861) // less the curve's 1.25% each way
	require.Equal(t, []sandbox.TokenHolding{
		{
			Mint: coin.String(), Amount: sandbox.Amount(stack.Chain.TokenBalance(box.Wallet, coin)), Decimals: 6, AcquiredBySandbox: true,
			CostLamports: &cost, ValueLamports: &value, MintTraits: sandbox.MintTraits{Symbol: "DEMO"},
		},
		unwanted,
	}, held.Tokens)

	box.Land(t, teststack.SellAll(coin))
	held, err = box.Holdings(t.Context(), false)
	require.NoError(t, err)
	require.Equal(t, []sandbox.TokenHolding{unwanted}, held.Tokens)
}
