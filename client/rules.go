package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"paddock/client/internal/draft"
	"paddock/sandbox"
)

// DraftRules asks the server to spell out a rules file as the sandbox's next revision, and to say what would change.
// Nothing is stored.
func (s *OwnedSandbox) DraftRules(ctx context.Context, rules []byte) (*sandbox.RulesDraft, error) {
	return call[sandbox.RulesDraft](ctx, s.t, request{method: http.MethodPost, path: s.path + "/rules/draft", body: json.RawMessage(rules)})
}

// SubmitRules puts signed rules in force. Use it when the wallet signs elsewhere; otherwise use SignRules.
func (s *OwnedSandbox) SubmitRules(ctx context.Context, signed sandbox.SignedRules) (*sandbox.SignedRules, error) {
	return call[sandbox.SignedRules](ctx, s.t, request{method: http.MethodPut, path: s.path + "/rules", body: signed})
}

// SetRules drafts a rules file, signs it and puts it in force.
func (s *OwnedSandbox) SetRules(ctx context.Context, rules []byte) (*sandbox.SignedRules, error) {
	proposed, err := s.DraftRules(ctx, rules)
	if err != nil {
		return nil, err
	}
	return s.SignRules(ctx, rules, proposed)
}

// SignRules signs a draft of a rules file and puts it in force. It does not trust the draft: the key signs only if the
// document is the file with its defaults spelled out, for this sandbox and this owner, and it signs a message made here.
func (s *OwnedSandbox) SignRules(ctx context.Context, rules []byte, proposed *sandbox.RulesDraft) (*sandbox.SignedRules, error) {
	if s.owner.signer == nil {
		return nil, errors.New("sign rules: this client was made without the owner's key")
	}
	if err := draft.Check(rules, proposed.Document); err != nil {
		return nil, fmt.Errorf("not signing: %w", err)
	}
	if err := s.checkSubject(ctx, proposed.Subject); err != nil {
		return nil, err
	}
	message, err := sandbox.RulesMessage(proposed.Subject, proposed.Revision, proposed.Document)
	if err != nil {
		return nil, fmt.Errorf("not signing: %w", err)
	}
	if message != proposed.Message {
		return nil, errors.New("not signing: the server's message is not the one that these rules give")
	}
	signature, err := s.owner.signer.Sign([]byte(message))
	if err != nil {
		return nil, fmt.Errorf("sign rules: %w", err)
	}
	return s.SubmitRules(ctx, sandbox.SignedRules{
		Revision: proposed.Revision, Document: proposed.Document, Message: message, Signature: signature.String(),
	})
}

func (s *OwnedSandbox) checkSubject(ctx context.Context, subject sandbox.RulesSubject) error {
	if subject.Owner != s.owner.signer.PublicKey().String() {
		return fmt.Errorf("not signing: the draft is for another owner, %.50q", subject.Owner)
	}
	if strings.EqualFold(subject.SandboxID, s.idOrName) {
		return nil
	}
	named, err := s.Status(ctx)
	if err != nil {
		return err
	}
	if name, _ := sandbox.NormalizeName(s.idOrName); named.Name != name || named.ID != subject.SandboxID || named.WalletAddress != subject.Wallet {
		return fmt.Errorf("not signing: the draft is for another sandbox, %.50q", subject.SandboxID)
	}
	return nil
}

// Revisions reads a page of the sandbox's signed rules, newest first.
func (s *OwnedSandbox) Revisions(ctx context.Context, cursor string, limit int) (*sandbox.Page[sandbox.SignedRules], error) {
	return call[sandbox.Page[sandbox.SignedRules]](ctx, s.t, get(s.path+"/rules/revisions", params("cursor", cursor, "limit", number(limit))))
}

// Revision reads one revision of the sandbox's signed rules.
func (s *OwnedSandbox) Revision(ctx context.Context, revision int) (*sandbox.SignedRules, error) {
	return call[sandbox.SignedRules](ctx, s.t, get(s.path+"/rules/revisions/"+strconv.Itoa(revision), nil))
}
