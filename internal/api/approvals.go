package api

import (
	"context"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/internal/base/approvals"
	"paddock/internal/base/ownersig"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const maxDenialLength = 500

func (s *Server) approvalRoutes() {
	const path = "/v1/owner/approvals/{id}"
	handle(s, forOwner("GET "+path, "get-approval", "Read a held action, with the text that approves it").by(sandbox.RoleViewer).keepingToLabels(), s.getApproval)
	handle(s, forOwner("POST "+path+"/approve", "approve", "Approve a held action, with the owner's signature").by(sandbox.RoleOwner), s.approve)
	handle(s, forOwner("POST "+path+"/deny", "deny", "Reject a held action").by(sandbox.RoleGuardian).keepingToLabels(), s.deny)
}

type heldInput struct {
	ID string `path:"id" doc:"The action's id. History with status=held lists those that wait."`
}

type approveInput struct {
	ID   string `path:"id"`
	Body approvalSignature
}

type approvalSignature struct {
	Signature string `json:"signature" doc:"The owner's signature of the approval's message, plain or in Solana's off-chain envelope."`
}

type denyInput struct {
	ID   string `path:"id"`
	Body *denial
}

type denial struct {
	Reason string `json:"reason,omitempty" doc:"What the agent is told, in up to 500 characters."`
}

// ownedAction finds an action by its id alone, among the sandboxes that the caller reaches.
func (s *Server) ownedAction(ctx context.Context, req *request, id string) (record sandbox.Record, box store.Sandbox, err error) {
	missing := notFound("None of your sandboxes has an action %.40q.", id).WithHint("List the held ones with a4 owner approvals.")
	found, err := s.records.Do(ctx, parseRef(id).ID)
	if err != nil {
		return record, box, err
	}
	if found == nil {
		return record, box, missing
	}
	boxes, err := s.store.SelectSandboxes(ctx, req.Owner, req.scope(), []store.Ref{parseRef(found.SandboxID)})
	if err != nil {
		return record, box, err
	}
	if len(boxes) == 0 {
		return record, box, missing
	}
	record = *found
	record.SandboxName = boxes[0].Name
	return record, boxes[0], nil
}

func notHeld(record sandbox.Record) error {
	return withStatus(http.StatusConflict, invalid("%s", strings.TrimSpace("The action is "+string(record.Status)+", not held. "+record.Error)).
		WithHint("List the held ones with a4 owner approvals."))
}

func (s *Server) draftApproval(record sandbox.Record, box store.Sandbox) (draft *sandbox.ApprovalDraft, err error) {
	if record.Approval == nil {
		return nil, notHeld(record)
	}
	draft = &sandbox.ApprovalDraft{Action: record}
	if draft.Subject, err = s.subjectOf(box); err == nil {
		draft.Message, err = sandbox.ApprovalMessage(draft.Subject, record.ID, record.Request, *record.Approval)
	}
	return draft, err
}

func (s *Server) getApproval(ctx context.Context, req *request, in *heldInput) (*sandbox.ApprovalDraft, error) {
	record, box, err := s.ownedAction(ctx, req, in.ID)
	if err != nil {
		return nil, err
	}
	return s.draftApproval(record, box)
}

// approve can be repeated: an action that is approved already is answered as it stands.
func (s *Server) approve(ctx context.Context, req *request, in *approveInput) (*sandbox.Record, error) {
	record, box, err := s.ownedAction(ctx, req, in.ID)
	if err != nil {
		return nil, err
	}
	signature, err := s.checkApproval(record, box, in.Body.Signature)
	if err != nil {
		return nil, err
	}
	if record.Status == sandbox.StatusHeld && box.Paused {
		return nil, sandbox.Refuse(sandbox.CodePaused, "The sandbox is paused, so the action would be refused. It is still held.").
			WithHint("Resume the sandbox, then approve.")
	}
	id := uuid.MustParse(record.ID)
	if _, err := approvals.In(s.store).Approve(ctx, id, signature); err != nil {
		return nil, err
	}
	s.feed.Publish(ctx, jobs.Update{SandboxID: box.ID, ActionID: id, Status: sandbox.StatusQueued})
	switch record, _, err = s.ownedAction(ctx, req, in.ID); {
	case err != nil:
		return nil, err
	case record.Status == sandbox.StatusHeld:
		return nil, sandbox.Refuse(sandbox.CodeApprovalLapsed, "The action's deadline has passed.").WithHint("The agent can ask for it again.")
	case record.Approval == nil:
		return nil, notHeld(record)
	}
	return &record, nil
}

// checkApproval gives the signature in base58, if it is the owner's on this action.
func (s *Server) checkApproval(record sandbox.Record, box store.Sandbox, text string) (string, error) {
	draft, err := s.draftApproval(record, box)
	if err != nil {
		return "", err
	}
	signature, err := parseSignature(text)
	if err != nil {
		return "", err
	}
	if owner, err := solana.PublicKeyFromBase58(box.Owner); err != nil || !ownersig.Verify(owner, draft.Message, signature.String()) {
		return "", sandbox.Refuse(sandbox.CodeApprovalVoid, "The signature is not the owner's on this action's approval, so nothing changed.").
			WithHint("Read the approval, and have the wallet %s sign its message unchanged.", box.Owner)
	}
	return signature.String(), nil
}

// deny can be repeated too. It also stops an action that is approved and not yet signed.
func (s *Server) deny(ctx context.Context, req *request, in *denyInput) (*sandbox.Record, error) {
	var reason string
	if in.Body != nil {
		reason = strings.Join(strings.Fields(in.Body.Reason), " ")
	}
	if utf8.RuneCountInString(reason) > maxDenialLength || strings.ContainsFunc(reason, unicode.IsControl) {
		return nil, invalid("reason: it has at most %d characters, none of them a control character.", maxDenialLength).WithHint("Shorten it, or leave it out.")
	}
	record, box, err := s.ownedAction(ctx, req, in.ID)
	if err != nil {
		return nil, err
	}
	refusal := sandbox.Refuse(sandbox.CodeApprovalDenied, "The action was denied, so nothing was signed.").
		WithHint("Do not ask for the same again, whole or in parts, unless the owner tells you to.")
	detail := record.ID
	if reason != "" {
		refusal.Message, detail = refusal.Message+" The reason given: "+reason, detail+": "+reason
	}
	id := uuid.MustParse(record.ID)
	denied, err := approvals.In(s.store).Deny(ctx, req.Owner, id, refusal, detail)
	if err != nil {
		return nil, err
	}
	if denied {
		s.deps.Metrics.Action(string(sandbox.StatusRejected))
		s.deps.Metrics.Refusal(string(refusal.Code))
		s.feed.Publish(ctx, jobs.Update{SandboxID: box.ID, ActionID: id, Status: sandbox.StatusRejected, Done: true})
	}
	if record, _, err = s.ownedAction(ctx, req, in.ID); err == nil && record.Code != refusal.Code {
		err = notHeld(record)
	}
	return &record, err
}
