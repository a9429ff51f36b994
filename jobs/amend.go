package jobs

// A trial's bounds hold unless the chain changes before the next, so a second amendment is rare.
const maxAmendments = 4

// amendedPlan is a plan with the bounds that a trial of it called for.
type amendedPlan struct {
	from, plan *plan
	count      int
}

// mayAmend reports whether the trial lacked only the bounds that the guard has now worked out from it.
func (r round) mayAmend() bool {
	return r.verdict != nil && r.verdict.Amendment() != nil && r.choices.amended.count < maxAmendments
}

// amend starts from the plan as it was built, so a later amendment replaces an earlier one.
func (r round) amend() amendedPlan {
	amended := *r.plan
	amended.instructions = r.verdict.Amendment()(r.plan.instructions)
	return amendedPlan{from: r.plan, plan: &amended, count: r.choices.amended.count + 1}
}

// of gives the plan to try. One that was built again has had no trial yet, and goes as it is.
func (a amendedPlan) of(built *plan) *plan {
	if a.from == built {
		return a.plan
	}
	return built
}
