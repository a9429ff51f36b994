package cli

import (
	"github.com/spf13/cobra"

	"paddock/sandbox"
)

func (a *app) withdrawCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "withdraw", Short: "Send SOL to the owner, the only place a withdrawal can go", Args: cobra.NoArgs}
	amount := solFlags(cmd, "to withdraw, or all")
	cmd.MarkFlagsOneRequired("lamports", "sol")
	flags := newActFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.runAction(cmd.Context(), sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Lamports: amount()}}, flags)
	}
	return cmd
}
