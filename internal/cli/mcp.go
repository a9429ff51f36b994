package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"paddock/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var detail *parsed[mcp.Detail]
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve an agent's tools over MCP, on standard input and output", Args: cobra.NoArgs,
		Annotations: map[string]string{printsItself: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			agent, err := a.agent()
			if err != nil {
				return err
			}
			chosen, err := a.chosen()
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), agent, chosen, cmp.Or(detail.value, mcp.DetailFull), a.env.Stdin, a.env.Stdout)
		},
	}
	detail = parsedFlag(cmd, "detail", "what a tool answers unless a call says otherwise: `summary` or full (the default)", mcp.ParseDetail)
	a.connectionFlags(cmd)
	a.agentFlag(cmd)
	return cmd
}
