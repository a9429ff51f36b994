package wording_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func TestForPeople_Refusal_ChangesAmountsAndNothingElse(t *testing.T) {
	t.Parallel()
	const mint = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"
	const unknown = "The limit on spending 4uQe is 500 raw units in 1 day; 1 are left, and the action may take 20."
	mints := wording.Mints{LookUp: func(...string) (*sandbox.Page[sandbox.Mint], error) {
		return &sandbox.Page[sandbox.Mint]{Items: []sandbox.Mint{{Mint: mint, Decimals: 2, MintTraits: sandbox.MintTraits{Symbol: "ACME"}}}}, nil
	}}
	for message, want := range map[string]string{
		"The limit on all outflow is 8000000000 lamports in 1 day; 1 are left, and the action may take 2525000000.": "The limit on all outflow is 8 SOL in 1 day; 0.000000001 SOL are left, and the action may take 2.525 SOL.",
		"The network fee is 2000000 lamports, and the rules allow 1000000 for one action.":                          "The network fee is 0.002 SOL, and the rules allow 0.001 SOL for one action.",
		"The limit on spending " + mint + " is 500 raw units in 1 day; 1 are left.":                                 "The limit on spending " + mint + " (issuer says ACME) is 5 tokens in 1 day; 0.01 tokens are left.",
		"250 units of " + mint + " and 5000 lamports":                                                               "2.5 tokens of " + mint + " (issuer says ACME) and 0.000005 SOL",
		"99999999999999999999 lamports":                                                                             "99999999999999999999 lamports",
		unknown:                                                                                                     unknown,
	} {
		require.Equal(t, want, mints.ForPeople(message))
	}
}
