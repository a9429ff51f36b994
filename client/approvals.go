package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"paddock/sandbox"
)

func approvalPath(actionID string) string { return "/v1/owner/approvals" + segment(actionID) }

// DraftApproval reads a held action, with the text that approves it. It checks that the text is the one that the
// action's request, worst case and deadline give. [Owner.History] with [sandbox.StatusHeld] lists such actions.
func (o *Owner) DraftApproval(ctx context.Context, actionID string) (*sandbox.ApprovalDraft, error) {
	draft, err := call[sandbox.ApprovalDraft](ctx, o.t, get(approvalPath(actionID), nil))
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(draft.Action.ID, strings.TrimSpace(actionID)) {
		return nil, fmt.Errorf("not signing: the draft is for another action, %.50q", draft.Action.ID)
	}
	if err := checkApproval(draft); err != nil {
		return nil, err
	}
	return draft, nil
}

func checkApproval(draft *sandbox.ApprovalDraft) error {
	action := &draft.Action
	if action.Approval == nil || action.SandboxID != draft.Subject.SandboxID {
		return errors.New("not signing: the draft is not that of a held action in its sandbox")
	}
	message, err := sandbox.ApprovalMessage(draft.Subject, action.ID, action.Request, *action.Approval)
	if err != nil {
		return fmt.Errorf("not signing: %w", err)
	}
	if message != draft.Message {
		return errors.New("not signing: the server's message is not the one that this action gives")
	}
	return nil
}

// Approve signs a draft that the owner has looked at, and gives the action as it then stands. The action goes through
// the whole guard again, and is refused if it may now cost more than the draft's worst case.
func (o *Owner) Approve(ctx context.Context, draft *sandbox.ApprovalDraft) (*sandbox.Record, error) {
	if o.signer == nil {
		return nil, errors.New("approve an action: this client was made without the owner's key")
	}
	if draft.Subject.Owner != o.signer.PublicKey().String() {
		return nil, fmt.Errorf("not signing: the draft is for another owner, %.50q", draft.Subject.Owner)
	}
	if err := checkApproval(draft); err != nil {
		return nil, err
	}
	signature, err := o.signer.Sign([]byte(draft.Message))
	if err != nil {
		return nil, fmt.Errorf("approve an action: %w", err)
	}
	return o.SubmitApproval(ctx, draft.Action.ID, signature.String())
}

// SubmitApproval is [Owner.Approve] with a signature of the draft's message that was made elsewhere.
func (o *Owner) SubmitApproval(ctx context.Context, actionID, signature string) (*sandbox.Record, error) {
	return call[sandbox.Record](ctx, o.t, request{method: http.MethodPost, path: approvalPath(actionID) + "/approve", body: map[string]string{"signature": signature}})
}

// Deny rejects a held action. The agent is told the reason, which may be empty.
func (o *Owner) Deny(ctx context.Context, actionID, reason string) (*sandbox.Record, error) {
	return call[sandbox.Record](ctx, o.t, request{method: http.MethodPost, path: approvalPath(actionID) + "/deny", body: map[string]string{"reason": reason}})
}
