package dashboard

import (
	"slices"
	"strings"
	"sync"

	"paddock/sandbox"
)

type sandboxesPage struct {
	Items    []sandbox.Summary
	Pager    pager
	Filtered bool
	// Totals reads every balance, as Fleet does, so only the first page of the whole list has them.
	Totals *sandbox.FleetHoldings
	Fleet  *fleetView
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
	// Exits only can be paused further, and one in that state may be on a page that is not shown.
	page.AnyActive = page.AnyActive || page.AnyPaused && (page.Filtered || query.Cursor != "" || page.Pager.Next != "" ||
		slices.ContainsFunc(page.Items, func(box sandbox.Summary) bool { return box.ExitsOnly }))
	if !page.Filtered && query.Cursor == "" {
		// The list, and above all its pause buttons, must work without the totals.
		var totals sync.WaitGroup
		totals.Go(func() { page.Totals, _ = v.owner.Holdings(v.ctx()) })
		page.Fleet = v.fleet()
		totals.Wait()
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
