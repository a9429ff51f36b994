package dashboard

import (
	"encoding/json"

	"paddock/internal/wording"
	"paddock/sandbox"
)

type rulesSetPage struct {
	// Draft is nil if the selection was refused.
	Draft *sandbox.RulesSetDraft
	Rules *sandbox.Rules
	// Members is the draft's sandboxes in JSON, which the form sends back.
	Members string
}

func (v *visit) draftRulesSet() (*sandbox.RulesSetDraft, error) {
	request := sandbox.RulesSetRequest{Rules: v.Form.Get("document"), ShowLimits: v.Form.Has("limits")}
	switch v.field("scope") {
	case "all":
		request.All = true
	case "labels":
		if request.Labels = commaList(v.field("labels")); request.Labels == nil {
			return nil, invalid("Give the labels that the sandboxes have.")
		}
	default:
		request.Sandboxes = []string{v.Sandbox.ID}
	}
	return v.owner.DraftRulesSet(v.ctx(), request)
}

// reviewRulesSet shows the one text that puts a document in force on this sandbox, or on many.
func (v *visit) reviewRulesSet() (err error) {
	var page rulesSetPage
	if page.Rules, err = parseDocument(v.Form.Get("document")); err != nil {
		return err
	}
	if page.Draft, err = v.draftRulesSet(); err != nil {
		v.Problem = v.explain(err)
		return v.render("rules_set", page)
	}
	members := make([]sandbox.RulesSetMember, len(page.Draft.Sandboxes))
	for i, member := range page.Draft.Sandboxes {
		members[i] = sandbox.RulesSetMember{ID: member.ID, Revision: member.Revision}
	}
	encoded, err := json.Marshal(members)
	if err != nil {
		return err
	}
	page.Members = string(encoded)
	return v.render("rules_set", page)
}

func (v *visit) submitRulesSet() error {
	signature, err := v.walletSignature()
	if err != nil {
		return err
	}
	set := sandbox.SignedRulesSet{Document: v.Form.Get("document"), Message: v.reviewedMessage(), Signature: signature}
	if json.Unmarshal([]byte(v.Form.Get("members")), &set.Sandboxes) != nil {
		return invalid("The form did not arrive in full. Review the rules again.")
	}
	return v.putSetInForce(set)
}

// signRulesSetAsDemo drafts again, so that the demo key signs no text that a form made up.
func (v *visit) signRulesSetAsDemo() error {
	if !v.IsDemo() {
		return errNoDemo
	}
	draft, err := v.draftRulesSet()
	if err != nil {
		return err
	}
	if draft.Message == "" || draft.Message != v.reviewedMessage() {
		return errRulesChanged
	}
	signature, err := v.demoKey.Sign([]byte(draft.Message))
	if err != nil {
		return err
	}
	return v.putSetInForce(sandbox.SignedRulesSet{Document: draft.Document, Message: draft.Message, Signature: signature.String(), Sandboxes: draft.Sandboxes})
}

func (v *visit) putSetInForce(set sandbox.SignedRulesSet) error {
	members, err := v.owner.SubmitRulesSet(v.ctx(), set)
	if err != nil {
		return err
	}
	return v.done(v.Base()+"/rules", "The rules are signed, and in force on "+wording.Count(len(members), "sandbox", "sandboxes")+".")
}
