package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) budgetCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the shared budgets, with what is left of each", Args: cobra.NoArgs, RunE: a.asOwner(a.listBudgets)}
	return group("budget", "Cap what several sandboxes spend together", a.setBudgetCommand(), list, a.removeBudgetCommand())
}

func (a *app) setBudgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Create or replace a budget, over all your sandboxes or those with --label", Args: cobra.ExactArgs(1),
		Example: "  a4 owner budget set desk --label desk-a --sol 50 --window 24h",
	}
	labels := labelFlag(cmd)
	whole := parsedFlag(cmd, "sol", "the most `SOL` that may leave them in the window", wording.ParseSOL)
	lamports := parsedFlag(cmd, "lamports", "the same in `lamports`", parseLamports)
	loss := parsedFlag(cmd, "loss-sol", "the loss in `SOL` past which they go to exits only, until you resume them", wording.ParseSOL)
	window := parsedFlag(cmd, "window", "the `length` of the rolling window, such as 24h or 7d", parseWindow)
	cmd.MarkFlagsMutuallyExclusive("sol", "lamports")
	cmd.MarkFlagsOneRequired("sol", "lamports", "loss-sol")
	_ = cmd.MarkFlagRequired("window")
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		terms := sandbox.BudgetTerms{Labels: *labels, WindowSeconds: window.value}
		if whole.set || lamports.set {
			terms.Lamports = pick(whole.set, &whole.value, &lamports.value)
		}
		if loss.set {
			terms.LossLamports = &loss.value
		}
		if err := terms.Validate(); err != nil {
			return usageError{err}
		}
		if err := a.confirmBudgetChange(ctx, owner, args[0], yes, "Replace it with "+wording.Budget(terms)+"?"); err != nil {
			return err
		}
		budget, err := owner.SetBudget(ctx, args[0], terms)
		if err != nil {
			return err
		}
		if budget.Sandboxes == 0 {
			a.notef("Warning: the budget covers no sandbox yet. Check its labels.")
		}
		return a.print(budget, func() { a.table("", budgetRows([]sandbox.Budget{*budget})) })
	})
	return cmd
}

func parseWindow(text string) (seconds int64, err error) {
	length, err := sandbox.ParseAge(text)
	return int64(length / time.Second), err
}

// confirmBudgetChange asks only about a budget that exists, since a new one can loosen nothing.
func (a *app) confirmBudgetChange(ctx context.Context, owner *client.Owner, name string, yes bool, question string) error {
	budgets, err := owner.Budgets(ctx)
	at := slices.IndexFunc(budgets, func(b sandbox.Budget) bool { return strings.EqualFold(b.Name, strings.TrimSpace(name)) })
	if at < 0 {
		return err
	}
	return a.confirm(ctx, yes, "The budget "+budgets[at].Name+" is "+wording.Budget(budgets[at].BudgetTerms)+". "+question)
}

func (a *app) removeBudgetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Remove a budget", Args: cobra.ExactArgs(1)}
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		if err := a.confirmBudgetChange(ctx, owner, args[0], yes, "Remove it?"); err != nil {
			return err
		}
		if err := owner.RemoveBudget(ctx, args[0]); err != nil {
			return err
		}
		return a.print(map[string]string{"removed": args[0]}, func() { a.linef("Removed the budget %s.", args[0]) })
	})
	return cmd
}

func (a *app) listBudgets(ctx context.Context, owner *client.Owner, _ []string) error {
	budgets, err := owner.Budgets(ctx)
	if err != nil {
		return err
	}
	return a.print(pageOf(budgets), func() { a.tableOr(budgetRows(budgets), "No budgets.") })
}

func budgetRows(budgets []sandbox.Budget) [][]any {
	rows := [][]any{{"NAME", "CAP", "SANDBOXES", "SPENT", "IN FLIGHT", "LEFT"}}
	for _, b := range budgets {
		left := "no cap"
		if b.Remaining != nil {
			left = wording.SOL(*b.Remaining)
		}
		rows = append(rows, []any{b.Name, wording.Budget(b.BudgetTerms), b.Sandboxes, wording.SOL(b.Used), wording.SOL(b.Reserved), left})
	}
	return rows
}
