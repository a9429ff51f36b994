package dashboard

import (
	"encoding/json"
	"net/url"

	"paddock/client"
	"paddock/sandbox"
)

func (v *visit) showApprovals() error {
	found, err := v.owner.HistoryPage(v.ctx(), sandbox.HistoryQuery{Cursor: v.field("cursor"), Limit: pageSize, Status: sandbox.StatusHeld})
	if err != nil {
		return err
	}
	return v.render("approvals", historyPage{Items: found.Items, Pager: v.pagerAt("/approvals", found.NextCursor)})
}

func (v *visit) actionPath() string {
	return v.Base() + "/actions/" + url.PathEscape(v.r.PathValue("action"))
}

// reviewApproval is not live: what the owner reads must not change while they sign it.
func (v *visit) reviewApproval() error {
	record, err := v.box.Action(v.ctx(), v.r.PathValue("action"), client.NoWait, false)
	if err != nil {
		return err
	}
	if record.Status != sandbox.StatusHeld {
		return v.done(v.actionPath(), "That action is no longer held.")
	}
	draft, err := v.owner.DraftApproval(v.ctx(), record.ID)
	if err != nil {
		return err
	}
	// These are the bytes whose hash the message holds.
	if draft.Action.Request, err = json.Marshal(draft.Action.Request); err != nil {
		return err
	}
	return v.render("approval", draft)
}

func (v *visit) approve() error {
	signature, err := v.walletSignature()
	if err != nil {
		return err
	}
	return v.approved(v.owner.SubmitApproval(v.ctx(), v.r.PathValue("action"), signature))
}

func (v *visit) approveAsDemo() error {
	if !v.IsDemo() {
		return errNoDemo
	}
	demo, err := v.ownerClient(v.token, v.demoKey)
	if err != nil {
		return err
	}
	draft, err := demo.DraftApproval(v.ctx(), v.r.PathValue("action"))
	if err != nil {
		return err
	}
	return v.approved(demo.Approve(v.ctx(), draft))
}

func (v *visit) approved(_ *sandbox.Record, err error) error {
	if err != nil {
		return err
	}
	return v.done(v.actionPath(), "Approved. The action goes through the guard again.")
}

func (v *visit) deny() error {
	if _, err := v.owner.Deny(v.ctx(), v.r.PathValue("action"), v.field("reason")); err != nil {
		return v.again(err, (*visit).reviewApproval)
	}
	return v.done("/approvals", "Denied. Nothing was signed.")
}
