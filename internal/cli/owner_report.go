package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/base/names"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Show profit and loss, from opening to closing balance", Args: cobra.NoArgs,
		Example: "  a4 owner report --from 7d --by mint\n  a4 owner report --from 2026-11-01 --until 2026-12-01 --csv",
	}
	parseTime := func(text string) (string, error) {
		at, err := sandbox.ParseSince(text, time.Now())
		return at.UTC().Format(time.RFC3339Nano), err
	}
	from := parsedFlag(cmd, "from", "start at this `time`: RFC 3339, a date (UTC), or an age such as 30m, 24h or 7d", parseTime)
	until := parsedFlag(cmd, "until", "end just before this `time`, written as for --from", parseTime)
	by := parsedFlag(cmd, "by", "a row for each `kind`: "+names.OneOf(sandbox.ReportGroupings())+" (default sandbox)", parseGrouping)
	labels := labelFlag(cmd)
	csv := cmd.Flags().Bool("csv", false, "print the rows as CSV, in lamports")
	completeWith(cmd, "by", sandbox.ReportGroupings()...)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		if *csv && a.json {
			return usagef("give --csv or --json, not both")
		}
		report, err := owner.Report(ctx, sandbox.ReportQuery{From: from.value, Until: until.value, By: by.value, Labels: *labels, Sandbox: a.sandboxFlag})
		if err != nil {
			return err
		}
		if *csv {
			err = a.writeCSV(wording.ReportCSV(report))
		} else {
			err = a.print(report, func() { a.writeReport(report) })
		}
		for _, warning := range report.Warnings {
			a.notef("Warning: %s", warning)
		}
		return err
	})
	return cmd
}

func parseGrouping(text string) (string, error) {
	if by := strings.ToLower(strings.TrimSpace(text)); slices.Contains(sandbox.ReportGroupings(), by) {
		return by, nil
	}
	return "", fmt.Errorf("use %s", names.OneOf(sandbox.ReportGroupings()))
}

func (a *app) writeReport(report *sandbox.Report) {
	bound := func(at *time.Time, otherwise string) string {
		if at == nil {
			return otherwise
		}
		return timestamp(*at) + " UTC"
	}
	a.linef("Profit and loss in SOL, from %s until %s\n", bound(report.From, "the start"), bound(report.Until, "now"))
	// A mint or an agent has no SOL of its own, and so no value to show.
	hasValue := report.By != "mint" && report.By != "agent"
	line := func(name string, s sandbox.Statement) []any {
		return []any{
			name, gainOrLoss(s.ProfitLamports), signedSOL(s.RealizedLamports), signedSOL(s.UnrealizedLamports),
			plainSOL(s.NetworkFeesLamports), plainSOL(pick(hasValue, s.ValueLamports, s.ClosingCostLamports)), s.Landings,
		}
	}
	rows := [][]any{{strings.ToUpper(report.By), "PROFIT", "REALIZED", "UNREALIZED", "NETWORK FEES", pick(hasValue, "VALUE", "COST HELD"), "LANDINGS"}}
	for _, row := range report.Rows {
		rows = append(rows, line(cmp.Or(row.Name, row.Key)+pick(row.Lent, " (lent)", ""), row.Statement))
	}
	a.table("  ", append(rows, line("Total", report.Totals)))
	a.linef("")
	a.table("  ", cashFlow(report.Totals))
	for _, note := range []struct {
		lamports sandbox.Delta
		text     string
	}{
		{report.Totals.VenueFeesLamports, "Venues' fees of %s SOL are within purchases and sales."},
		{report.Totals.UnpricedCostLamports, "Holdings that cost %s SOL have no price, and count at that cost."},
		{report.Totals.UncostedSalesLamports, "Deposited tokens were sold for %s SOL. Their cost is not known, so that is not profit."},
		{report.Totals.UncostedValueLamports, "Deposited tokens worth %s SOL are held. Their cost is not known, so they count in value alone."},
	} {
		if note.lamports.Magnitude > 0 {
			a.linef("\n"+note.text, plainSOL(note.lamports))
		}
	}
}

// cashFlow leads from the opening to the closing balance, and leaves out the steps that are zero.
func cashFlow(s sandbox.Statement) [][]any {
	out := func(lamports sandbox.Delta) sandbox.Delta {
		return sandbox.Delta{Negative: !lamports.Negative, Magnitude: lamports.Magnitude}
	}
	rows := [][]any{{"Opening balance", plainSOL(s.OpeningLamports)}}
	for _, step := range []struct {
		name     string
		lamports sandbox.Delta
	}{
		{"deposits", s.DepositsLamports}, {"withdrawals", out(s.WithdrawalsLamports)}, {"payments", out(s.PaymentsLamports)},
		{"purchases", out(s.PurchasesLamports)}, {"sales", s.SalesLamports}, {"income", s.IncomeLamports},
		{"network fees", out(s.NetworkFeesLamports)}, {"tips", out(s.TipsLamports)}, {"rent", out(s.RentLamports)},
	} {
		if step.lamports.Magnitude > 0 {
			rows = append(rows, []any{"  " + step.name, signedSOL(step.lamports)})
		}
	}
	return append(rows, []any{"Closing balance", plainSOL(s.ClosingLamports)})
}

func plainSOL(lamports sandbox.Delta) string { return csvNumber(lamports, wording.SOLDecimals) }

func signedSOL(lamports sandbox.Delta) string { return wording.Signed(lamports, wording.SOLDecimals) }

func gainOrLoss(lamports sandbox.Delta) any {
	if lamports.Magnitude == 0 {
		return signedSOL(lamports)
	}
	return tinted{signedSOL(lamports), pick(lamports.Negative, red, green)}
}

func profitText(profit *sandbox.Profit) string {
	return fmt.Sprintf("%s SOL: realized %s, unrealized %s, fees %s",
		signedSOL(profit.ProfitLamports), signedSOL(profit.RealizedLamports), signedSOL(profit.UnrealizedLamports), plainSOL(profit.FeesLamports))
}

// appraisal says what a token cost and what it is worth.
func appraisal(token sandbox.TokenHolding) string {
	cost, value := "cost not known", "no price"
	if token.CostLamports != nil {
		cost = "cost " + wording.SOL(*token.CostLamports) + pick(token.DepositedAmount > 0, " for the part bought", "")
	}
	if token.ValueLamports != nil {
		value = "worth " + wording.SOL(*token.ValueLamports)
	}
	return cost + ", " + value
}
