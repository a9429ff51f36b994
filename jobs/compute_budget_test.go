package jobs

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/sandbox"
)

func TestAffordablePrice_IsTheHighestThatFits(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		wanted, room := rapid.Uint64().Draw(r, "price"), rapid.Uint64().Draw(r, "room")
		units := rapid.Uint32Range(1, maxUnitLimit).Draw(r, "units")
		fits := func(price uint64) bool {
			cost := new(big.Int).Mul(new(big.Int).SetUint64(price), big.NewInt(int64(units)))
			return cost.Cmp(new(big.Int).Mul(new(big.Int).SetUint64(room), big.NewInt(microPerLamport))) <= 0
		}
		price := affordablePrice(wanted, units, sandbox.Amount(room))
		require.True(r, fits(price))
		require.True(r, price == wanted || (price < wanted && !fits(price+1)))
	})
}
