package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

const (
	provisionPatience = 3 * time.Second
	provisionPoll     = 10 * time.Millisecond
)

func (s *Server) fleetRoutes() {
	handle(s, forOwner("GET /v1/owner/sandboxes", "owner-list-sandboxes", "List the owner's sandboxes").by(sandbox.RoleViewer).keepingToLabels(), s.listSandboxes)
	handle(s, forOwner("POST /v1/owner/sandboxes", "create-sandbox", "Create a sandbox").by(sandbox.RoleManager).keepingToLabels().creating(), s.createSandbox)
	handle(s, forOwner("PUT /v1/owner/sandboxes", "ensure-sandboxes", "Create the sandboxes that are missing, and set the labels of all").by(sandbox.RoleManager).keepingToLabels(), s.ensureSandboxes)
	handle(s, forOwner("PUT "+ownerSandboxPath+"/labels", "set-labels", "Replace a sandbox's labels").by(sandbox.RoleOwner), s.setLabels)
	handle(s, forOwner("POST /v1/owner/pause", "pause", "Pause sandboxes, fully or for all but exits").by(sandbox.RoleGuardian).keepingToLabels(), s.pause)
	handle(s, forOwner("POST /v1/owner/resume", "resume", "Resume sandboxes").by(sandbox.RoleManager).keepingToLabels(), s.resume)
	handle(s, forOwner("POST /v1/owner/liquidate", "liquidate", "Sell every token that has a venue").by(sandbox.RoleGuardian).keepingToLabels().waiting(), s.liquidate)
	handle(s, forOwner("POST "+ownerSandboxPath+"/sweep", "sweep", "Return tokens, rent and all SOL to the owner").by(sandbox.RoleManager).waiting(), s.sweep)
	handle(s, forOwner("GET /v1/owner/actions", "get-fleet-history", "Read the history of all the owner's sandboxes").by(sandbox.RoleViewer).keepingToLabels(), s.fleetHistory)
	handle(s, forOwner("GET /v1/owner/mints", "owner-describe-mints", "Read tokens' decimals, symbols and scale").by(sandbox.RoleViewer).keepingToLabels(), s.describeMints)
	handle(s, forOwner("GET /v1/owner/holdings", "get-fleet-holdings", "Sum the holdings of the owner's sandboxes").by(sandbox.RoleViewer).keepingToLabels(), s.fleetHoldings)
	handle(s, forOwner("GET /v1/owner/log", "get-log", "Read the log of owner operations").by(sandbox.RoleViewer).keepingToLabels(), s.ownerLog)
	stream := forOwner("GET /v1/owner/stream", "stream-fleet", "Follow the actions and state of the owner's sandboxes").by(sandbox.RoleViewer).keepingToLabels()
	stream.events = updateEvents
	register(s, stream, s.fleetStream)
}

// parseSpec adds the labels of the caller's token, so that the token reaches what it creates.
func parseSpec(ctx context.Context, field string, spec sandbox.Spec) (sandbox.Spec, error) {
	name, nameErr := parseName(field, spec.Name)
	labels, labelErr := labelFilter(ctx, spec.Labels)
	if labelErr == nil {
		labels, labelErr = parseLabels(labels)
	}
	return sandbox.Spec{Name: name, Labels: labels}, cmp.Or(nameErr, labelErr)
}

func (s *Server) createSandbox(ctx context.Context, req *request, in *withBody[sandbox.Spec]) (summary sandbox.Summary, err error) {
	spec, err := parseSpec(ctx, "name", in.Body)
	if err = cmp.Or(s.mayCreate(req, "sandboxes"), err); err != nil {
		return summary, err
	}
	box, err := s.store.CreateSandbox(ctx, req.Owner, spec)
	if errors.Is(err, store.ErrExists) {
		taken, _ := s.store.SelectSandboxes(ctx, req.Owner, req.scope(), []store.Ref{{Name: spec.Name}})
		if err := refuseArchived(taken); err != nil {
			return summary, err
		}
		return summary, withStatus(http.StatusConflict, invalid("You have a sandbox named %q already.", spec.Name).WithHint("Use it, or choose another name."))
	}
	if err != nil {
		return summary, err
	}
	s.announce(ctx, box.ID)
	return ownerSummary(s.awaitWallets(ctx, []store.Sandbox{box})[0]), nil
}

func (s *Server) ensureSandboxes(ctx context.Context, req *request, in *withBody[sandbox.Batch]) (page sandbox.Page[sandbox.Summary], err error) {
	if err := s.mayCreate(req, "sandboxes"); err != nil {
		return page, err
	}
	specs := in.Body.Sandboxes
	if len(specs) == 0 || len(specs) > sandbox.MaxListLimit {
		return page, invalid("sandboxes: there are %d.", len(specs)).WithHint("Send 1 to %d at a time.", sandbox.MaxListLimit)
	}
	seen := map[string]bool{}
	for i := range specs {
		if specs[i], err = parseSpec(ctx, fmt.Sprintf("sandboxes[%d].name", i), specs[i]); err != nil {
			return page, err
		}
		if seen[specs[i].Name] {
			return page, invalid("sandboxes[%d].name: %q is listed twice.", i, specs[i].Name).WithHint("Names match whatever their letter case.")
		}
		seen[specs[i].Name] = true
	}
	if req.Token != nil {
		existing, err := s.store.SelectSandboxes(ctx, req.Owner, nil, mapped(specs, func(spec sandbox.Spec) store.Ref { return store.Ref{Name: spec.Name} }))
		if err = cmp.Or(err, checkRelabelling(req, specs, existing)); err != nil {
			return page, err
		}
	}
	boxes, err := s.store.EnsureSandboxes(ctx, req.Owner, specs)
	// Someone else may have created one meanwhile. For a token, the store has then left its labels alone.
	if err = cmp.Or(err, checkRelabelling(req, specs, boxes)); err != nil {
		return page, err
	}
	s.announce(ctx, mapped(boxes, idOf)...)
	return wholeList(mapped(s.awaitWallets(ctx, boxes), ownerSummary)), nil
}

// checkRelabelling refuses a token that asks for other labels than a sandbox has: labels decide who reaches a sandbox.
func checkRelabelling(req *request, specs []sandbox.Spec, existing []store.Sandbox) error {
	wanted := make(map[string][]string, len(specs))
	for _, spec := range specs {
		wanted[spec.Name] = spec.Labels
	}
	for _, box := range existing {
		if !slices.Equal(box.Labels, wanted[box.Name]) {
			return req.need(sandbox.RoleOwner, fmt.Sprintf("Changing the labels of %q", box.Name))
		}
	}
	return nil
}

// awaitWallets gives a worker a moment to derive the addresses. The sandboxes exist whatever happens, so it never fails.
func (s *Server) awaitWallets(ctx context.Context, boxes []store.Sandbox) []store.Sandbox {
	ctx, cancel := context.WithTimeout(ctx, provisionPatience)
	defer cancel()
	for pause := provisionPoll; slices.ContainsFunc(boxes, func(box store.Sandbox) bool { return box.Wallet == "" }); pause += pause / 2 {
		select {
		case <-ctx.Done():
			return boxes
		case <-time.After(pause):
		}
		if current, err := s.store.SandboxesByID(ctx, mapped(boxes, idOf)); err == nil {
			boxes = mapped(boxes, func(box store.Sandbox) store.Sandbox { return current[box.ID] })
		}
	}
	return boxes
}

func (s *Server) setLabels(ctx context.Context, req *request, in *withBody[sandbox.LabelSet]) (summary sandbox.Summary, err error) {
	labels, err := parseLabels(in.Body.Labels)
	if err != nil {
		return summary, err
	}
	boxes, err := s.store.EnsureSandboxes(ctx, req.Owner, []sandbox.Spec{{Name: req.Sandbox.Name, Labels: labels}})
	if err != nil {
		return summary, err
	}
	s.announce(ctx, req.Sandbox.ID)
	return ownerSummary(boxes[0]), nil
}

// selected refuses a selection that matches nothing it names: a mistyped pause must not look like a pause.
// It keeps to the labels of the caller's token.
func (s *Server) selected(ctx context.Context, owner string, selection sandbox.Selection) ([]store.Sandbox, error) {
	ways := slices.DeleteFunc([]bool{selection.All, len(selection.Labels) > 0, len(selection.Sandboxes) > 0}, func(used bool) bool { return !used })
	if len(ways) != 1 {
		return nil, sandbox.Refuse(sandbox.CodeSelectionRequired, "The request does not say, in one way, which sandboxes it means.").
			WithHint(`Give exactly one of "all", "labels" and "sandboxes".`)
	}
	labels, err := labelFilter(ctx, selection.Labels)
	if err != nil {
		return nil, err
	}
	refs := mapped(selection.Sandboxes, parseRef)
	boxes, err := s.store.SelectSandboxes(ctx, owner, labels, refs)
	if err != nil {
		return nil, err
	}
	if len(boxes) == 0 && len(selection.Labels) > 0 {
		return nil, notFound("No sandbox has the labels %q.", labels).WithHint("List your sandboxes to see their labels.")
	}
	found := make(map[store.Ref]bool, 2*len(boxes))
	for _, box := range boxes {
		found[store.Ref{ID: box.ID}], found[store.Ref{Name: box.Name}] = true, true
	}
	if missing := slices.IndexFunc(refs, func(ref store.Ref) bool { return !found[ref] }); missing >= 0 {
		return nil, noSuchSandbox(selection.Sandboxes[missing])
	}
	return boxes, nil
}

func (s *Server) findSandbox(ctx context.Context, owner, idOrName string) (uuid.UUID, error) {
	if idOrName == "" {
		return uuid.Nil, nil
	}
	boxes, err := s.selected(ctx, owner, sandbox.Selection{Sandboxes: []string{idOrName}})
	if err != nil {
		return uuid.Nil, err
	}
	return boxes[0].ID, nil
}

type logInput struct {
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"500"`
	Sandbox string `query:"sandbox" doc:"A sandbox's id or name."`
}

func (s *Server) ownerLog(ctx context.Context, req *request, in *logInput) (page sandbox.Page[sandbox.OwnerEvent], err error) {
	before, err := numericCursor(in.Cursor)
	if err != nil {
		return page, err
	}
	sandboxID, err := s.findSandbox(ctx, req.Owner, in.Sandbox)
	if err != nil {
		return page, err
	}
	events, err := s.store.OwnerLog(ctx, store.HistoryScope{Owner: req.Owner, SandboxID: sandboxID}, before, in.Limit+1)
	return pageOf(events, in.Limit, func(event sandbox.OwnerEvent) []string { return []string{event.ID} }), err
}

// numericCursor reads the cursor of a list that counts down.
func numericCursor(text string) (int64, error) {
	key, err := decodeCursor(text, 1)
	if err != nil || key[0] == "" {
		return math.MaxInt64, err
	}
	before, err := strconv.ParseInt(key[0], 10, 64)
	if err != nil || before < 1 {
		return 0, badCursor()
	}
	return before, nil
}
