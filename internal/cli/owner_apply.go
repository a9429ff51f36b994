package cli

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/internal/wording"
)

type applyResult struct {
	*fleet.Plan
	Applied bool `json:"applied"`
	// KeysFile holds the new agents' keys and the new tokens.
	KeysFile string `json:"keysFile,omitempty"`
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply FILE", Short: "Make sandboxes, labels, rules, agents and grants match a fleet file", Args: cobra.ExactArgs(1),
		Example: `  {"sandboxes": [{"name": "bot-{n}", "count": 2000, "labels": ["bots"], "rules": "rules.json",` + "\n" +
			`                  "grants": [{"agent": "trader-{n}", "actions": ["invoke"]}]}]}`,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	keys := cmd.Flags().String("keys", "", "the private `file` that new agents' keys and new tokens are added to (default: NAME.keys.json beside the fleet file)")
	showLimits := showLimitsFlag(cmd)
	elsewhere := a.detachedFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "message-out", "signature")
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		wanted, err := a.readFleet(args[0])
		if err != nil {
			return err
		}
		progress := a.newProgress()
		plan, err := fleet.MakePlan(ctx, owner, wanted, progress.update)
		progress.clear()
		if err != nil {
			return err
		}
		result := applyResult{Plan: plan}
		if len(plan.NewAgents)+len(plan.Tokens) > 0 {
			result.KeysFile = keysFile(args[0], *keys)
		}
		a.writePlan(result, pick(a.json || elsewhere.messageOut == "-", a.notef, a.linef))
		if *dryRun || plan.Empty() {
			return a.print(result, func() {
				a.linef("%s", pick(plan.Empty(), "Nothing to do.", "Dry run: nothing was changed."))
			})
		}
		if err := elsewhere.checkMayApply(ctx, owner, plan); err != nil {
			return err
		}
		if err := a.confirm(ctx, yes, "Apply this plan?"); err != nil {
			return err
		}
		if elsewhere.inUse() || *showLimits {
			if written, err := elsewhere.signPlan(ctx, owner, plan, *showLimits, progress); written || err != nil {
				return err
			}
		}
		err = plan.Apply(ctx, owner, a.path(result.KeysFile), progress.update)
		progress.clear()
		return a.printApplied(result, err)
	})
	return cmd
}

func (a *app) readFleet(name string) (*fleet.Fleet, error) {
	text, err := a.readFile(name)
	if err != nil {
		return nil, err
	}
	wanted, err := fleet.Parse(text, func(path string) ([]byte, error) {
		if filepath.IsAbs(path) {
			return a.readFile(path)
		}
		return a.readFile(filepath.Dir(name) + string(filepath.Separator) + strings.ReplaceAll(path, `\`, "/"))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return wanted, nil
}

func keysFile(fleetFile, flag string) string {
	switch {
	case flag == "-":
		return "./-"
	case flag != "":
		return flag
	case fleetFile == "-" || strings.HasPrefix(fleetFile, "/dev/"):
		return "fleet.keys.json"
	default:
		return strings.TrimSuffix(fleetFile, filepath.Ext(fleetFile)) + ".keys.json"
	}
}

func (a *app) writePlan(result applyResult, line func(format string, args ...any)) {
	var steps, rules, warnings remarks
	for _, change := range result.Changes {
		steps.add(change.Name, planSteps(change, len(result.Changes))...)
		rules.add(change.Name, change.RulesChanges...)
		warnings.add(change.Name, change.Warnings...)
	}
	line("Plan: %s to change, %d unchanged.", sandboxes(len(result.Changes)), result.Unchanged)
	if len(result.NewAgents) > 0 {
		line("  create %s (%s), with keys in %s", wording.Count(len(result.NewAgents), "agent", "agents"), someOf(result.NewAgents), result.KeysFile)
	}
	for _, budget := range result.Budgets {
		line("  set the budget %s to %s", budget.Name, wording.Budget(budget.BudgetTerms))
		if budget.Replaces != nil {
			line("    in place of %s", wording.Budget(*budget.Replaces))
		}
	}
	for _, token := range result.Tokens {
		line("  %s the token %s, %s, with its secret in %s", pick(token.Replaces, "replace", "create"), token.Name, wording.TokenTerms(token.OwnerTokenSpec), result.KeysFile)
	}
	if archived := slices.Concat(result.Archived, result.ArchivedAgents); len(archived) > 0 {
		line("  archived, and left so: %s", someOf(archived))
	}
	for _, step := range steps.order {
		line("  %s: %s", step, someOf(steps.about[step]))
	}
	for _, text := range rules.lines(len(result.Changes)) {
		line("  rules: %s", text)
	}
	for _, text := range warnings.lines(len(result.Changes)) {
		line("Warning: %s", text)
	}
}

// planSteps leaves out the names of agents and labels in a large plan, where each would be a line. --json has them all.
func planSteps(change *fleet.Change, planSize int) (steps []string) {
	detailed := planSize <= 20
	if change.Create {
		steps = append(steps, "create")
	}
	if change.Archive {
		steps = append(steps, "archive")
	}
	if change.ExitsOnly {
		steps = append(steps, "keep to exits only")
	}
	if change.Liquidate {
		steps = append(steps, "sell every token")
	}
	if change.Labels != nil {
		steps = append(steps, "set labels"+pick(detailed, " to "+listOr(change.Labels, "none"), ""))
	}
	for _, agent := range change.Revoke {
		steps = append(steps, "revoke "+pick(detailed, agent, "an agent"))
	}
	if change.Rules != "" {
		steps = append(steps, "sign "+change.Rules)
	}
	for _, agent := range slices.Sorted(maps.Keys(change.Grant)) {
		steps = append(steps, "grant "+describeTerms(change.Grant[agent])+" to "+pick(detailed, agent, "an agent"))
	}
	return slices.Compact(steps)
}

func (a *app) printApplied(result applyResult, err error) error {
	var failures remarks
	for _, change := range result.Changes {
		if change.Error != "" {
			failures.add(change.Name, change.Error)
		}
	}
	if err != nil && len(failures.order) == 0 {
		a.notef("The plan was not finished. It is safe to apply the file again.")
		return err
	}
	result.Applied = err == nil
	printErr := a.print(result, func() {
		for _, text := range failures.order {
			a.linef("%s  %s", someOf(failures.about[text]), tinted{"failed: " + text, red})
		}
		if err == nil {
			a.linef("Applied.%s", pick(result.KeysFile == "", "", " The new "+pick(len(result.Tokens) > 0, "keys and tokens", "agents' keys")+" are in "+result.KeysFile+"; keep it private."))
		}
	})
	if err != nil {
		return outcomeError{exitCode(err), "the plan was not finished; it is safe to apply the file again"}
	}
	return printErr
}
