package guard

import (
	"slices"

	"paddock/guard/internal/replay"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

// checkPrograms is the rule program-allowlist: every call, at every depth, is to an enabled program,
// to a helper beneath the program that declares it, or to the baseline.
func checkPrograms(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if isAllowedProgram(e, step) {
			continue
		}
		if e.frame(step).kind == frameProgram {
			return refuseStep(e.scene, step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules allow that program for exits alone.",
				describe(e.scene, step)).WithHint(exitHint)
		}
		return refuseStep(e.scene, step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules do not enable that program.",
			describe(e.scene, step)).WithHint("%s", e.guard.programsHint())
	}
	return nil
}

func isAllowedProgram(e *evidence, step *replay.Step) bool {
	switch f := e.frame(step); f.kind {
	case frameBaseline, frameHelper, frameUnlistedHelper, frameEvent, frameHook:
		return true
	case frameProgram:
		return f.permit.enabled || (e.exit && isListedExit(e.scene, step))
	default:
		return false
	}
}

// checkInstructions is the rule instruction-allowlist: every call, at every depth, is one that the rules
// or the baseline table allow in its place.
func checkInstructions(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if !isAllowedInstruction(e, step) {
			return refuseStep(e.scene, step, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s, and that instruction is not allowed there.",
				describe(e.scene, step)).WithHint("%s", instructionHint(e.scene, step))
		}
	}
	return nil
}

func isAllowedInstruction(e *evidence, step *replay.Step) bool {
	if step.Parent != nil && e.frame(step.Parent).kind == frameEvent {
		return false // An event makes no calls.
	}
	switch f := e.frame(step); f.kind {
	case frameHelper, frameEvent, frameHook:
		return true
	case frameProgram:
		return slices.Contains(f.permit.instructions, f.policy) || (e.exit && isListedExit(e.scene, step))
	case frameBaseline:
		return step.Op != nil && isAllowedBaseline(e.guard, step)
	default:
		return false
	}
}

func isAllowedBaseline(g *Guard, step *replay.Step) bool {
	if step.Parent == nil {
		return g.mayName(step.Op) || step.Op.Use == baseline.ByBuilder
	}
	return step.Op.Use == baseline.ByAgent || step.Op.Use == baseline.ByProgram
}

// mayName reports whether a baseline instruction may be at the top level of an action.
func (g *Guard) mayName(op *baseline.Instruction) bool {
	// The owner must get everything out. Withheld fees keep a Token-2022 account from closing,
	// and tokens that were sent to the associated account of one of the wallet's own are freed only by recovering them.
	return op.Use == baseline.ByAgent || (g.forOwner && (op.Name == baseline.HarvestWithheldTokensToMint || op.Name == baseline.RecoverNested))
}
