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
	for _, section := range guard.Describe(rules) {
		var lines facts
		for _, fact := range section.Facts {
			lines.add(strings.ToLower(fact.Label), a.mints.ForPeopleUnder(section.Title, fact.String()))
		}
		a.linef("  %s", section.Title)
		a.table("    ", lines)
	}
}

func (a *app) rulesValidateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "validate FILE", Short: "Check a rules file offline, and show it with its defaults", Args: cobra.ExactArgs(1)}
	programsDir := cmd.Flags().String("programs-dir", "", "a `folder` of programs that the server adds to the built-in ones (A4_PROGRAMS_DIR)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		text, rules, err := a.readRules(args[0])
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
		_, leftOpen := guard.Compare(nil, spelled, registry, nil)
		warnings := append(append([]string{}, wording.NullWarnings(text)...), leftOpen...)
		return a.print(map[string]any{"valid": true, "rules": spelled, "warnings": warnings}, func() {
			a.linef("%s is valid.\n", args[0])
			a.writeRules(spelled)
			for _, warning := range warnings {
				a.linef("Warning: %s", warning)
			}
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
