package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const demoSlotTime = 100 * time.Millisecond

// DemoCommand returns `a4 demo`, which `make demo` runs.
func DemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "demo",
		Short:  "Watch an agent trade, be refused and withdraw on a throwaway local stack",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "paddock-demo-")
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			_, _ = fmt.Fprintln(out, "Starting Postgres, Redis, a local Solana chain, api, worker and indexer...")
			config := Config{Dir: dir, Log: out, Chain: localnet.Config{Pump: true, SlotTime: demoSlotTime}}
			if err := run(cmd.Context(), config, func(ctx context.Context, stack *Stack) error { return stack.tell(ctx, out) }); err != nil {
				return fmt.Errorf("%w\nThe demo's logs are in %s", err, dir)
			}
			_, _ = fmt.Fprintln(out, "\nAll stopped. To try it yourself, run `a4 dev`: see docs/quickstart.md.")
			return os.RemoveAll(dir)
		},
	}
}

// A scene is one a4 command, and the outcome that the story needs of it.
type scene struct {
	caption string
	args    []string
	stdin   string
	refusal sandbox.Code // empty if it must succeed
	// trades and swaps mark the scenes that need the coin, and the pool.
	trades, swaps bool
}

func (s *Stack) story() []scene {
	stranger := solana.NewWallet().PublicKey()
	transfer := fmt.Sprintf(`{"action": "invoke", "args": {"instructions": [
    {"program": "System", "instruction": "transfer", "args": {"lamports": "5000000000"},
     "accounts": {"to": "%s"}}]}}`, stranger)

	scenes := []scene{
		{caption: "The agent has a sandbox with 100 SOL. Its owner's signed rules allow Pump.fun and one Raydium pool, each for 10 SOL a day.",
			args: []string{"sandbox", "status"}},
		{caption: "It buys a coin.",
			args: []string{"sandbox", "buy", s.DemoMint, "--sol", "0.1"}, trades: true},
		{caption: "The coin shows in its holdings at once.",
			args: []string{"sandbox", "holdings"}, trades: true},
		{caption: "It tries to send 5 SOL to a stranger. The guard refuses, and nothing is signed.",
			args: []string{"sandbox", "invoke", "-"}, stdin: transfer, refusal: sandbox.CodeDestinationNotAllowed},
		{caption: "It sells. An exit passes whatever is left of its limits.",
			args: []string{"sandbox", "sell", s.DemoMint, "--all"}, trades: true},
		{caption: "It asks the price of a dollar-like token.",
			args: []string{"sandbox", "quote", "--from", "SOL", "--to", s.DemoPoolMint, "--amount", "1000000000"}, swaps: true},
		{caption: "It swaps 1 SOL for it, on the best venue that its rules enable.",
			args: []string{"sandbox", "swap", "--from", "SOL", "--to", s.DemoPoolMint, "--amount", "1000000000"}, swaps: true},
		{caption: "It swaps back, which is an exit too.",
			args: []string{"sandbox", "swap", "--from", s.DemoPoolMint, "--to", "SOL", "--amount", "all"}, swaps: true},
		{caption: "It withdraws 0.5 SOL. A withdrawal can pay only the owner.",
			args: []string{"sandbox", "withdraw", "--lamports", "500000000"}},
		{caption: "Every action is on record, the refusal too.",
			args: []string{"sandbox", "history"}},
		{caption: "This is what is left.",
			args: []string{"sandbox", "holdings"}},
	}
	return slices.DeleteFunc(scenes, func(each scene) bool { return (each.trades && s.DemoMint == "") || (each.swaps && s.DemoPool == "") })
}

func (s *Stack) tell(ctx context.Context, out io.Writer) error {
	a4, err := os.Executable()
	if err != nil {
		return err
	}
	for _, scene := range s.story() {
		_, _ = fmt.Fprintf(out, "\n# %s\n$ %s\n", scene.caption, scene.asTyped())

		cmd := exec.CommandContext(ctx, a4, scene.args...)
		cmd.Dir = s.config.Dir
		cmd.Env = append(os.Environ(), "A4_SANDBOX="+DemoName, "A4_API_URL="+s.APIURL, "A4_API_KEY="+s.AgentKey, "A4_OWNER_KEYPAIR=")
		cmd.Stdin = strings.NewReader(scene.stdin)
		output, err := cmd.CombinedOutput()
		_, _ = out.Write(output)
		if err := scene.judge(string(output), err); err != nil {
			return fmt.Errorf("a4 %s: %w", strings.Join(scene.args, " "), err)
		}
	}
	return nil
}

func (s scene) asTyped() string {
	command := "a4 " + strings.Join(s.args, " ")
	if s.stdin != "" {
		return "echo " + shellWord(s.stdin) + " | " + command
	}
	return command
}

func (s scene) judge(output string, exit error) error {
	switch {
	case s.refusal == "":
		return exit
	case exit == nil:
		return errors.New("it should have been refused")
	case !strings.Contains(output, string(s.refusal)):
		return fmt.Errorf("it should have been refused with %s: %w", s.refusal, exit)
	default:
		return nil
	}
}
