package guard

import (
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Screen checks a program and, unless it is empty, an instruction that a request names, before anything is built.
// It lets through what may turn out to be an exit; [Guard.Judge] has the last word.
func (g *Guard) Screen(program solana.PublicKey, instruction string) *sandbox.Refusal {
	if base := baseline.ByID(program); base != nil {
		return g.screenBaseline(base, instruction)
	}
	p := g.permits[program]
	if p == nil {
		return g.notEnabled(program, instruction)
	}
	if instruction == "" {
		return nil
	}
	named := p.policy.Instruction(instruction)
	switch {
	case slices.Contains(p.instructions, named) || slices.Contains(p.exits, named):
		return nil
	case !p.enabled:
		return g.notEnabled(program, instruction)
	}
	return unlisted(program, p.policy.Name, instruction).WithHint("%s", p.hint())
}

func (g *Guard) screenBaseline(base *baseline.Program, instruction string) *sandbox.Refusal {
	named := names.Fold(instruction)
	if instruction == "" || slices.ContainsFunc(base.Instructions, func(op *baseline.Instruction) bool {
		return g.mayName(op) && names.Fold(op.Name) == named
	}) {
		return nil
	}
	return unlisted(base.ID, base.Name, instruction).WithHint("%s", g.baselineHint(base))
}

func (g *Guard) baselineHint(base *baseline.Program) string {
	if base.ID == baseline.ComputeBudget {
		return "Set computeUnitLimit and computeUnitPriceMicroLamports in the action's args instead."
	}
	var allowed []string
	for _, op := range base.Instructions {
		if g.mayName(op) {
			allowed = append(allowed, op.Name)
		}
	}
	return "An action may name these of " + base.Name + ": " + strings.Join(allowed, ", ") + ". No rules allow the others."
}

func unlisted(program solana.PublicKey, programName, instruction string) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeInstructionNotAllowlisted, "The rules do not allow %s's %.100q.", programName, instruction)
	refusal.Program, refusal.Instruction = program.String(), instruction
	return refusal
}

func (g *Guard) notEnabled(program solana.PublicKey, instruction string) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeProgramNotAllowlisted, "The rules do not enable %s.", g.programName(program))
	refusal.Program, refusal.Instruction = program.String(), instruction
	return refusal.WithHint("%s", g.programsHint())
}

func (g *Guard) programsHint() string {
	usable := []string{"the baseline (System, Token, Token-2022, Associated Token, Memo)"}
	for _, rule := range g.rules.Programs {
		if p := g.permits[addressOrZero(rule.ProgramID)]; rule.Enabled && p != nil {
			usable = append(usable, p.policy.Name)
		}
	}
	return "Use " + strings.Join(usable, ", ") + ". Only the owner can enable another program."
}
