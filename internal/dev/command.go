package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// Command returns `a4 dev`.
func Command() *cobra.Command {
	var options flags
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run all of Paddock on this machine, with a local chain",
		Long: `Runs Postgres, Redis, a local Solana chain, and api, worker and indexer on loopback until stopped.
A new folder gets an owner, a sandbox "demo" with 100 SOL and signed rules, a granted agent, a coin
and a pool to trade. Started again on the same folder, it has its chain and its records back.

It writes DIR/env, for your shell, and DIR/dev.json once it is ready. The services' own settings, such
as A4_RATE_LIMIT and A4_PROGRAMS_DIR, pass through from the environment.`,
		Example: "  a4 dev\n  a4 dev --dir /tmp/paddock --port 0 --slot-time 50ms\n  a4 dev --rpc-url http://127.0.0.1:8899",
		Args:    options.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config := options.config
			config.Log = cmd.ErrOrStderr()
			return run(cmd.Context(), config, func(ctx context.Context, stack *Stack) error {
				if err := announce(cmd, stack, options.config.Dir); err != nil {
					return err
				}
				return stack.wait(ctx)
			})
		},
	}
	options.register(cmd)
	return cmd
}

// run starts a stack, lends it to use, and stops it. A signal ends the context.
func run(ctx context.Context, config Config, use func(context.Context, *Stack) error) error {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, release := signal.NotifyContext(ctx, signals...)
	defer release()

	stack, err := Start(ctx, config)
	if err != nil {
		if ctx.Err() != nil {
			return errors.New("stopped before it was ready")
		}
		return err
	}
	err = use(ctx, stack)
	signal.Reset(signals...) // a second Ctrl-C now kills us, and the watchdogs finish the job
	if unclean := stack.Close(); unclean != nil {
		stack.logf("Everything is stopped, though not cleanly: %v", unclean)
	}
	return err
}

// wait returns when the context ends, or with an error once the stack is of no use for want of its chain.
func (s *Stack) wait(ctx context.Context) error {
	var halted <-chan error
	if s.Chain != nil {
		halted = s.Chain.Halted()
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-halted:
		return fmt.Errorf("the local chain has stopped: %w. Run a4 dev again to carry on with the same chain and records", err)
	}
}

func announce(cmd *cobra.Command, stack *Stack, dirAsTyped string) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		info, err := os.ReadFile(stack.folder.path(InfoFile))
		if err == nil {
			_, err = cmd.OutOrStdout().Write(info)
		}
		return err
	}
	var text strings.Builder
	text.WriteString("Paddock is ready.\n\n")
	stack.describe(&text)
	envFile := filepath.Join(dirAsTyped, EnvFile)
	if !strings.Contains(envFile, "/") {
		envFile = "./" + envFile // or the shell would search PATH for it
	}
	fmt.Fprintf(&text, "\nIn another terminal:\n\n  source %s\n  a4 sandbox status\n\nCtrl-C stops everything.\n", shellWord(envFile))
	_, err := io.WriteString(cmd.OutOrStdout(), text.String())
	return err
}

func (s *Stack) describe(out *strings.Builder) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name, value string) {
		if value != "" {
			_, _ = fmt.Fprintf(table, "  %s\t%s\n", name, value)
		}
	}
	row("API and dashboard", s.APIURL)
	if s.Chain != nil { // another chain's URL may hold a secret
		row("Local chain", s.RPCURL)
	}
	row("Owner", s.OwnerAddress)
	row(`Sandbox "`+DemoName+`"`, s.WalletAddress)
	row("Coin to trade", s.DemoMint)
	row("Token to swap", s.DemoPoolMint)
	row("Logs", s.folder.path(logsFolder))
	_ = table.Flush()
}
