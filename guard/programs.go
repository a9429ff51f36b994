package guard

import "paddock/sandbox"

// checkPrograms is the rule program-allowlist: every call, at every depth, is to an enabled program,
// to a helper beneath the program that declares it, or to the baseline.
func (j *judgement) checkPrograms() *sandbox.Refusal {
	for i, step := range j.ledger.Steps {
		switch f := j.frames[i]; {
		case f.kind == frameForeign:
			return j.refuse(step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules do not enable that program.",
				j.describe(step)).WithHint("%s", j.programsHint())
		case f.kind == frameProgram && !f.permit.enabled && !j.isExitCall(step):
			return j.refuse(step, sandbox.CodeGuardProgramNotAllowlisted, "The action calls %s, and the rules allow that program for exits alone.",
				j.describe(step)).WithHint(exitHint)
		}
	}
	return nil
}
