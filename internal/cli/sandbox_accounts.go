package cli

import (
	"context"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) accountsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accounts [ADDRESS]", Short: "Read one decoded account, or find a program's accounts by type", Args: cobra.MaximumNArgs(1),
		Example: "  a4 sandbox accounts ADDRESS\n  a4 sandbox accounts --program Pump.fun --type BondingCurve --where complete=false",
	}
	var query sandbox.AccountQuery
	cmd.Flags().StringVar(&query.Program, "program", "", "the `program` whose accounts to find")
	cmd.Flags().StringVar(&query.Type, "type", "", "their `type`, as a4 sandbox reads lists it")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "carry on from an earlier page's `cursor`")
	where := wordsFlag(cmd, "where", "only accounts with this `FIELD=VALUE`")
	limit := parsedFlag(cmd, "limit", "accounts per page, a `number` from 1 to 100 (default 20)", between(1, sandbox.MaxAccountsPerPage))
	cmd.MarkFlagsRequiredTogether("program", "type")
	cmd.RunE = a.onSandbox(func(ctx context.Context, box *client.Sandbox, args []string) (err error) {
		if (len(args) == 1) == (query.Program != "") {
			return usagef("give an address, or --program and --type")
		}
		if len(args) == 1 {
			view, err := box.Account(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(view, func() { a.writeAccount(view) })
		}
		if query.Where, err = parsePairs("where", *where); err != nil {
			return err
		}
		query.Limit = limit.value
		page, err := box.FindAccounts(ctx, query)
		if err != nil {
			return err
		}
		return a.print(page, func() {
			for i := range page.Items {
				a.writeAccount(&page.Items[i])
			}
			if len(page.Items) == 0 {
				a.linef("No accounts match.")
			}
			if page.NextCursor != "" {
				a.linef("\nMore: %s", moreCommand(cmd, page.NextCursor))
			}
		})
	})
	return cmd
}

func (a *app) writeAccount(view *sandbox.AccountView) {
	if !view.Exists {
		a.linef("%s  holds nothing as of slot %d", view.Address, view.AsOfSlot)
		return
	}
	kind := wording.CallName(sandbox.Instruction{Program: view.Program, ProgramName: view.ProgramName, Name: view.Type})
	a.linef("%s  %s  %s  slot %d", view.Address, kind, wording.SOL(view.Lamports), view.AsOfSlot)
	a.writeFields("  ", view.Fields)
	var rest facts
	rest.add("data", view.Data)
	rest.add("not decoded", view.Error)
	a.table("  ", rest)
}
