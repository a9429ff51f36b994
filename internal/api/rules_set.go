package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"paddock/guard"
	"paddock/internal/base/rulestext"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

// maxRulesSetBytes bounds one commit: each sandbox of a set stores the document and the message.
const maxRulesSetBytes = 128 << 20

func (s *Server) rulesSetRoutes() {
	draft := forOwner("POST /v1/owner/rules/draft", "draft-rules-set", "Spell out a rules file for many sandboxes, ready to sign once")
	draft.onlyReads = true
	handle(s, draft.by(sandbox.RoleViewer).keepingToLabels(), s.draftRulesSet)
	handle(s, forOwner("PUT /v1/owner/rules", "submit-rules-set", "Put rules in force on many sandboxes with one signature").by(sandbox.RoleOwner), s.submitRulesSet)
}

func checkSetSize(sandboxes, bytesEach int) error {
	if most := min(sandbox.MaxRulesSet, maxRulesSetBytes/max(1, bytesEach)); sandboxes < 1 || sandboxes > most {
		return invalid("One signature of these rules covers 1 to %d sandboxes, and there are %d.", most, sandboxes).WithHint("Sign for one label at a time.")
	}
	return nil
}

func (s *Server) draftRulesSet(ctx context.Context, req *request, in *withBody[sandbox.RulesSetRequest]) (*sandbox.RulesSetDraft, error) {
	document, proposed, err := s.spellRules([]byte(in.Body.Rules))
	if err != nil {
		return nil, err
	}
	boxes, err := s.selected(ctx, req.Owner, in.Body.Selection)
	if err == nil {
		err = cmp.Or(refuseArchived(boxes), checkSetSize(len(boxes), len(document)))
	}
	if err != nil {
		return nil, err
	}
	madeBy, err := s.warnOfMakers(ctx, boxes...)
	if err != nil {
		return nil, err
	}
	draft := &sandbox.RulesSetDraft{
		Document: document, Sandboxes: []sandbox.RulesSetMember{}, Changes: []string{},
		Warnings: append(append([]string{}, wording.NullWarnings([]byte(in.Body.Rules))...), madeBy...),
	}
	var subject sandbox.RulesSubject
	compared := map[string]bool{}
	for _, box := range boxes {
		if subject, err = s.subjectOf(box); err != nil {
			return nil, err
		}
		current, signed, err := s.rulesInForce(ctx, box)
		if _, unverified := errors.AsType[*sandbox.Refusal](err); err != nil && !unverified {
			return nil, err
		}
		var was string
		if signed != nil {
			was = signed.Document
		}
		if was == document {
			continue
		}
		draft.Sandboxes = append(draft.Sandboxes, sandbox.RulesSetMember{ID: subject.SandboxID, Revision: box.RulesRevision + 1, Name: box.Name, Wallet: box.Wallet})
		if !compared[was] {
			compared[was] = true
			changes, warnings := guard.Compare(current, proposed, s.deps.Registry, nil)
			draft.Changes, draft.Warnings = appendNew(draft.Changes, changes), appendNew(draft.Warnings, warnings)
		}
	}
	if len(draft.Sandboxes) == 0 {
		return draft, nil
	}
	proofs, err := rulestext.Prove(slices.Clone(draft.Sandboxes))
	if err == nil {
		draft.Message, err = rulestext.ForSet(subject, proofs[0], document, in.Body.ShowLimits)
	}
	if err != nil {
		return nil, badRules(err)
	}
	return draft, nil
}

func appendNew(list, more []string) []string {
	return append(list, slices.DeleteFunc(more, func(line string) bool { return slices.Contains(list, line) })...)
}

func (s *Server) submitRulesSet(ctx context.Context, req *request, in *withBody[sandbox.SignedRulesSet]) (page sandbox.Page[sandbox.RulesSetMember], err error) {
	set := in.Body
	if err := checkSetSize(len(set.Sandboxes), len(set.Document)+len(set.Message)); err != nil {
		return page, err
	}
	signature, err := parseSignature(set.Signature)
	if err != nil {
		return page, err
	}
	set.Signature = signature.String()
	boxes, err := s.fillInMembers(ctx, req.Owner, set.Sandboxes)
	if err != nil {
		return page, err
	}
	proofs, err := rulestext.Prove(set.Sandboxes)
	if err != nil {
		return page, invalid("sandboxes: %v.", err).WithHint("Send the draft's sandboxes unchanged.")
	}
	// The tree is built here from the stored wallets, so a message that holds its root is good for every member.
	first := set.Sandboxes[0]
	signed := sandbox.SignedRules{Revision: first.Revision, Document: set.Document, Message: set.Message, Signature: set.Signature, Set: &proofs[0]}
	if err := s.verifyRules(signed, boxes[first.ID]); err != nil {
		return page, err
	}
	conflict, err := s.ownerStore.AddRulesSet(ctx, set, proofs)
	if err != nil {
		return page, err
	}
	if conflict >= 0 {
		member := set.Sandboxes[conflict]
		return page, withStatus(http.StatusConflict, invalid("The rules are signed as revision %d of %q, which is not its next. No sandbox was changed.", member.Revision, member.Name).
			WithHint("Draft the rules again, and sign the new draft."))
	}
	s.announce(ctx, mapped(set.Sandboxes, func(member sandbox.RulesSetMember) uuid.UUID { return boxes[member.ID].ID })...)
	return wholeList(set.Sandboxes), nil
}

// fillInMembers gives each member its stored name and wallet, and returns the sandboxes by id.
func (s *Server) fillInMembers(ctx context.Context, owner string, members []sandbox.RulesSetMember) (map[string]store.Sandbox, error) {
	found, err := s.selected(ctx, owner, sandbox.Selection{Sandboxes: mapped(members, func(member sandbox.RulesSetMember) string { return member.ID })})
	if err = cmp.Or(err, refuseArchived(found)); err != nil {
		return nil, err
	}
	boxes := make(map[string]store.Sandbox, len(found))
	for _, box := range found {
		boxes[box.ID.String()] = box
	}
	for i, member := range members {
		box, known := boxes[parseRef(member.ID).ID.String()]
		if !known {
			return nil, invalid("sandboxes[%d].id: %.70q is not an id.", i, member.ID).WithHint("Send the draft's sandboxes unchanged.")
		}
		if _, err := walletOf(box); err != nil {
			return nil, err
		}
		members[i] = sandbox.RulesSetMember{ID: box.ID.String(), Revision: member.Revision, Name: box.Name, Wallet: box.Wallet}
	}
	return boxes, nil
}
