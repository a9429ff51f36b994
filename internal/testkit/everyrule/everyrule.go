// Package everyrule gives rules that use every key, so that a new key fails the tests of whatever must know them all.
package everyrule

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

const document = `{"version": 3,
	"programs": [{"programId": "KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD", "name": "Lender", "enabled": true, "instructions": ["deposit"],
		"spendLimit": {"lamports": "1000000", "windowSeconds": 60},
		"helpers": [{"programId": "FarmsPZpWu9i7Kky8tPN37rs2TpmMrAZrC7S7vJa91Hr", "name": "Farms", "instructions": ["stake"]}],
		"exits": [{"programId": "KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD", "name": "Lender", "instructions": ["sell"]}],
		"markets": ["7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF"]}],
	"transferAllowlist": ["6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"],
	"limits": {"perActionLamports": "2000000", "window": {"lamports": "3000000", "windowSeconds": 120}, "maxNetworkFeeLamports": "4000000",
		"priorityFees": {"lamports": "5000000", "windowSeconds": 180}, "maxTipLamports": "600000",
		"loss": {"lamports": "9000000", "windowSeconds": 360}},
	"tokens": [{"mint": "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
		"buyLimit": {"lamports": "7000000", "windowSeconds": 240}, "spendLimit": {"amount": "8", "windowSeconds": 300}, "minSellPrice": "12"}],
	"approval": {"aboveLamports": "1500000", "window": {"lamports": "2500000", "windowSeconds": 420}},
	"trading": {"maxSlippageBps": 150, "maxPriceImpactBps": 250, "refuseTokensWith": ["transferFee"]},
	"assertOnChain": true,
	"onlyListedTokens": true}`

// Rules gives rules with every key set. It fails the test if [sandbox.Rules] has a key that they lack.
func Rules(t testing.TB) *sandbox.Rules {
	t.Helper()
	rules, err := sandbox.ParseRules([]byte(document))
	require.NoError(t, err)
	walk(reflect.ValueOf(rules), "", func(place string, leaf reflect.Value) {
		require.False(t, leaf.IsZero(), "add %s to the rules of package everyrule, then describe it and give it a place in the builder", place)
	})
	return rules
}

// Variants gives, for the place of each value in [Rules], rules that differ in that value alone. They need not be valid.
func Variants(t testing.TB) map[string]*sandbox.Rules {
	t.Helper()
	variants := map[string]*sandbox.Rules{}
	walk(reflect.ValueOf(Rules(t)), "", func(changed string, _ reflect.Value) {
		variants[changed] = Rules(t)
		walk(reflect.ValueOf(variants[changed]), "", func(place string, leaf reflect.Value) {
			switch {
			case place != changed:
			case leaf.CanInt():
				leaf.SetInt(leaf.Int() + 1)
			case leaf.CanUint():
				leaf.SetUint(leaf.Uint() + 1)
			case leaf.Kind() == reflect.String:
				leaf.SetString(leaf.String() + "x")
			default:
				leaf.SetZero()
			}
		})
	})
	return variants
}

// walk visits each plain value, and each pointer or list that is empty. Of a list it takes the first entry.
func walk(v reflect.Value, place string, visit func(place string, leaf reflect.Value)) {
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), place+"."+v.Type().Field(i).Name, visit)
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		walk(v.Elem(), place, visit)
	case v.Kind() == reflect.Slice && v.Len() > 0:
		walk(v.Index(0), place, visit)
	default:
		visit(place, v)
	}
}
