package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"

	"paddock/guard"
	"paddock/internal/base/rulestext"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

const openedRules = 10_000

func (s *Server) rulesRoutes() {
	draft := forOwner("POST "+ownerSandboxPath+"/rules/draft", "draft-rules", "Spell out a rules file as the next revision, ready to sign").by(sandbox.RoleViewer)
	draft.rawBody = reflect.TypeFor[sandbox.Rules]()
	handle(s, draft, s.draftRules)
	handle(s, forOwner("PUT "+ownerSandboxPath+"/rules", "submit-rules", "Put signed rules in force").by(sandbox.RoleOwner), s.submitRules)
	handle(s, forOwner("GET "+ownerSandboxPath+"/rules/revisions", "list-revisions", "List signed rules, newest first").by(sandbox.RoleViewer), s.listRevisions)
	handle(s, forOwner("GET "+ownerSandboxPath+"/rules/revisions/{revision}", "get-revision", "Read one revision of the rules").by(sandbox.RoleViewer), s.getRevision)
	handle(s, forOwner("GET /v1/owner/programs", "list-programs", "List the programs that rules can enable").by(sandbox.RoleViewer).keepingToLabels(), s.catalogue)
}

func (s *Server) subjectOf(box store.Sandbox) (sandbox.RulesSubject, error) {
	_, err := walletOf(box)
	return sandbox.RulesSubject{Cluster: s.deps.Cluster, SandboxID: box.ID.String(), Wallet: box.Wallet, Owner: box.Owner}, err
}

// revision gives nil for one that does not exist.
func (s *Server) revision(ctx context.Context, box store.Sandbox, number int) (*sandbox.SignedRules, error) {
	if number < 1 {
		return nil, nil //nolint:nilnil // No rules is not an error here.
	}
	found, err := s.store.RuleRevisions(ctx, box.ID, number, 1)
	if err != nil || len(found) == 0 || found[0].Revision != number {
		return nil, err
	}
	return &found[0], nil
}

// rulesInForce verifies the newest revision as a worker would. Without one it gives nil for both.
func (s *Server) rulesInForce(ctx context.Context, box store.Sandbox) (*sandbox.Rules, *sandbox.SignedRules, error) {
	subject, err := s.subjectOf(box)
	if err != nil {
		return nil, nil, err
	}
	signed, err := s.revision(ctx, box, box.RulesRevision)
	if signed == nil {
		return nil, nil, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %d %v %q %q %s", subject, signed.Revision, signed.Set, signed.Signature, signed.Message, signed.Document))
	if rules, ok := s.opened.Get(key); ok {
		return rules, signed, nil
	}
	opened, err := guard.Open(*signed, subject, s.deps.Registry)
	if err != nil {
		return nil, nil, err
	}
	s.opened.Add(key, opened.Rules())
	return opened.Rules(), signed, nil
}

type guideInput struct {
	Detail string `query:"detail" doc:"full, a program's name, or program.instruction: whose accounts to list in full."`
}

func (s *Server) rulesGuide(ctx context.Context, req *request, in *guideInput) (*sandbox.RulesGuide, error) {
	scope, signed, err := s.scopeOf(ctx, req.Sandbox)
	if err != nil {
		return nil, err
	}
	if signed == nil {
		return nil, sandbox.Refuse(sandbox.CodeRulesMissing, "The sandbox has no rules yet.").WithHint("The owner signs some with a4 owner rules sign.")
	}
	guide := s.reads.Guide(scope, in.Detail)
	guide.SignedRules = signed
	return &guide, nil
}

// spellRules gives the document that a rules file becomes, with every default spelled out, and the rules in it.
func (s *Server) spellRules(file []byte) (document string, rules *sandbox.Rules, err error) {
	if rules, err = sandbox.ParseRules(file); err == nil {
		document, err = guard.Spell(rules, s.deps.Registry)
	}
	if err == nil {
		rules, err = sandbox.ParseRules([]byte(document))
	}
	if err != nil {
		return "", nil, badRules(err)
	}
	return document, rules, nil
}

type draftInput struct {
	ShowLimits bool `query:"showLimits" doc:"Add messageWithLimits, a longer text to sign that spells out every limit."`
}

func (s *Server) draftRules(ctx context.Context, req *request, in *draftInput) (*sandbox.RulesDraft, error) {
	document, proposed, err := s.spellRules(req.body)
	if err != nil {
		return nil, err
	}
	draft := &sandbox.RulesDraft{Revision: req.Sandbox.RulesRevision + 1, Document: document, Changes: []string{}}
	madeBy, err := s.warnOfMakers(ctx, req.Sandbox)
	if err != nil {
		return nil, err
	}
	draft.Warnings = append(append([]string{}, wording.NullWarnings(req.body)...), madeBy...)
	if draft.Subject, err = s.subjectOf(req.Sandbox); err != nil {
		return nil, err
	}
	if draft.Message, err = sandbox.RulesMessage(draft.Subject, draft.Revision, draft.Document); err != nil {
		return nil, badRules(err)
	}
	if in.ShowLimits {
		if draft.MessageWithLimits, err = rulestext.ForOne(draft.Subject, draft.Revision, draft.Document, true); err != nil {
			return nil, badRules(err)
		}
	}
	return draft, s.explainDraft(ctx, req.Sandbox, draft, proposed)
}

func badRules(err error) error {
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return err
	}
	return invalid("The rules are not valid: %v.", err).WithHint("a4 sandbox rules validate checks a file without sending it.")
}

func (s *Server) explainDraft(ctx context.Context, box store.Sandbox, draft *sandbox.RulesDraft, proposed *sandbox.Rules) error {
	current, signed, err := s.rulesInForce(ctx, box)
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		draft.Warnings = append(draft.Warnings, "The stored rules no longer verify, so these are compared with none.")
	} else if err != nil {
		return err
	}
	if signed != nil && signed.Document == draft.Document {
		draft.Unchanged = true
		return nil
	}
	var held *sandbox.Holdings
	// Before the first rules nothing can have been bought or deposited in a program, so nothing can be stranded.
	if box.RulesRevision > 0 {
		readCtx, cancel := context.WithTimeout(ctx, chainPatience)
		defer cancel()
		if held, err = s.holdings.Read(readCtx, box.ID, false); err != nil {
			draft.Warnings = append(draft.Warnings, "The holdings could not be read, so it is not known whether these rules strand any.")
		}
	}
	changes, warnings := guard.Compare(current, proposed, s.deps.Registry, held)
	draft.Changes, draft.Warnings = append(draft.Changes, changes...), append(draft.Warnings, warnings...)
	return nil
}

func (s *Server) submitRules(ctx context.Context, req *request, in *withBody[sandbox.SignedRules]) (*sandbox.SignedRules, error) {
	if in.Body.Set != nil {
		return nil, invalid("set: a signature for a set is put in force on all of its sandboxes at once.").WithHint("Send it to PUT /v1/owner/rules.")
	}
	signature, err := parseSignature(in.Body.Signature)
	if err != nil {
		return nil, err
	}
	in.Body.Signature = signature.String()
	if err := s.verifyRules(in.Body, req.Sandbox); err != nil {
		return nil, err
	}
	stored, err := s.store.AddRules(ctx, req.Sandbox.ID, in.Body)
	if errors.Is(err, store.ErrNotNextRevision) {
		return s.repeatedRules(ctx, req.Sandbox, in.Body)
	}
	if err != nil {
		return nil, err
	}
	s.announce(ctx, req.Sandbox.ID)
	return &stored, nil
}

// verifyRules checks rules that have just been sent, as a worker will.
func (s *Server) verifyRules(signed sandbox.SignedRules, box store.Sandbox) error {
	subject, err := s.subjectOf(box)
	if err != nil {
		return err
	}
	_, err = guard.Open(signed, subject, s.deps.Registry)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return refusal.WithHint("Draft the rules, and send the draft's document and message unchanged, with the owner's signature of the message.")
	}
	return err
}

// repeatedRules lets a client repeat the request that put the newest revision in force. An older revision never returns.
func (s *Server) repeatedRules(ctx context.Context, box store.Sandbox, given sandbox.SignedRules) (*sandbox.SignedRules, error) {
	newest, err := s.store.RuleRevisions(ctx, box.ID, max(given.Revision, box.RulesRevision), 1)
	if err != nil {
		return nil, err
	}
	next := 1
	if len(newest) > 0 {
		if newest[0].Revision == given.Revision && newest[0].Message == given.Message {
			return &newest[0], nil
		}
		next = newest[0].Revision + 1
	}
	return nil, withStatus(http.StatusConflict, invalid("These rules are signed as revision %d, and the sandbox takes only revision %d next.", given.Revision, next).
		WithHint("Draft the rules again, and sign the new draft."))
}

func (s *Server) listRevisions(ctx context.Context, req *request, in *pageInput) (page sandbox.Page[sandbox.SignedRules], err error) {
	before, err := numericCursor(in.Cursor)
	if err != nil {
		return page, err
	}
	revisions, err := s.store.RuleRevisions(ctx, req.Sandbox.ID, int(min(before-1, int64(req.Sandbox.RulesRevision))), in.Limit+1)
	return pageOf(revisions, in.Limit, func(signed sandbox.SignedRules) []string { return []string{strconv.Itoa(signed.Revision)} }), err
}

type revisionInput struct {
	Revision int `path:"revision"`
}

func (s *Server) getRevision(ctx context.Context, req *request, in *revisionInput) (*sandbox.SignedRules, error) {
	signed, err := s.revision(ctx, req.Sandbox, in.Revision)
	if signed == nil && err == nil {
		err = notFound("The sandbox has no revision %d.", in.Revision).WithHint("It has %d revisions.", req.Sandbox.RulesRevision)
	}
	return signed, err
}

func (s *Server) catalogue(context.Context, *request, *none) (sandbox.Page[sandbox.CatalogueEntry], error) {
	var entries []sandbox.CatalogueEntry
	for _, program := range s.deps.Registry.Programs() {
		policy := program.Policy()
		if policy == nil || len(policy.Instructions) == 0 {
			continue
		}
		entry := sandbox.CatalogueEntry{ProgramID: program.ID.String(), Name: program.Name, SafeSet: append([]string{}, policy.Safe...), Exits: []string{}}
		entry.Markets = policy.Markets
		for _, instruction := range policy.Instructions {
			entry.Instructions = append(entry.Instructions, instruction.Name)
		}
		for _, exits := range policy.Exits {
			if exits.Program == program.ID {
				for _, exit := range exits.Instructions {
					entry.Exits = append(entry.Exits, exit.Name)
				}
			}
		}
		entries = append(entries, entry)
	}
	return wholeList(entries), nil
}
