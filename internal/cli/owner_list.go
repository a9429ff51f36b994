package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) ownerListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List your sandboxes, with their last known balances", Args: cobra.NoArgs}
	labels := labelFlag(cmd)
	search := cmd.Flags().String("search", "", "only sandboxes whose name holds this `text`, or whose id or wallet it is")
	status := cmd.Flags().String("status", "", "only sandboxes in this `state`: provisioning, active or paused")
	completeWith(cmd, "status", string(sandbox.StateProvisioning), string(sandbox.StateActive), string(sandbox.StatePaused))
	archived := cmd.Flags().Bool("archived", false, "list the archived sandboxes, which are otherwise left out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, err := a.allSandboxes(cmd.Context(), sandbox.ListQuery{
			Labels: *labels, Search: strings.TrimSpace(*search), Status: sandbox.State(strings.ToLower(strings.TrimSpace(*status))),
			Archived: *archived,
		})
		if err != nil {
			return err
		}
		return a.print(pageOf(all), func() {
			rows := [][]any{{"NAME", "WALLET", "STATUS", "SOL", "RULES", "LABELS"}}
			for _, box := range all {
				balance := "-"
				if box.SnapshotLamports != nil {
					balance = wording.Decimal(*box.SnapshotLamports, wording.SOLDecimals)
				}
				revision := pick(box.RulesRevision == 0, "none", strconv.Itoa(box.RulesRevision))
				rows = append(rows, []any{box.Name, box.WalletAddress, pick[any](box.Archived, "archived", tintState(box.Status, box.ExitsOnly)), balance, revision, listOr(box.Labels, "")})
			}
			a.tableOr(rows, "No sandboxes match. `a4 owner create NAME` makes one.")
		})
	}
	return cmd
}
