package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"paddock/sandbox"
)

func (a *app) sandboxListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the granted sandboxes; * marks the one in use", Args: cobra.NoArgs}
	search := cmd.Flags().String("search", "", "only sandboxes whose name holds this `text`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, err := a.allSandboxes(cmd.Context(), sandbox.ListQuery{Search: strings.TrimSpace(*search)})
		if err != nil {
			return err
		}
		chosen, err := a.chosen()
		if err != nil {
			return err
		}
		type listed struct {
			sandbox.Summary
			InUse bool `json:"inUse"`
		}
		page := sandbox.Page[listed]{Items: []listed{}}
		rows := [][]any{{"  NAME", "ID", "WALLET", "STATUS", "ACTIONS"}}
		for _, box := range all {
			inUse := isCalled(box, chosen) || (chosen == "" && *search == "" && len(all) == 1)
			page.Items = append(page.Items, listed{box, inUse})
			rows = append(rows, []any{pick(inUse, "* ", "  ") + box.Name, box.ID, box.WalletAddress, tint(box.Status), listOr(box.Actions, "read only")})
		}
		return a.print(page, func() { a.tableOr(rows, "No sandboxes. An owner grants one with `a4 owner grant`.") })
	}
	return cmd
}

func isCalled(box sandbox.Summary, idOrName string) bool {
	name, _ := sandbox.NormalizeName(idOrName)
	return name == box.Name || strings.EqualFold(idOrName, box.ID)
}

// tableOr writes a table, or a sentence if it has only its header.
func (a *app) tableOr(rows [][]any, empty string) {
	if len(rows) == 1 {
		a.linef("%s", empty)
		return
	}
	a.table("", rows)
}
