package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

type stateChanges = sandbox.Page[sandbox.StateChange]

func (s *Server) pause(ctx context.Context, req *request, in *withBody[sandbox.PauseRequest]) (page stateChanges, err error) {
	boxes, err := s.selected(ctx, req.Owner, in.Body.Selection)
	if err == nil && in.Body.ExitsOnly {
		err = refuseArchived(boxes)
	}
	if err != nil {
		return page, err
	}
	ids := mapped(boxes, idOf)
	var changed []uuid.UUID
	if in.Body.ExitsOnly {
		changed, err = s.store.SetExitsOnly(ctx, req.Owner, ids, req.role().Covers(sandbox.RoleManager))
	} else {
		changed, err = s.store.SetPaused(ctx, req.Owner, ids, true)
	}
	if err != nil {
		return page, err
	}
	if page, err = s.reportStates(ctx, ids, changed); err != nil || !in.Body.ExitsOnly {
		return page, err
	}
	return page, refuseWithheld(req, in.Body.Selection, page.Items, sandbox.RoleManager, "Going from a full pause to exits only",
		func(box sandbox.StateChange) bool { return box.Status == sandbox.StatePaused && !box.ExitsOnly })
}

func (s *Server) resume(ctx context.Context, req *request, in *withBody[sandbox.Selection]) (page stateChanges, err error) {
	boxes, err := s.selected(ctx, req.Owner, in.Body)
	if err == nil {
		err = refuseArchived(boxes)
	}
	if err == nil && req.role() == sandbox.RoleOwner {
		stopped := slices.DeleteFunc(slices.Clone(boxes), func(box store.Sandbox) bool { return box.LossStop == "" })
		err = s.losses.Forgive(ctx, mapped(stopped, idOf))
	}
	if err != nil {
		return page, err
	}
	ids := mapped(boxes, idOf)
	changed, err := s.store.SetPaused(ctx, req.Owner, ids, false)
	if err != nil {
		return page, err
	}
	if page, err = s.reportStates(ctx, ids, changed); err != nil {
		return page, err
	}
	return page, refuseWithheld(req, in.Body, page.Items, sandbox.RoleOwner, "Lifting a loss stop",
		func(box sandbox.StateChange) bool { return box.LossStop != "" })
}

// lossLimits gives none if the books cannot be read, which must not hide the rest of a status.
func (s *Server) lossLimits(ctx context.Context, sandboxID uuid.UUID) []sandbox.LimitStatus {
	limits, err := s.losses.Status(ctx, sandboxID)
	if err != nil {
		s.log.WarnContext(ctx, "read loss limits", "sandbox", sandboxID, "error", err)
	}
	return limits
}

// reportStates announces the sandboxes that changed, and gives them all as they now stand.
func (s *Server) reportStates(ctx context.Context, ids, changedIDs []uuid.UUID) (page stateChanges, err error) {
	s.announce(ctx, changedIDs...)
	boxes, err := s.store.SandboxesByID(ctx, ids)
	if err != nil {
		return page, err
	}
	sent, err := s.store.SentActions(ctx, slices.DeleteFunc(slices.Clone(ids), func(id uuid.UUID) bool { return !boxes[id].Paused }))
	changed := make(map[uuid.UUID]bool, len(changedIDs))
	for _, id := range changedIDs {
		changed[id] = true
	}
	return wholeList(mapped(ids, func(id uuid.UUID) sandbox.StateChange { return stateChangeOf(boxes[id], changed[id], sent[id]) })), err
}

func stateChangeOf(box store.Sandbox, changed bool, sent []string) sandbox.StateChange {
	return sandbox.StateChange{
		ID: box.ID.String(), Name: box.Name, Status: stateOf(box), ExitsOnly: box.ExitsOnly, LossStop: box.LossStop, Changed: changed, MayStillLand: sent,
	}
}

// refuseWithheld answers for the sandboxes that the caller's role could not change. The others have changed, since one
// such sandbox must not keep a guardian from stopping a fleet. So it refuses only if one was named, or nothing changed.
func refuseWithheld(req *request, selection sandbox.Selection, states []sandbox.StateChange, least sandbox.Role, what string, withheld func(sandbox.StateChange) bool) error {
	first := slices.IndexFunc(states, func(box sandbox.StateChange) bool { return !box.Changed && withheld(box) })
	someChanged := slices.ContainsFunc(states, func(box sandbox.StateChange) bool { return box.Changed })
	switch {
	case first < 0, someChanged && len(selection.Sandboxes) == 0:
		return nil
	case someChanged:
		return req.need(least, fmt.Sprintf("Other sandboxes have changed, but %q stays as it is. %s", states[first].Name, what))
	}
	return req.need(least, fmt.Sprintf("%q stays as it is. %s", states[first].Name, what))
}
