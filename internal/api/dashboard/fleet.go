package dashboard

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/internal/books"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const (
	// Each of the fleet's lists shows this many sandboxes.
	fleetListSize   = 5
	statementMonths = 12
	monthLayout     = "2006-01"
)

var fleetRanges = []string{"24h", "7d", "30d", "365d"}

// fleetView is the top of the front page.
type fleetView struct {
	Range  string
	Ranges []string
	// Unread says why there are no figures.
	Unread *problem

	Totals        sandbox.Statement
	Warnings      []string
	Value, Profit *chart
	Best, Worst   []sandbox.ReportRow
	Attention     []attention
	// MoreAttention counts those that the list leaves out.
	MoreAttention int
	Months        []time.Time
}

// attention is a sandbox, or a budget, that will soon be unable to act.
type attention struct{ Link, Name, Why, Figure string }

// fleet gives nil for an owner who has no books yet. It never fails, since the page's pause buttons must work without it.
func (v *visit) fleet() *fleetView {
	view, now := &fleetView{Range: fleetRanges[0], Ranges: fleetRanges}, time.Now().UTC()
	if slices.Contains(fleetRanges, v.field("range")) {
		view.Range = v.field("range")
	}
	from, _ := sandbox.ParseSince(view.Range, now) // Each of fleetRanges is an age.
	by, step := "day", 24*time.Hour
	if now.Sub(from) <= step {
		by, step = "hour", time.Hour
	}
	var (
		reads                   sync.WaitGroup
		overTime, bySandbox     *sandbox.Report
		overTimeErr, sandboxErr error
		near                    []attention
	)
	reads.Go(func() { overTime, overTimeErr = v.owner.Report(v.ctx(), sandbox.ReportQuery{From: view.Range, By: by}) })
	reads.Go(func() { bySandbox, sandboxErr = v.owner.Report(v.ctx(), sandbox.ReportQuery{From: view.Range}) })
	reads.Go(func() { near = v.nearLimits() })
	reads.Wait()
	if err := cmp.Or(overTimeErr, sandboxErr); err != nil {
		view.Unread = v.explain(err)
		return view
	}
	view.Totals, view.Warnings = overTime.Totals, overTime.Warnings
	if view.Totals == (sandbox.Statement{}) && !overTime.DepositsPending && view.Range == fleetRanges[0] {
		return nil
	}
	view.Value, view.Profit = drawFleet(overTime, from, now, step)
	view.Best, view.Worst = bestAndWorst(bySandbox.Rows)
	all := append(lowOnSOL(bySandbox.Rows), near...)
	view.Attention, view.MoreAttention = all[:min(fleetListSize, len(all))], max(0, len(all)-fleetListSize)
	for i := range statementMonths {
		view.Months = append(view.Months, time.Date(now.Year(), now.Month()-time.Month(i), 1, 0, 0, 0, 0, time.UTC))
	}
	return view
}

func bestAndWorst(rows []sandbox.ReportRow) (best, worst []sandbox.ReportRow) {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b sandbox.ReportRow) int {
		return cmp.Compare(b.ProfitLamports.Magnitude, a.ProfitLamports.Magnitude)
	})
	for _, row := range rows {
		switch profit := row.ProfitLamports; {
		case profit.Negative && len(worst) < fleetListSize:
			worst = append(worst, row)
		case !profit.Negative && profit.Magnitude > 0 && len(best) < fleetListSize:
			best = append(best, row)
		}
	}
	return best, worst
}

// lowOnSOL leaves out a sandbox that is empty, which was never funded or has been swept, and one whose deposits are missing.
func lowOnSOL(rows []sandbox.ReportRow) (low []attention) {
	for _, row := range rows {
		if sol := row.ClosingLamports; !sol.Negative && sol.Magnitude < books.LowLamports && row.ValueLamports.Magnitude > 0 {
			low = append(low, attention{"/sandboxes/" + row.Key, row.Name, "Low on SOL", rounded(sol) + " SOL"})
		}
	}
	return low
}

// nearLimits lists budgets and then sandboxes, the fullest first. A token that is kept to labels may not read budgets.
func (v *visit) nearLimits() (near []attention) {
	usedShare := func(used, limit sandbox.Amount) float64 { return min(1, float64(used)/float64(cmp.Or(limit, 1))) }
	percent := func(share float64) string { return fmt.Sprintf("%.0f%% used", 100*share) }
	budgets, _ := v.owner.Budgets(v.ctx())
	for _, b := range budgets {
		if b.Lamports != nil && b.Used > 0 && *b.Remaining <= *b.Lamports/5 {
			near = append(near, attention{"/?label=" + url.QueryEscape(strings.Join(b.Labels, ",")), b.Name, "Shared budget", percent(usedShare(b.Used, *b.Lamports))})
		}
	}
	limits, _ := v.owner.NearLimits(v.ctx())
	slices.SortStableFunc(limits, func(a, b sandbox.NearLimit) int {
		return cmp.Compare(usedShare(b.Used, b.Cap), usedShare(a.Used, a.Cap))
	})
	for _, limit := range limits {
		label := strings.Replace(limit.Label, limit.Mint, wording.Short(limit.Mint), 1)
		near = append(near, attention{"/sandboxes/" + limit.SandboxID, limit.SandboxName, "Limit: " + label, percent(usedShare(limit.Used, limit.Cap))})
	}
	return near
}

// rounded keeps four decimals of SOL, or all of an amount that would then show as nothing.
func rounded(lamports sandbox.Delta) string {
	const unit = 100_000
	if lamports.Magnitude >= unit {
		lamports.Magnitude = lamports.Magnitude.Plus(unit/2) / unit * unit
	}
	return withMinus(lamports)
}

func withMinus(lamports sandbox.Delta) string {
	text := wording.Grouped(wording.Decimal(lamports.Magnitude, wording.SOLDecimals))
	if lamports.Negative {
		return "−" + text
	}
	return text
}

// Rounded is for the fleet's figures, whose exact amounts are in the statement.
func (*fleetView) Rounded(lamports sandbox.Delta) string { return rounded(lamports) }

// downloadStatement sends one month, or all time, as CSV.
func (v *visit) downloadStatement() error {
	query, period := sandbox.ReportQuery{By: v.field("by")}, "all"
	if v.field("month") != "" {
		month, err := time.Parse(monthLayout, v.field("month"))
		if err != nil {
			return invalid("Write the month as in 2026-11.")
		}
		query.From, query.Until, period = month.Format(time.RFC3339), month.AddDate(0, 1, 0).Format(time.RFC3339), month.Format(monthLayout)
	}
	report, err := v.owner.Report(v.ctx(), query)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := csv.NewWriter(&body).WriteAll(wording.ReportCSV(report)); err != nil {
		return err
	}
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="statement-%s-by-%s.csv"`, period, report.By))
	v.write(http.StatusOK, "text/csv; charset=utf-8", body.Bytes())
	return nil
}
