package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) holdingsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "holdings", Short: "Show the SOL, tokens and positions", Args: cobra.NoArgs}
	raw := cmd.Flags().Bool("raw", false, "keep each position's account data in --json output")
	csv := cmd.Flags().Bool("csv", false, "print the SOL and tokens as CSV")
	cmd.RunE = a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
		if *csv && a.json {
			return usagef("give --csv or --json, not both")
		}
		holdings, err := box.Holdings(ctx, *raw)
		if err != nil {
			return err
		}
		a.warnOf(holdings)
		if *csv {
			return a.writeCSV(holdingsCSV(holdings))
		}
		return a.print(holdings, func() { a.writeHoldings(holdings) })
	})
	return cmd
}

func (a *app) warnOf(holdings *sandbox.Holdings) {
	for _, warning := range holdings.Warnings {
		a.notef("Warning: %s", warning)
	}
}

func (a *app) writeHoldings(holdings *sandbox.Holdings) {
	a.linef("Holdings as of slot %d%s\n", holdings.AsOfSlot, pick(holdings.Stale, ", which may be out of date", ""))
	rows := [][]any{{wording.Decimal(holdings.Sol, wording.SOLDecimals), "SOL"}}
	for _, token := range holdings.Tokens {
		marks := wording.Marks(token)
		if token.AcquiredBySandbox {
			marks = append(marks, "bought by the sandbox")
		}
		rows = append(rows, []any{
			wording.Tokens(token.Amount, token.Decimals, token.MintTraits), wording.Claimed(token.Mint, token.MintTraits), strings.Join(marks, ", "), appraisal(token),
		})
	}
	a.table("  ", rows)
	for _, position := range holdings.Positions {
		a.linef("\n  %s  %s", position.Label, position.Account)
		a.writeFields("    ", position.Decoded)
	}
}

func holdingsCSV(holdings *sandbox.Holdings) [][]string {
	slot := strconv.FormatUint(holdings.AsOfSlot, 10)
	rows := [][]string{
		{"asset", "amount", "acquiredBySandbox", "asOfSlot", "costSol", "valueSol"},
		{"SOL", wording.Decimal(holdings.Sol, wording.SOLDecimals), "", slot, "", ""},
	}
	for _, token := range holdings.Tokens {
		rows = append(rows, []string{
			wording.Cell(token.Mint), wording.Decimal(token.Amount, token.Decimals), strconv.FormatBool(token.AcquiredBySandbox), slot,
			csvSOL(token.CostLamports), csvSOL(token.ValueLamports),
		})
	}
	return rows
}
