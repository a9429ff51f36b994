package dashboard

import (
	"slices"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func (v *visit) selection() sandbox.Selection {
	return sandbox.Selection{All: v.Form.Has("all"), Sandboxes: v.Form["sandbox"]}
}

func (v *visit) pause() error {
	changes, err := v.owner.Pause(v.ctx(), v.selection())
	if err != nil {
		return err
	}
	return v.paused(stateNotice("Paused", "already paused", changes)+" Nothing more is signed for agents.", changes)
}

func (v *visit) keepToExits() error {
	changes, err := v.owner.PauseExitsOnly(v.ctx(), v.selection())
	if err != nil {
		return err
	}
	changes, withheld := leaveOut(changes, "A full pause holds for", func(box sandbox.StateChange) bool { return !box.ExitsOnly })
	return v.paused(stateNotice("Exits only for", "that already", changes)+withheld, changes)
}

// leaveOut takes out, and words, the sandboxes that the visitor's role could not change.
func leaveOut(changes []sandbox.StateChange, why string, stays func(sandbox.StateChange) bool) (rest []sandbox.StateChange, notice string) {
	withheld := slices.DeleteFunc(slices.Clone(changes), func(box sandbox.StateChange) bool { return !stays(box) })
	if len(withheld) > 0 {
		notice = " " + why + " " + nameOrCount(withheld) + ", which your role cannot undo."
	}
	return slices.DeleteFunc(changes, stays), notice
}

func (v *visit) paused(notice string, changes []sandbox.StateChange) error {
	inFlight := 0
	for _, change := range changes {
		inFlight += len(change.MayStillLand)
	}
	if inFlight > 0 {
		notice += " " + wording.Count(inFlight, "action", "actions") + " signed before the pause may still land."
	}
	return v.done(localPath(v.field("next")), notice)
}

func (v *visit) resume() error {
	changes, err := v.owner.Resume(v.ctx(), v.selection())
	if err != nil {
		return err
	}
	changes, withheld := leaveOut(changes, "A loss stop holds for", func(box sandbox.StateChange) bool { return box.LossStop != "" })
	return v.done(localPath(v.field("next")), stateNotice("Resumed", "not paused", changes)+withheld)
}

// stateNotice claims only the sandboxes whose state changed, and says why the others' did not.
func stateNotice(done, otherwise string, changes []sandbox.StateChange) string {
	byChanged := map[bool][]sandbox.StateChange{}
	for _, change := range changes {
		byChanged[change.Changed] = append(byChanged[change.Changed], change)
	}
	notice := "Nothing changed."
	if changed := byChanged[true]; len(changed) > 0 {
		notice = done + " " + nameOrCount(changed) + "."
	}
	switch same := byChanged[false]; len(same) {
	case 0:
		return notice
	case 1:
		return notice + " " + nameOrCount(same) + " was " + otherwise + "."
	default:
		return notice + " " + nameOrCount(same) + " were " + otherwise + "."
	}
}

func nameOrCount(changes []sandbox.StateChange) string {
	if len(changes) == 1 {
		return changes[0].Name
	}
	return wording.Count(len(changes), "sandbox", "sandboxes")
}
