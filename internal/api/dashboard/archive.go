package dashboard

import "paddock/sandbox"

type archivePage struct {
	Sandboxes []sandbox.Summary
	Agents    []sandbox.Agent
	// OfAgents is set on the list of agents. Each list has a page, and a pager, of its own.
	OfAgents bool
	Pager    pager
}

func (v *visit) showArchive() error {
	found, err := v.owner.Sandboxes(v.ctx(), sandbox.ListQuery{Cursor: v.field("cursor"), Limit: pageSize, Archived: true})
	if err != nil {
		return err
	}
	return v.render("archive", archivePage{Sandboxes: found.Items, Pager: v.pagerAt(v.r.URL.Path, found.NextCursor)})
}

func (v *visit) showArchivedAgents() error {
	found, err := v.owner.ArchivedAgents(v.ctx(), v.field("cursor"), pageSize)
	if err != nil {
		return err
	}
	return v.render("archive", archivePage{Agents: found.Items, OfAgents: true, Pager: v.pagerAt(v.r.URL.Path, found.NextCursor)})
}

func (v *visit) archive() error {
	if _, err := v.box.Archive(v.ctx(), v.Form.Has("abandon")); err != nil {
		return err
	}
	return v.done(v.Base(), "Archived "+v.Sandbox.Name+".")
}

func (v *visit) unarchive() error {
	if _, err := v.box.Unarchive(v.ctx()); err != nil {
		return err
	}
	return v.done(v.Base(), v.Sandbox.Name+" is back, paused and with no grants.")
}

func (v *visit) archiveAgent() error {
	agent, err := v.owner.ArchiveAgent(v.ctx(), v.r.PathValue("agent"))
	if err != nil {
		return err
	}
	return v.done("/agents", "Archived "+agent.Name+". Its key and its grants have ended.")
}

func (v *visit) unarchiveAgent() error {
	agent, err := v.owner.UnarchiveAgent(v.ctx(), v.r.PathValue("agent"))
	if err != nil {
		return err
	}
	return v.done("/agents", agent.Name+" is back, with no grants. Replace its key to give it one.")
}
