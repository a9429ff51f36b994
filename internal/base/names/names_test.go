package names_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/base/names"
)

func TestCamel_Spellings(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"max_sol_cost": "maxSolCost", "maxSolCost": "maxSolCost", "MaxSolCost": "maxSolCost", "MAX_SOL_COST": "maxSolCost",
		"max sol-cost": "maxSolCost", "a_to_b": "aToB", "_padding_0": "padding0", "buy_v2": "buyV2", "élan_vital": "élanVital",
		"": "", "__": "",
	} {
		require.Equal(t, want, names.Camel(name), name)
	}
}

func TestFold_IgnoresOnlySpelling(t *testing.T) {
	t.Parallel()
	require.Equal(t, "pumpfun", names.Fold(" Pump.Fun\t"))
	require.NotEqual(t, names.Fold("buy"), names.Fold("buy_v2"))
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-zA-Z0-9_ .-]{0,20}`).Draw(t, "name")
		require.Equal(t, names.Fold(name), names.Fold(names.Camel(name)))
	})
}
