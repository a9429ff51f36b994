package books

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/books/journal"
	"paddock/sandbox"
	"paddock/store"
)

// Request asks for a statement. A zero time is no bound, and Until is exclusive.
type Request struct {
	Sandboxes   []store.Sandbox
	From, Until time.Time
	// By is one of sandbox.ReportGroupings.
	By string
}

var groupings = map[string]grouping{"sandbox": bySandbox, "mint": byAsset, "agent": byAgent, "day": byDay, "hour": byHour}

// EverySandbox names all an owner's sandboxes, the archived ones too.
func (b *Books) EverySandbox(ctx context.Context, owner string) ([]store.Ref, error) {
	rows, _ := b.db.Query(ctx, `SELECT id FROM sandboxes WHERE owner_address = $1`, owner)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("list sandboxes: %w", err)
	}
	return column(ids, func(id uuid.UUID) store.Ref { return store.Ref{ID: id} }), nil
}

// Report makes a statement, and says what it lacks.
func (b *Books) Report(ctx context.Context, request Request) (*sandbox.Report, error) {
	ids := column(request.Sandboxes, idOf)
	// The wallets are read first, so that the books then have every action that the balances show.
	balances := b.readBalances(ctx, request.Sandboxes)
	priced, err := b.Refresh(ctx, ids, 0)
	if err != nil {
		return nil, err
	}
	report := &sandbox.Report{By: request.By, Rows: []sandbox.ReportRow{}, Warnings: []string{}}
	if !request.From.IsZero() {
		report.From = new(request.From.UTC())
	}
	if !request.Until.IsZero() {
		report.Until = new(request.Until.UTC())
	}
	if !priced {
		report.Warnings = append(report.Warnings, "The markets could not be read just now, so holdings have their last values.")
	}
	err = b.consistently(ctx, func(tx pgx.Tx) error {
		unread, err := addRows(ctx, tx, report, request, ids)
		if err != nil {
			return err
		}
		return addGaps(ctx, tx, report, request.Sandboxes, balances, unread)
	})
	if err != nil {
		return nil, fmt.Errorf("make a report: %w", err)
	}
	return report, nil
}

// addRows also gives how many landings, up to the period's end, the books could not read.
func addRows(ctx context.Context, tx pgx.Tx, report *sandbox.Report, request Request, ids []uuid.UUID) (unread int64, err error) {
	by := groupings[request.By]
	during, err := sum(ctx, tx, ids, by, span{request.From, cmp.Or(request.Until, endOfTime)})
	if err != nil {
		return 0, err
	}
	earlier := by
	if by.isTime() {
		earlier = together
	}
	before, err := sum(ctx, tx, ids, earlier, span{until: request.From}, levels...)
	if err != nil {
		return 0, err
	}
	opening, period := total(before), total(during)
	report.Totals = statement(opening, period)
	names, err := namesOf(ctx, tx, by, request.Sandboxes)
	if err != nil {
		return 0, err
	}
	for _, key := range arrange(by, ids, before, during) {
		row := sandbox.ReportRow{Key: key, Name: names[key], Statement: statement(sumAt(before, key), sumAt(during, key))}
		if by == byAsset {
			row.Key, row.Lent = cmp.Or(journal.Asset(key).Mint(), sandbox.SOL), journal.Asset(key).IsLent()
		} else if key == uuid.Nil.String() {
			row.Key = sandbox.ReportOwner
		}
		report.Rows = append(report.Rows, row)
	}
	if by == bySandbox || by == byAgent {
		slices.SortStableFunc(report.Rows, func(a, b sandbox.ReportRow) int { return cmp.Compare(a.Name, b.Name) })
	}
	return opening[journal.Unread] + period[journal.Unread], nil
}

// arrange lists the keys of the rows, and puts in before what each opens with.
func arrange(by grouping, ids []uuid.UUID, before, during map[string]*journal.Figures) []string {
	if by == bySandbox {
		return column(ids, uuid.UUID.String)
	}
	isZero := func(_ string, f *journal.Figures) bool { return *f == journal.Figures{} }
	maps.DeleteFunc(during, isZero)
	if by.isTime() {
		days, running := slices.Sorted(maps.Keys(during)), *sumAt(before, "")
		for _, day := range days {
			before[day] = new(running)
			running.Add(during[day], 1)
		}
		return days
	}
	// SOL belongs to no mint and no agent, so one row opens with all of it.
	cash, rest := total(before)[journal.Change], ""
	if by == byAgent {
		rest = uuid.Nil.String()
	}
	for _, f := range before {
		f[journal.Change], f[journal.Unread] = 0, 0
	}
	sumAt(before, rest)[journal.Change] = cash
	maps.DeleteFunc(before, isZero)
	for key := range before {
		sumAt(during, key)
	}
	return slices.Sorted(maps.Keys(during))
}

func namesOf(ctx context.Context, tx pgx.Tx, by grouping, boxes []store.Sandbox) (map[string]string, error) {
	names := map[string]string{}
	for _, box := range boxes {
		names[box.ID.String()] = box.Name
	}
	if by != byAgent || len(boxes) == 0 {
		return names, nil
	}
	var id, name string
	rows, _ := tx.Query(ctx, `SELECT id::text, name FROM agents WHERE owner_address = $1`, boxes[0].Owner)
	_, err := pgx.ForEachRow(rows, []any{&id, &name}, func() error { names[id] = name; return nil })
	return names, err
}

func total(sums map[string]*journal.Figures) *journal.Figures {
	var all journal.Figures
	for _, f := range sums {
		all.Add(f, 1)
	}
	return &all
}

// statement takes the sums up to a period's start, and those of the period.
func statement(opening, f *journal.Figures) sandbox.Statement {
	closing := *opening
	closing.Add(f, 1)
	return sandbox.Statement{
		OpeningLamports: signed(opening[journal.Change]), ClosingLamports: signed(closing[journal.Change]),
		DepositsLamports: signed(f[journal.Deposits]), WithdrawalsLamports: signed(f[journal.Withdrawals]), PaymentsLamports: signed(f[journal.Payments]),
		NetworkFeesLamports: signed(f[journal.NetworkFees]), TipsLamports: signed(f[journal.Tips]), RentLamports: signed(f[journal.Rent]),
		PurchasesLamports: signed(f[journal.Purchases]), SalesLamports: signed(f[journal.Sales]), IncomeLamports: signed(f[journal.Income]),

		RealizedLamports: signed(f.Realized()), UnrealizedLamports: signed(closing[journal.Gain]),
		UnrealizedChangeLamports: signed(f[journal.Gain]), ProfitLamports: signed(f.Profit()), VenueFeesLamports: signed(f[journal.VenueFees]),

		OpeningCostLamports: signed(opening[journal.Cost]), ClosingCostLamports: signed(closing[journal.Cost]),
		CostSentLamports: signed(f[journal.CostWithdrawn] + f[journal.CostPaid]), UncostedSalesLamports: signed(f[journal.UncostedSales]),
		UncostedValueLamports: signed(closing[journal.UncostedValue]), UnpricedCostLamports: signed(closing[journal.Cost] - closing[journal.Priced]),
		ValueLamports: signed(closing.Value()), OpeningValueLamports: signed(opening.Value()), Landings: f[journal.Landings],
	}
}
