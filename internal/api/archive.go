package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/internal/api/ownerstore"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

func (s *Server) archiveRoutes() {
	const agentPath = "/v1/owner/agents/{agent}/archive"
	handle(s, forOwner("PUT "+ownerSandboxPath+"/archive", "archive", "Retire an empty sandbox").by(sandbox.RoleOwner), s.archive)
	handle(s, forOwner("DELETE "+ownerSandboxPath+"/archive", "unarchive", "Bring a sandbox back, paused").by(sandbox.RoleOwner), s.unarchive)
	handle(s, forOwner("PUT "+agentPath, "archive-agent", "Retire an agent, with its key and its grants").by(sandbox.RoleOwner), s.archiveAgent)
	handle(s, forOwner("DELETE "+agentPath, "unarchive-agent", "Bring an agent back, with no key and no grant").by(sandbox.RoleOwner), s.unarchiveAgent)
}

func isArchived(kind, name string) error {
	return withStatus(http.StatusConflict, invalid("The %s %q is archived.", kind, name).
		WithHint("It keeps its name and its history. The owner can bring it back with a4 owner archive --undo."))
}

// admitToArchived lets an archived sandbox be read, and emptied again: anyone can still send to its address.
func (s *Server) admitToArchived(ctx context.Context, r route, box store.Sandbox) error {
	switch {
	case r.id == "owner-act", r.id == "sweep":
		// What is withdrawn came in unwatched, and history would not add up without it.
		return s.ownerStore.ScanOnce(ctx, box.ID)
	case !r.writes(), r.id == "revoke", r.id == "archive", r.id == "unarchive":
		return nil
	}
	return isArchived("sandbox", box.Name)
}

// refuseArchived is for a change to many sandboxes, of which a request can name an archived one.
func refuseArchived(boxes []store.Sandbox) error {
	if at := slices.IndexFunc(boxes, func(box store.Sandbox) bool { return box.Archived }); at >= 0 {
		return isArchived("sandbox", boxes[at].Name)
	}
	return nil
}

type archiveInput struct {
	Abandon bool `query:"abandon" doc:"Archive it although it holds accounts that a sweep cannot take, such as a frozen token."`
}

func (s *Server) archive(ctx context.Context, req *request, in *archiveInput) (summary sandbox.Summary, err error) {
	if req.Sandbox.Archived {
		return ownerSummary(req.Sandbox), nil
	}
	stored, err := s.store.Snapshot(ctx, req.Sandbox.ID, nil)
	if err != nil {
		return summary, err
	}
	abandoned, err := s.checkEmpty(ctx, req.Sandbox, stored.LastLandedSlot, in.Abandon)
	if err != nil {
		return summary, err
	}
	var detail string
	if abandoned > 0 {
		detail = "abandoning " + wording.Count(abandoned, "account", "accounts")
	}
	err = s.ownerStore.ArchiveSandbox(ctx, req.Sandbox, stored.LastLandedSlot, detail)
	if errors.Is(err, ownerstore.ErrBusy) {
		return summary, withStatus(http.StatusConflict, invalid("The sandbox %q has an action under way.", req.Sandbox.Name).WithHint("Pause it, let the action end, and try again."))
	}
	if err != nil {
		return summary, err
	}
	return s.changedSummary(ctx, req.Sandbox)
}

// checkEmpty looks at the chain as a sweep does. It counts the accounts that only abandon lets pass.
func (s *Server) checkEmpty(ctx context.Context, box store.Sandbox, minSlot uint64, abandon bool) (abandoned int, err error) {
	taker, err := s.inventoryTaker(ctx, box)
	if err != nil {
		return 0, err
	}
	found, err := taker.Take(ctx, minSlot, func(solana.PublicKey) bool { return false })
	if err != nil {
		return 0, err
	}
	held, err := s.positionsLeft(ctx, box)
	if err != nil {
		return 0, err
	}
	if found.Lamports > 0 {
		held = append(held, sandbox.Leftover{Kind: "sol", Account: box.Wallet, Amount: new(sandbox.Amount(found.Lamports))})
	}
	for _, item := range found.Items {
		if abandon && item.Obstacle != "" {
			abandoned++
		} else {
			held = append(held, item.Leftover(item.Obstacle))
		}
	}
	if len(held) == 0 {
		return abandoned, nil
	}
	const mostNamed = 3
	named := strings.Join(mapped(held[:min(len(held), mostNamed)], wording.Leftover), "; ")
	if len(held) > mostNamed {
		named += fmt.Sprintf("; and %d more", len(held)-mostNamed)
	}
	return 0, withStatus(http.StatusConflict, invalid("The sandbox %q is not empty. It holds %s.", box.Name, named).
		WithHint("Empty it with a4 owner sweep. To leave behind accounts that a sweep cannot take, add --abandon."))
}

func (s *Server) unarchive(ctx context.Context, req *request, _ *none) (summary sandbox.Summary, err error) {
	if err := s.ownerStore.UnarchiveSandbox(ctx, req.Sandbox); err != nil {
		return summary, err
	}
	return s.changedSummary(ctx, req.Sandbox)
}

// changedSummary announces a change to a sandbox, and reads it again.
func (s *Server) changedSummary(ctx context.Context, box store.Sandbox) (sandbox.Summary, error) {
	s.announce(ctx, box.ID)
	now, err := s.store.SandboxesByID(ctx, []uuid.UUID{box.ID})
	return ownerSummary(now[box.ID]), err
}

type agentInput struct {
	Agent string `path:"agent" doc:"An agent's id or name."`
}

func (s *Server) archiveAgent(ctx context.Context, req *request, in *agentInput) (sandbox.Agent, error) {
	agent, id, err := s.findAgent(ctx, req.Owner, in.Agent)
	if err != nil {
		return agent, err
	}
	revoked, err := s.ownerStore.ArchiveAgent(ctx, req.Owner, id)
	s.announce(ctx, revoked...)
	agent.Archived = true
	return agent, err
}

func (s *Server) unarchiveAgent(ctx context.Context, req *request, in *agentInput) (sandbox.Agent, error) {
	agent, id, err := s.findAgent(ctx, req.Owner, in.Agent)
	if err != nil {
		return agent, err
	}
	agent.Archived = false
	return agent, s.ownerStore.UnarchiveAgent(ctx, req.Owner, id)
}
