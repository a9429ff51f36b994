package guard

import (
	"slices"

	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

// checkInstructions is the rule instruction-allowlist: every call, at every depth, is one that the rules
// or the baseline table allow in its place.
func (j *judgement) checkInstructions() *sandbox.Refusal {
	for _, step := range j.ledger.Steps {
		if hint := j.instructionFault(step); hint != "" {
			return j.refuse(step, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s, and that instruction is not allowed there.",
				j.describe(step)).WithHint("%s", hint)
		}
	}
	return nil
}

// instructionFault gives the hint for a step that is not allowed, and nothing for one that is.
func (j *judgement) instructionFault(step *ledger.Step) string {
	if step.Parent != nil && j.frames[step.Parent.Index].kind == frameEvent {
		return "An event makes no calls, so this is not the instruction that it looks like. Use another."
	}
	switch f := j.frames[step.Index]; f.kind {
	case frameBaseline:
		return j.baselineFault(step)
	case frameUnlistedHelper:
		return "The rules do not list that instruction among the helpers of " + f.permit.policy.Name + ". The owner may need to sign them again."
	case frameProgram:
		switch {
		case slices.Contains(f.permit.instructions, f.policy) || j.isExitCall(step):
			return ""
		case slices.Contains(f.permit.exits, f.policy):
			return exitHint
		}
		return f.permit.hint()
	default:
		return ""
	}
}

func (j *judgement) baselineFault(step *ledger.Step) string {
	op := step.Op
	if step.Parent == nil {
		if op != nil && (j.mayName(op) || op.Use == baseline.ByBuilder) {
			return ""
		}
		return j.baselineHint(step.Base)
	}
	if op != nil && (op.Use == baseline.ByAgent || op.Use == baseline.ByProgram) {
		return ""
	}
	return "No rules allow a program to make that call. Use an instruction, or accounts, that do not need it."
}
