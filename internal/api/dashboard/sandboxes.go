package dashboard

import (
	"strings"

	"paddock/internal/wording"
	"paddock/sandbox"
)

type sandboxesPage struct {
	Items    []sandbox.Summary
	Pager    pager
	Filtered bool
	// Totals reads every balance, so only the first page of the whole list has it.
	Totals *sandbox.FleetHoldings
	// AnyActive and AnyPaused are about all the owner's sandboxes, whatever the filter.
	AnyActive, AnyPaused bool
}

func (v *visit) showSandboxes() error {
	query := sandbox.ListQuery{
		Cursor: v.field("cursor"), Limit: pageSize, Search: v.field("search"), Labels: commaList(v.field("label")), Status: sandbox.State(v.field("status")),
	}
	page := sandboxesPage{Filtered: query.Search != "" || query.Labels != nil || query.Status != ""}
	if found, err := v.owner.Sandboxes(v.ctx(), query); err != nil {
		v.Problem = v.explain(err)
	} else {
		page.Items, page.Pager = found.Items, v.pagerAt("/", found.NextCursor)
	}
	page.AnyActive, page.AnyPaused = v.mayHave(sandbox.StateActive), v.mayHave(sandbox.StatePaused)
	if !page.Filtered && query.Cursor == "" {
		// The list, and above all its pause buttons, must work without the totals.
		page.Totals, _ = v.owner.Holdings(v.ctx())
	}
	return v.render("sandboxes", page)
}

func (v *visit) mayHave(state sandbox.State) bool {
	found, err := v.owner.Sandboxes(v.ctx(), sandbox.ListQuery{Limit: 1, Status: state})
	return err != nil || len(found.Items) > 0
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (v *visit) createSandbox() error {
	created, err := v.owner.CreateSandbox(v.ctx(), sandbox.Spec{Name: v.field("name"), Labels: commaList(v.field("labels"))})
	if err != nil {
		return v.again(err, (*visit).showSandboxes)
	}
	return v.done("/sandboxes/"+created.ID, "Created "+created.Name+".")
}

func (v *visit) selection() sandbox.Selection {
	return sandbox.Selection{All: v.Form.Has("all"), Sandboxes: v.Form["sandbox"]}
}

func (v *visit) pause() error {
	changes, err := v.owner.Pause(v.ctx(), v.selection())
	if err != nil {
		return err
	}
	notice := stateNotice("Paused", "already paused", changes) + " Nothing more is signed for agents."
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
	return v.done(localPath(v.field("next")), stateNotice("Resumed", "not paused", changes))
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
