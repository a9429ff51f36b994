package cli

import (
	"github.com/spf13/cobra"

	"paddock/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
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
			return mcp.Serve(cmd.Context(), agent, chosen, a.env.Stdin, a.env.Stdout)
		},
	}
	a.connectionFlags(cmd)
	a.agentFlag(cmd)
	return cmd
}
