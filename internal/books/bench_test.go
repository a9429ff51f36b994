package books_test

import (
	"context"
	"flag"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/client"
	"paddock/internal/base/database"
	"paddock/internal/books"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var benchRecords = flag.Int("records", 1_000_000, "how many records the report's benchmark spreads over its month")

// Every record is a trade, and each sandbox trades three of 500 mints a day. The period starts and ends at noon,
// so that both its edges are summed from lines.
func BenchmarkReport_AMonthOf2000Sandboxes(b *testing.B) {
	stack := teststack.Start(b, teststack.Options{Indexers: teststack.None})
	owner, db := stack.NewOwner(b), database.Of(stack.Store)
	const figures = `change, wallet, network_fees, rent, purchases, sales, venue_fees, landings, cost_of_sales, cost`
	const sums = `sum(change), sum(wallet), sum(network_fees), sum(rent), sum(purchases), sum(sales), sum(venue_fees), sum(landings), sum(cost_of_sales), sum(cost)`
	_, err := db.Exec(b.Context(), `
		INSERT INTO sandboxes (id, owner_address, name, wallet_address)
		SELECT md5(i::text)::uuid, $1, 'bot-' || i, '4' || translate(left(md5(i::text) || md5(i::text), 43), '0', 'z') FROM generate_series(0, 1999) i`, owner.Address.String())
	require.NoError(b, err)
	_, err = db.Exec(b.Context(), `
		INSERT INTO book_lines (sandbox_id, at, action_id, agent_id, slot, number, kind, asset, units, bought, deposited, `+figures+`)
		SELECT md5((i % 2000)::text)::uuid, '2026-06-01'::timestamptz + i::float / $1::int * interval '31 days', gen_random_uuid(), md5('a' || i % 2000)::uuid, i, 0, 'buy',
			rpad(md5(((i % 2000 + i / 2000 % 3 + i * 31 / $1::int * 3) % 500)::text), 44, 'x'), 1, 1, 0, -5100, -5100, 5000, 100, i, i, 12, 1, i, 7
		FROM generate_series(1, $1::int) i`, *benchRecords)
	require.NoError(b, err)
	for _, sql := range []string{
		`INSERT INTO book_agent_days (sandbox_id, at, agent_id, ` + figures + `) SELECT sandbox_id, date_trunc('day', at), agent_id, ` + sums + ` FROM book_lines GROUP BY 2, 1, 3 ORDER BY 2`,
		`INSERT INTO book_asset_days (sandbox_id, at, asset, ` + figures + `) SELECT sandbox_id, date_trunc('day', at), asset, ` + sums + ` FROM book_lines GROUP BY 2, 1, 3 ORDER BY 2`,
		`VACUUM ANALYZE`,
	} {
		_, err = db.Exec(b.Context(), sql)
		require.NoError(b, err)
	}
	for _, by := range []string{"sandbox", "mint", "agent", "day"} {
		b.Run(by, func(b *testing.B) {
			for b.Loop() {
				report, err := owner.Report(b.Context(), sandbox.ReportQuery{From: "2026-06-01T12:00:00Z", Until: "2026-07-01T12:00:00Z", By: by})
				require.NoError(b, err)
				require.InEpsilon(b, *benchRecords*30/31, report.Totals.Landings, 0.001)
			}
		})
	}
}

// An iteration is one round with the books and one with their trigger off. A round ends once all its landings are posted.
func BenchmarkBooks_ShareOfThroughput(b *testing.B) {
	const sandboxes, callers, actions = 50, 200, 2000
	stack := teststack.Start(b, teststack.Options{})
	owner, keeper := stack.NewOwner(b), books.New(stack.Deps)
	boxes := make([]*teststack.Sandbox, sandboxes)
	for i := range boxes {
		boxes[i] = owner.NewSandbox(b, teststack.BaselineRules, 10*teststack.SOL)
	}
	round := func(trigger string) time.Duration {
		_, err := database.Of(stack.Store).Exec(b.Context(), `ALTER TABLE history `+trigger+` TRIGGER book_new`)
		require.NoError(b, err)
		var next atomic.Int64
		started := time.Now()
		group, ctx := errgroup.WithContext(b.Context())
		for range callers {
			group.Go(func() (err error) {
				for i := next.Add(1); i <= actions && err == nil; i = next.Add(1) {
					_, err = boxes[i%sandboxes].ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{})
				}
				return err
			})
		}
		require.NoError(b, group.Wait())
		require.NoError(b, keeper.Drain(context.WithoutCancel(ctx)))
		return time.Since(started)
	}
	round("ENABLE")
	var with, without time.Duration
	for b.Loop() {
		without += round("DISABLE")
		with += round("ENABLE")
	}
	b.ReportMetric(float64(b.N*actions)/without.Seconds(), "actions/s-without")
	b.ReportMetric(float64(b.N*actions)/with.Seconds(), "actions/s-with")
	b.ReportMetric(100*(1-without.Seconds()/with.Seconds()), "%-lost")
}
