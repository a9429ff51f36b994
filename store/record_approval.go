package store

import (
	"fmt"
	"time"

	"paddock/sandbox"
)

// approvalSQL is what the owner was asked to approve of a record a. Most records have none, and cost one index probe.
const approvalSQL = `(
	SELECT json_build_object('reason', p.reason, 'rulesRevision', p.rules_revision, 'worstCase', p.worst_case, 'expected', p.expected,
		'heldAt', p.held_at, 'deadline', p.deadline, 'signature', p.signature, 'approvedAt', p.approved_at)
	FROM approvals p WHERE p.action_id = a.id)`

// explainHold gives a held record a warning, which every client shows, whether or not it knows the status.
func explainHold(r *sandbox.Record) {
	if r.Approval == nil {
		return
	}
	inUTC(&r.Approval.HeldAt, &r.Approval.Deadline, r.Approval.ApprovedAt)
	if r.Status == sandbox.StatusHeld {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Waiting for the owner's approval until %s. %s Nothing is signed yet. Do not send it again.",
			r.Approval.Deadline.Format(time.RFC3339), r.Approval.Reason))
	}
}
