// Package cli is the a4 command line.
package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"paddock/internal/base/version"
)

// Env is all that a run of a4 takes from its process.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
	// Dir is the folder that relative paths start from. Empty means the working directory.
	Dir string
}

// Main runs a4 and returns its exit code. It mounts extra commands beside its own.
func Main(ctx context.Context, args []string, env Env, extra ...*cobra.Command) int {
	a := newApp(env)
	root := a.rootCommand(extra...)
	root.SetArgs(append([]string{}, args...))
	started := false
	markStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = plainUsage(cmd, err)
	}
	a.keepSession()
	if err == nil {
		err = a.writeErr
	}
	return a.report(cmd, err)
}

func (a *app) rootCommand(extra ...*cobra.Command) *cobra.Command {
	root := group("a4", "Sandbox wallets for agents on Solana",
		a.sandboxCommand(),
		a.ownerCommand(),
		a.inspectCommand(),
		a.mcpCommand(),
	)
	for _, cmd := range extra {
		cmd.Annotations = map[string]string{printsItself: ""}
		root.AddCommand(cmd)
	}
	root.Long = "a4 drives Paddock, which gives an agent a Solana wallet that it can use only within its owner's rules.\n\n" +
		"Exit codes: 0 success, 1 a refusal or an error, 2 wrong usage, 75 try again later, 77 not allowed."
	root.Version = version.String()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.SetGlobalNormalizationFunc(normalizeFlag)
	root.SetIn(a.env.Stdin)
	root.SetOut(a.env.Stdout)
	root.SetErr(a.env.Stderr)
	return root
}

// group makes a command that only holds others. Left to itself, cobra answers a mistyped subcommand with exit code 0.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return usagef("%q is not a command of %s; did you mean %s?", args[0], cmd.CommandPath(), strings.Join(near, " or "))
		}
		return usagef("%q is not a command of %s", args[0], cmd.CommandPath())
	}
	cmd.AddCommand(commands...)
	return cmd
}

// markStart notes when a command's own code begins: any error before that is one of usage.
func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		markStart(child, started)
	}
}

func normalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	if name == "keypair" {
		return "owner-keypair"
	}
	return pflag.NormalizedName(name)
}

func (a *app) sandboxCommand() *cobra.Command {
	cmd := group("sandbox", "Use a sandbox, with an agent's key or the owner's keypair",
		a.sandboxListCommand(), a.useCommand(), a.statusCommand(), a.historyCommand(), a.holdingsCommand(), a.sandboxRulesCommand(),
		a.previewCommand(), a.invokeCommand(), a.swapCommand(), a.buyCommand(), a.sellCommand(), a.withdrawCommand(), a.actionCommand(),
		a.quoteCommand(), a.mintCommand(), a.deriveCommand(), a.readsCommand(), a.accountsCommand(), a.watchCommand(),
	)
	a.connectionFlags(cmd)
	a.agentFlag(cmd)
	a.ownerFlag(cmd)
	return cmd
}

func (a *app) ownerCommand() *cobra.Command {
	cmd := group("owner", "Create, fund and control sandboxes, with the owner's keypair or a token",
		a.createCommand(), a.ownerListCommand(), a.labelCommand(), a.ownerRulesCommand(), a.programsCommand(),
		a.agentCommand(), a.grantCommand(), a.revokeCommand(), a.grantsCommand(), a.pauseCommand(), a.resumeCommand(),
		a.verifyCommand(), a.reconcileCommand(),
		a.fundCommand(), a.ownerWithdrawCommand(), a.sweepCommand(), a.liquidateCommand(), a.applyCommand(),
		a.budgetCommand(), a.approvalsCommand(), a.approveCommand(), a.denyCommand(),
		a.ownerHistoryCommand(), a.ownerHoldingsCommand(), a.reportCommand(), a.ownerWatchCommand(), a.logCommand(), a.webhookCommand(), a.signOutCommand(),
		a.signInCommand(), a.signMessageCommand(), a.ownerTokenCommand(), a.archiveCommand(),
	)
	cmd.PersistentPreRun = func(*cobra.Command, []string) { a.ownerOnly = true }
	a.connectionFlags(cmd)
	a.ownerFlag(cmd)
	return cmd
}
