package guard

import (
	"slices"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// checkPrograms is the rule program-allowlist: every call, at every depth, is to an enabled program,
// to a helper beneath the program that declares it, or to the baseline.
func checkPrograms(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if !isAllowedProgram(e.scene, step) {
			return refuseStep(e.scene, step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules do not enable that program.",
				describe(e.scene, step)).WithHint("%s", e.guard.programsHint())
		}
	}
	return nil
}

func isAllowedProgram(s *scene, step *replay.Step) bool {
	switch f := s.frame(step); f.kind {
	case frameBaseline, frameHelper, frameUnlistedHelper, frameEvent, frameHook:
		return true
	case frameProgram:
		return f.permit.enabled || isListedExit(s, step)
	default:
		return false
	}
}

// checkInstructions is the rule instruction-allowlist: every call, at every depth, is one that the rules
// or the baseline table allow in its place.
func checkInstructions(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if !isAllowedInstruction(e.scene, step) {
			return refuseStep(e.scene, step, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s, and that instruction is not allowed there.",
				describe(e.scene, step)).WithHint("%s", instructionHint(e.scene, step))
		}
	}
	return nil
}

func isAllowedInstruction(s *scene, step *replay.Step) bool {
	if step.Parent != nil && s.frame(step.Parent).kind == frameEvent {
		return false // An event makes no calls.
	}
	switch f := s.frame(step); f.kind {
	case frameHelper, frameEvent, frameHook:
		return true
	case frameProgram:
		return slices.Contains(f.permit.instructions, f.policy) || isListedExit(s, step)
	case frameBaseline:
		return step.Op != nil && isAllowedBaseline(s.guard, step)
	default:
		return false
	}
}

func isAllowedBaseline(g *Guard, step *replay.Step) bool {
	if step.Parent == nil {
		// Anyone may move the fees withheld in an account to its mint, and the builder does so before it closes one.
		return g.mayName(step.Op) || step.Op.Use == baseline.ByBuilder || step.Op.Name == baseline.HarvestWithheldTokensToMint
	}
	return step.Op.Use == baseline.ByAgent || step.Op.Use == baseline.ByProgram
}

// checkExitCalls completes both rules: a call that the rules list only among their exits passes in nothing but an exit.
func checkExitCalls(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		switch f := e.frame(step); {
		case e.exit || f.kind != frameProgram || slices.Contains(f.permit.instructions, f.policy):
		case f.permit.enabled:
			return refuseStep(e.scene, step, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s, and that instruction is not allowed there.",
				describe(e.scene, step)).WithHint(exitHint)
		default:
			return refuseStep(e.scene, step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules allow that program for exits alone.",
				describe(e.scene, step)).WithHint(exitHint)
		}
	}
	return nil
}

// mayName reports whether a baseline instruction may be at the top level of an action.
func (g *Guard) mayName(op *baseline.Instruction) bool {
	// The owner must get everything out. Withheld fees keep a Token-2022 account from closing,
	// and tokens that were sent to the associated account of one of the wallet's own are freed only by recovering them.
	return op.Use == baseline.ByAgent || (g.forOwner && (op.Name == baseline.HarvestWithheldTokensToMint || op.Name == baseline.RecoverNested))
}
