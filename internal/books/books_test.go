package books_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/books"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// curve is a new Pump.fun curve, worked out apart from the code that builds trades.
type curve struct{ tokens, lamports float64 }

func (c *curve) buy(tokens uint64) float64 {
	paid := c.lamports * float64(tokens) / (c.tokens - float64(tokens))
	c.tokens, c.lamports = c.tokens-float64(tokens), c.lamports+paid
	return paid
}

func (c curve) sale(tokens uint64) float64 {
	return c.lamports * float64(tokens) / (c.tokens + float64(tokens))
}

func TestBooks_Report_MatchesBooksWorkedOutByHand(t *testing.T) {
	t.Parallel()
	tr := newTrader(t, sharedStack(t), 5*sol)
	mint, market := tr.newCoin(), curve{1_073_000_000_000_000, 30e9}
	// The venue takes 1.25%, and rounds each of its parts.
	const feeRate, rounding = 0.0125, 4

	records := []*sandbox.Record{tr.swap("SOL", mint, sol)}
	first := tr.held(mint)
	paid := market.buy(first)
	require.NoError(t, tr.stack.Chain.Buy(mint, 200_000_000_000_000))
	market.buy(200_000_000_000_000)
	records = append(records, tr.swap("SOL", mint, sol/2))
	bought := tr.held(mint)
	paid += market.buy(bought - first)
	sold := bought / 4
	received := market.sale(sold)
	market.tokens, market.lamports = market.tokens+float64(sold), market.lamports-received
	records = append(records, tr.swap(mint, "SOL", sold), tr.Land(t, teststack.Transfer(tr.friend, 30_000_000)), tr.Land(t, teststack.Withdraw(70_000_000)))
	var fees int64
	for _, record := range records {
		fees += int64(*record.NetworkFeeLamports)
	}

	report := tr.report(books.Request{})
	got, cost := report.Totals, paid*(1+feeRate)
	assert.Empty(t, report.Warnings)
	assert.Equal(t, []int64{0, 5 * sol, 70_000_000, 30_000_000, fees, tr.balance(), 6}, []int64{
		n(got.OpeningLamports), n(got.DepositsLamports), n(got.WithdrawalsLamports), n(got.PaymentsLamports),
		n(got.NetworkFeesLamports), n(got.ClosingLamports), got.Landings,
	}, "the depositor's fee is not the sandbox's")
	assert.Positive(t, n(got.RentLamports))
	assert.InDelta(t, cost, n(got.PurchasesLamports), 2*rounding, "rent is no part of cost")
	assert.InDelta(t, received*(1-feeRate), n(got.SalesLamports), rounding)
	assert.InDelta(t, (paid+received)*feeRate, n(got.VenueFeesLamports), 3*rounding)
	assert.InDelta(t, received*(1-feeRate)-cost/4, n(got.RealizedLamports), 2*rounding)
	value := market.sale(bought-sold) * (1 - feeRate)
	assert.InDelta(t, value-cost*3/4, n(got.UnrealizedLamports), 3*rounding)

	holdings, err := tr.Holdings(t.Context(), false)
	require.NoError(t, err)
	require.NoError(t, tr.books.Appraise(t.Context(), uuid.MustParse(tr.ID), holdings))
	assert.Equal(t, got.ClosingCostLamports.Magnitude, *holdings.Tokens[0].CostLamports)
	assert.InDelta(t, value, int64(*holdings.Tokens[0].ValueLamports), rounding)

	keys := map[string][]string{}
	for _, by := range sandbox.ReportGroupings() {
		grouped := tr.report(books.Request{By: by})
		assert.Equal(t, got, grouped.Totals, by)
		for _, row := range grouped.Rows {
			keys[by] = append(keys[by], cmp.Or(row.Name, row.Key))
		}
	}
	assert.Equal(t, []string{"SOL", mint.String()}, keys["mint"])
	assert.Equal(t, []string{"owner", tr.AgentName}, keys["agent"])

	// One period closes with what the next opens with.
	cut := *records[2].Timeline.SignedAt
	for _, by := range sandbox.ReportGroupings() {
		before, after := tr.report(books.Request{By: by, Until: cut}).Totals, tr.report(books.Request{By: by, From: cut}).Totals
		assert.Equal(t, before.ClosingLamports, after.OpeningLamports, by)
		assert.Equal(t, got.PurchasesLamports, after.OpeningCostLamports, by)
		assert.Equal(t, []int64{0, n(got.RealizedLamports)}, []int64{n(before.RealizedLamports), n(after.RealizedLamports)}, by)
	}
}

func TestBooks_Losses_CountTheLowerOfCostAndValue(t *testing.T) {
	t.Parallel()
	tr := newTrader(t, sharedStack(t), 5*sol)
	ids, winner, loser := []uuid.UUID{uuid.MustParse(tr.ID)}, tr.newCoin(), tr.newCoin()
	tr.swap("SOL", winner, sol)
	tr.swap("SOL", loser, sol)
	require.NoError(t, tr.stack.Chain.Buy(winner, 300_000_000_000_000))
	lossSince := func(since time.Time) books.Loss {
		losses, err := tr.books.Losses(t.Context(), ids, since)
		require.NoError(t, err)
		return losses[ids[0]]
	}
	rows := map[string]sandbox.Statement{}
	for _, row := range tr.report(books.Request{By: "mint"}).Rows {
		rows[row.Key] = row.Statement
	}
	got := tr.totals()
	require.Positive(t, n(got.UnrealizedLamports))
	shortfall := -n(rows[loser.String()].UnrealizedLamports)
	assert.Equal(t, books.Loss{Realized: n(got.NetworkFeesLamports), Unrealized: shortfall}, lossSince(time.Now().Add(-time.Hour)))
	assert.Equal(t, books.Loss{Unrealized: shortfall}, lossSince(time.Now()))

	standings, err := tr.books.Standings(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []int64{tr.balance(), n(got.ValueLamports), n(got.ProfitLamports)},
		[]int64{standings[ids[0]].WalletLamports, standings[ids[0]].Value, standings[ids[0]].Profit})

	// Between its curve and its pool, a coin trades nowhere.
	require.NoError(t, tr.stack.Chain.CompleteCurve(winner))
	cost := rows[winner.String()].ClosingCostLamports
	assert.Equal(t, cost, tr.totals().UnpricedCostLamports)
	assert.Equal(t, shortfall, lossSince(time.Now()).Unrealized, "its last price still stands")
	tr.exec(`UPDATE book_positions SET offered_at = offered_at - interval '1 hour', opened_at = opened_at - interval '1 hour', ask_at = now() + interval '1 day' WHERE asset = $1`, winner.String())
	assert.Equal(t, shortfall+n(cost), lossSince(time.Now()).Unrealized)
}
