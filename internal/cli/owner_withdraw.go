package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"paddock/sandbox"
)

func (a *app) ownerWithdrawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "withdraw", Short: "Take SOL or a token back to your wallet, whatever the rules and even when paused", Args: cobra.NoArgs,
		Example: "  a4 owner withdraw --sol 0.5\n  a4 owner withdraw --mint MINT --amount all --close",
	}
	lamports := solFlags(cmd, "to withdraw, or all")
	mint := cmd.Flags().String("mint", "", "withdraw the token with this `mint`")
	account := cmd.Flags().String("token-account", "", "withdraw from this token account, an `address`")
	amount := parsedFlag(cmd, "amount", "the token's raw `units` to withdraw, or all", orAll(parseUnits))
	closing := cmd.Flags().Bool("close", false, "also close the emptied token account, which frees its rent")
	cmd.MarkFlagsOneRequired("lamports", "sol", "mint", "token-account")
	cmd.MarkFlagsMutuallyExclusive("lamports", "sol", "mint", "token-account")
	flags := newActFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		args := sandbox.Args{Mint: strings.TrimSpace(*mint), TokenAccount: strings.TrimSpace(*account), Amount: pick(amount.set, &amount.value, nil), Close: *closing}
		switch isToken := cmd.Flags().Changed("mint") || cmd.Flags().Changed("token-account"); {
		case isToken && !amount.set && !*closing:
			return usagef("say how much of the token, with --amount")
		case !isToken && (amount.set || *closing):
			return usagef("--amount and --close go with --mint or --token-account")
		case !isToken:
			args.Lamports = lamports()
		}
		return a.runAction(cmd.Context(), sandbox.Action{Action: sandbox.ActionWithdraw, Args: args}, flags)
	}
	return cmd
}
