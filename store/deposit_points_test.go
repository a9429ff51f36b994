package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestChart_Add_PutsDepositsAtTheirBlocksInAnyOrder(t *testing.T) {
	t.Parallel()
	type tokens = map[string]sandbox.Amount
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	point := func(at time.Time, slot uint64, sol sandbox.Amount, held tokens) sandbox.BalancePoint {
		return sandbox.BalancePoint{At: at, Slot: slot, Sol: sol, Tokens: held}
	}
	sol := Deposit{BlockTime: at(100), Slot: 11, Balances: map[string][2]sandbox.Amount{"": {5, 8}}}
	token := Deposit{BlockTime: at(200), Slot: 20, Balances: map[string][2]sandbox.Amount{"mint": {0, 3}}}
	for _, order := range [][]Deposit{{sol, token}, {token, sol}, {sol, token, sol, token}} {
		// The first snapshot is dated after the next block, and the second read only SOL.
		early := at(100).Add(time.Millisecond)
		c := chart{maxTokens: 32, charted: tokens{}, searchedSlot: 10, solSlot: 30, points: []chartPoint{
			{BalancePoint: point(early, 10, 5, tokens{})}, {BalancePoint: point(at(900), 30, 8, tokens{})},
		}}
		for _, deposit := range order {
			c.add(deposit)
		}
		require.Equal(t, []sandbox.BalancePoint{
			point(early, 10, 5, tokens{}), point(early.Add(time.Microsecond), 11, 8, tokens{}),
			point(at(200), 20, 8, tokens{"mint": 3}), point(at(900), 30, 8, tokens{"mint": 3}),
		}, column(c.points, func(p chartPoint) sandbox.BalancePoint { return p.BalancePoint }))
		require.Equal(t, tokens{"mint": 3}, c.charted)
	}
}
