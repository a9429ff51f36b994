package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paddock/chain"
	"paddock/client"
	"paddock/guard"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) sandboxRulesCommand() *cobra.Command {
	return group("rules", "Read the sandbox's rules, or check a rules file", a.rulesShowCommand(), a.rulesValidateCommand())
}

func (a *app) rulesShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show what the rules allow, and how to ask for it", Args: cobra.NoArgs}
	detail := cmd.Flags().String("detail", "", "list every account: for a `program`, for program.instruction, or for all with \"full\"")
	cmd.RunE = a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
		guide, err := box.Rules(ctx, *detail)
		if err != nil {
			return err
		}
		return a.print(guide, func() { a.writeGuide(guide) })
	})
	return cmd
}

func (a *app) writeGuide(guide *sandbox.RulesGuide) {
	if signed := guide.SignedRules; signed != nil {
		a.linef("Rules, revision %d, signed %s UTC by %s\n", signed.Revision, timestamp(signed.SignedAt), guide.Owner)
		if rules, err := sandbox.ParseRules([]byte(signed.Document)); err == nil {
			a.writeRules(rules)
		}
	}
	for _, program := range guide.Programs {
		a.linef("\n%s  %s", program.Name, program.ProgramID)
		a.writeProgramGuide(program)
	}
	for _, program := range guide.Baseline {
		a.linef("\n%s  (baseline)", program.Name)
		a.writeProgramGuide(program)
	}
}

func (a *app) writeProgramGuide(program sandbox.ProgramGuide) {
	for _, function := range program.Functions {
		a.linef("  call %s(%s)", function.Name, strings.Join(slices.Sorted(maps.Keys(function.Input)), ", "))
	}
	for _, instruction := range program.Instructions {
		var args []string
		for _, name := range slices.Sorted(maps.Keys(instruction.Args)) {
			args = append(args, name+": "+instruction.Args[name])
		}
		a.linef("  %s(%s)%s%s", instruction.Name, strings.Join(args, ", "),
			pick(len(instruction.Accounts) > 0, "  accounts: "+strings.Join(instruction.Accounts, ", "), ""), pick(instruction.ExitOnly, "  (only as an exit)", ""))
		var rows [][]any
		for _, account := range instruction.AllAccounts {
			rows = append(rows, []any{account.Name, pick(account.Writable, "writable", ""), pick(account.Optional, "optional", ""), account.Default})
		}
		a.table("      ", rows)
	}
}

func (a *app) writeRules(rules *sandbox.Rules) {
	var lines facts
	window := func(limit *sandbox.LamportLimit) string {
		return fmt.Sprintf("%s per %s", wording.SOL(limit.Lamports), wording.Span(limit.WindowSeconds))
	}
	for _, program := range rules.Programs {
		text := program.Name + ": " + pick(program.Enabled, listOr(program.Instructions, "exits only"), "disabled")
		if program.Enabled && program.SpendLimit != nil {
			text += "; at most " + window(program.SpendLimit)
		}
		lines.add("program", text)
	}
	lines.add("may pay", strings.Join(append([]string{"the owner"}, rules.TransferAllowlist...), ", "))
	if limit := rules.Limits.PerActionLamports; limit != nil {
		lines.add("each action", "at most "+wording.SOL(*limit))
	}
	if limit := rules.Limits.Window; limit != nil {
		lines.add("all outflow", "at most "+window(limit))
	}
	if limit := rules.Limits.MaxNetworkFeeLamports; limit != nil {
		lines.add("network fee", "at most "+wording.SOL(*limit)+" per action")
	}
	if limit := rules.Limits.PriorityFees; limit != nil {
		lines.add("priority fees", "at most "+window(limit))
	}
	for _, token := range rules.Tokens {
		mint := pick(token.Mint == sandbox.AnyMint, "each other mint", token.Mint)
		if token.BuyLimit != nil {
			mint += "; buy for at most " + window(token.BuyLimit)
		}
		if token.SpendLimit != nil {
			mint += fmt.Sprintf("; spend at most %s raw units per %s", token.SpendLimit.Amount, wording.Span(token.SpendLimit.WindowSeconds))
		}
		lines.add("token", mint)
	}
	lines.add("may buy", pick(rules.OnlyListedTokens, "only the tokens listed", ""))
	a.table("  ", lines)
}

func (a *app) rulesValidateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "validate FILE", Short: "Check a rules file offline, and show it with its defaults", Args: cobra.ExactArgs(1)}
	programsDir := cmd.Flags().String("programs-dir", "", "a `folder` of programs that the server adds to the built-in ones (A4_PROGRAMS_DIR)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		_, rules, err := a.readRules(args[0])
		if err != nil {
			return err
		}
		dir := a.setting(*programsDir, "A4_PROGRAMS_DIR")
		registry, err := chain.LoadRegistry(pick(dir == "", "", a.path(dir)))
		if err != nil {
			return err
		}
		document, err := guard.Spell(rules, registry)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		spelled, err := sandbox.ParseRules([]byte(document))
		if err != nil {
			return err
		}
		return a.print(map[string]any{"valid": true, "rules": spelled}, func() {
			a.linef("%s is valid.\n", args[0])
			a.writeRules(spelled)
		})
	}
	return cmd
}

func (a *app) readRules(name string) ([]byte, *sandbox.Rules, error) {
	text, err := a.readFile(name)
	if err != nil {
		return nil, nil, err
	}
	rules, err := sandbox.ParseRules(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, rules, nil
}
