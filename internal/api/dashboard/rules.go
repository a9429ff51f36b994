package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"paddock/guard"
	"paddock/sandbox"
)

var errRulesChanged = &problem{
	Status: http.StatusConflict, Message: "The rules have changed since you reviewed these.", Hint: "Go back to editing, and review them again.",
}

type rulesPage struct {
	// Signed and Rules are nil until the first revision.
	Signed    *sandbox.SignedRules
	Rules     *sandbox.Rules
	Revisions []sandbox.SignedRules
	Pager     pager
}

func (v *visit) showRules() error {
	signed, rules, err := v.revision(v.r.PathValue("revision"))
	if err != nil {
		return err
	}
	revisions, err := v.box.Revisions(v.ctx(), v.field("cursor"), pageSize/5)
	if err != nil {
		return err
	}
	return v.render("rules", rulesPage{Signed: signed, Rules: rules, Revisions: revisions.Items, Pager: v.pagerAt(v.r.URL.Path, revisions.NextCursor)})
}

// revision reads the revision of that number or, given none, the one in force, which may be nil.
func (v *visit) revision(text string) (signed *sandbox.SignedRules, rules *sandbox.Rules, err error) {
	number := v.Sandbox.RulesRevision
	if text != "" {
		if number, err = strconv.Atoi(text); err != nil {
			return nil, nil, invalid("%.40q is not the number of a revision.", text)
		}
	} else if number == 0 {
		return nil, nil, nil
	}
	if signed, err = v.box.Revision(v.ctx(), number); err != nil {
		return nil, nil, err
	}
	rules, err = parseDocument(signed.Document)
	return signed, rules, err
}

func parseDocument(document string) (*sandbox.Rules, error) {
	rules, err := sandbox.ParseRules([]byte(document))
	if err != nil {
		return nil, invalid("The rules cannot be read: %v.", err)
	}
	return rules, nil
}

func (v *visit) editRules() error {
	_, rules, err := v.revision(v.field("from"))
	if err != nil {
		return err
	}
	if rules == nil {
		rules = &sandbox.Rules{Version: sandbox.RulesVersion}
	}
	return v.showBuilder(rules)
}

// editDraft goes back from the review to the builder.
func (v *visit) editDraft() error {
	rules, err := parseDocument(v.Form.Get("document"))
	if err != nil {
		return err
	}
	return v.showBuilder(rules)
}

func (v *visit) showBuilder(base *sandbox.Rules) error {
	catalogue, err := v.owner.Programs(v.ctx())
	if err != nil {
		return err
	}
	return v.render("rules_edit", newRulesForm(base, catalogue))
}

// EditedSince is the revision that was in force when the owner began the draft.
func (v *visit) EditedSince() int {
	if since, err := strconv.Atoi(v.field("since")); err == nil && v.isWrite() {
		return since
	}
	if v.Sandbox == nil {
		return 0
	}
	return v.Sandbox.RulesRevision
}

type reviewPage struct {
	*sandbox.RulesDraft
	Rules *sandbox.Rules
}

// Since is the revision that the review compares with.
func (p reviewPage) Since() int { return p.Revision - 1 }

func (v *visit) reviewRules() error {
	base, err := parseDocument(v.Form.Get("base"))
	if err != nil {
		return err
	}
	catalogue, err := v.owner.Programs(v.ctx())
	if err != nil {
		return err
	}
	form := newRulesForm(base, catalogue)
	form.fill(v.Form)
	review, err := v.draft(form)
	if err != nil {
		v.Problem = new(*v.explain(err))
		if refusedWith(err, sandbox.CodeRequestInvalid) {
			v.Problem.Hint = "" // The API's is about rules files.
		}
		return v.render("rules_edit", form)
	}
	return v.render("rules_review", review)
}

func (v *visit) draft(form *rulesForm) (review reviewPage, err error) {
	rules, err := form.rules()
	if err != nil {
		return review, err
	}
	file, err := json.Marshal(rules)
	if err != nil {
		return review, err
	}
	if review.RulesDraft, err = v.box.DraftRules(v.ctx(), file); err != nil {
		return review, err
	}
	if review.Since() != v.EditedSince() {
		if review.RulesDraft, err = v.redraftOnNewest(review); err != nil {
			return review, err
		}
	}
	review.Rules, err = parseDocument(review.Document)
	return review, err
}

// redraftOnNewest carries the owner's edits over to a revision that was signed while the builder was open.
// The builder holds every setting, so as it stands it would undo that revision.
func (v *visit) redraftOnNewest(stale reviewPage) (*sandbox.RulesDraft, error) {
	start, startErr := v.documentOf(v.EditedSince())
	newest, newestErr := v.documentOf(stale.Since())
	if err := cmp.Or(startErr, newestErr); err != nil {
		return nil, err
	}
	file, err := mergeRules(start, stale.Document, newest)
	if err != nil {
		return nil, err
	}
	draft, err := v.box.DraftRules(v.ctx(), file)
	if err != nil {
		return nil, err
	}
	if draft.Revision != stale.Revision {
		return nil, errRulesChanged
	}
	draft.Warnings = slices.Insert(draft.Warnings, 0, fmt.Sprintf(
		"Revision %d was signed while you were editing. Its changes are kept, except where you changed the same setting.", stale.Since()))
	return draft, nil
}

// documentOf gives rules that hold only the defaults for revision 0.
func (v *visit) documentOf(revision int) (string, error) {
	if revision == 0 {
		return guard.Spell(&sandbox.Rules{Version: sandbox.RulesVersion}, nil)
	}
	signed, err := v.box.Revision(v.ctx(), revision)
	if err != nil {
		return "", err
	}
	return signed.Document, nil
}

// reviewedMessage undoes what a browser does to the line ends of a form.
func (v *visit) reviewedMessage() string {
	return strings.ReplaceAll(v.Form.Get("message"), "\r\n", "\n")
}

func (v *visit) submitRules() error {
	signature, err := v.walletSignature()
	if err != nil {
		return err
	}
	revision, _ := strconv.Atoi(v.field("revision")) // The API refuses revision 0.
	return v.rulesSigned(v.box.SubmitRules(v.ctx(), sandbox.SignedRules{
		Revision: revision, Document: v.Form.Get("document"), Message: v.reviewedMessage(), Signature: signature,
	}))
}

func (v *visit) signRulesAsDemo() error {
	if !v.IsDemo() {
		return errNoDemo
	}
	document := []byte(v.Form.Get("document"))
	draft, err := v.box.DraftRules(v.ctx(), document)
	if err != nil {
		return err
	}
	if draft.Message != v.reviewedMessage() {
		return errRulesChanged
	}
	demo, err := v.ownerClient(v.token, v.demoKey)
	if err != nil {
		return err
	}
	return v.rulesSigned(demo.Sandbox(v.Sandbox.ID).SignRules(v.ctx(), document, draft))
}

func (v *visit) rulesSigned(signed *sandbox.SignedRules, err error) error {
	if err != nil {
		return err
	}
	return v.done(v.Base()+"/rules", "Revision "+strconv.Itoa(signed.Revision)+" is signed and in force.")
}
