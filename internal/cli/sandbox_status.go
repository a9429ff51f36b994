package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the state, the balance and what is left of each limit", Args: cobra.NoArgs,
		RunE: a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
			detail, err := box.Status(ctx)
			if err != nil {
				return err
			}
			return a.print(detail, func() { a.writeDetail(detail) })
		}),
	}
}

func (a *app) writeDetail(detail *sandbox.Detail) {
	a.linef("Sandbox %s  %s\n", detail.ID, detail.Name)
	var lines facts
	lines.add("status", tintState(detail.Status, detail.ExitsOnly))
	lines.add("reason", detail.PauseReason)
	lines.add("wallet", detail.WalletAddress)
	lines.add("owner", detail.OwnerAddress)
	if detail.BalanceLamports != nil {
		lines.add("balance", wording.SOL(*detail.BalanceLamports))
	}
	if detail.Profit != nil {
		lines.add("profit", profitText(detail.Profit))
	}
	lines.add("actions", listOr(detail.Actions, "read only"))
	lines.add("rules", pick(detail.RulesRevision == 0, "none signed", fmt.Sprintf("revision %d", detail.RulesRevision)))
	lines.add("labels", listOr(detail.Labels, ""))
	a.table("  ", lines)
	if len(detail.Limits) == 0 {
		return
	}
	rows := [][]any{{"LIMIT", "LEFT", "CAP", "WINDOW", "IN FLIGHT"}}
	for _, limit := range detail.Limits {
		unit := a.mints.LimitUnit(limit)
		rows = append(rows, []any{limit.Label, unit(limit.Remaining), unit(limit.Cap), wording.Span(limit.WindowSeconds), pick(limit.Reserved == 0, "-", unit(limit.Reserved))})
	}
	a.linef("")
	a.table("  ", rows)
}
