package wording_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func TestTokens_WhatIsPrinted_ReadsBackAsNoMore(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		mint := sandbox.Mint{Mint: "So11111111111111111111111111111111111111112", Decimals: uint8(random.IntN(10))}
		mint.Symbol, mint.Multiplier = "ACME", []float64{0, 10, 1.1, 0.25, 1 + random.Float64()}[random.IntN(5)]
		amount := sandbox.Amount(random.Uint64() >> (4 + random.IntN(60)))
		printed := wording.Grouped(wording.Tokens(amount, mint.Decimals, mint.MintTraits))

		read, err := wording.ParseTokens(printed+[]string{"", " acme", " So11…1112 (issuer says ACME)"}[random.IntN(3)], mint)
		require.NoError(t, err, printed)
		require.Equal(t, printed, wording.Grouped(wording.Tokens(read, mint.Decimals, mint.MintTraits)))
		if mint.Multiplier == 0.25 {
			require.LessOrEqual(t, read, amount)
		} else {
			require.Equal(t, amount, read)
		}
	}
}

func TestParseTokens_Doubtful_IsRefused(t *testing.T) {
	t.Parallel()
	for text, complaint := range map[string]string{"1,500": "no comma", "1,50.5": "no comma", "1 SOL": "no name of", "1 500": "no name of"} {
		_, err := wording.ParseTokens(text, sandbox.Mint{Mint: "mint", Decimals: 6})
		require.ErrorContains(t, err, complaint, text)
	}
}

func TestGrouped_Numbers_NeverHaveALoneComma(t *testing.T) {
	t.Parallel()
	for number, want := range map[string]string{
		"0": "0", "-123": "-123", "1500": "1500", "+123456.1234": "+123,456.1234", "1234567": "1,234,567", "0.000001": "0.000001",
	} {
		require.Equal(t, want, wording.Grouped(number))
	}
}
