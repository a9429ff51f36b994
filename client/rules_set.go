package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gagliardetto/solana-go"

	"paddock/client/internal/draft"
	"paddock/internal/base/ownersig"
	"paddock/internal/base/rulestext"
	"paddock/sandbox"
)

// OffchainEnvelope wraps a message as a Ledger needs it. A Signer may sign this in place of the message that it is given.
// It gives nil for a message that is too long for an envelope.
func OffchainEnvelope(signer solana.PublicKey, message []byte) []byte {
	return ownersig.Envelope(signer, string(message))
}

// UnsignedRules is a text for the owner to sign, here or on another machine, with the rules that it puts in force.
type UnsignedRules struct {
	// Owner is the wallet that must sign Message.
	Owner   string
	Message string

	client   *Owner
	document string
	members  []sandbox.RulesSetMember
}

// PrepareRules makes the one text that puts a rules file in force on all the sandboxes whose drafts are given, by id.
// Like SignRules it does not trust the drafts. The same drafts always give the same text. With showLimits, the text
// spells out every limit. It sends no request.
func (o *Owner) PrepareRules(rules []byte, drafts map[string]*sandbox.RulesDraft, showLimits bool) (*UnsignedRules, error) {
	unsigned := &UnsignedRules{client: o}
	var first *sandbox.RulesDraft
	for id, proposed := range drafts {
		if first == nil {
			first = proposed
		}
		subject := proposed.Subject
		if subject.SandboxID != id || subject.Owner != first.Subject.Owner || subject.Cluster != first.Subject.Cluster || proposed.Document != first.Document {
			return nil, fmt.Errorf("not signing: the draft for %.50q is for another sandbox, owner, cluster or document", id)
		}
		unsigned.members = append(unsigned.members, sandbox.RulesSetMember{ID: id, Wallet: subject.Wallet, Revision: proposed.Revision})
	}
	proofs, err := rulestext.Prove(unsigned.members)
	if err == nil {
		err = draft.Check(rules, first.Document)
	}
	switch {
	case err != nil:
	case len(drafts) == 1:
		unsigned.Message, err = rulestext.ForOne(first.Subject, first.Revision, first.Document, showLimits)
	default:
		unsigned.Message, err = rulestext.ForSet(first.Subject, proofs[0], first.Document, showLimits)
	}
	if err != nil {
		return nil, fmt.Errorf("not signing: %w", err)
	}
	unsigned.Owner, unsigned.document = first.Subject.Owner, first.Document
	return unsigned, nil
}

// Submit puts the rules in force on all the sandboxes, or on none. The signature is the owner's of Message, plain or
// in an envelope, in base58.
func (u *UnsignedRules) Submit(ctx context.Context, signature string) error {
	switch len(u.members) {
	case 0:
		return errors.New("submit rules: PrepareRules did not make these")
	case 1:
		_, err := u.client.Sandbox(u.members[0].ID).SubmitRules(ctx,
			sandbox.SignedRules{Revision: u.members[0].Revision, Document: u.document, Message: u.Message, Signature: signature})
		return err
	}
	_, err := u.client.SubmitRulesSet(ctx, sandbox.SignedRulesSet{Document: u.document, Message: u.Message, Signature: signature, Sandboxes: u.members})
	return err
}

// DraftRulesSet has the server make the text for a set, for a page that shows it to a wallet. Nothing here checks that
// text: a program that holds the rules file uses PrepareRules.
func (o *Owner) DraftRulesSet(ctx context.Context, set sandbox.RulesSetRequest) (*sandbox.RulesSetDraft, error) {
	return call[sandbox.RulesSetDraft](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/rules/draft", body: set})
}

// SubmitRulesSet puts signed rules in force on all of a set's sandboxes, or on none.
func (o *Owner) SubmitRulesSet(ctx context.Context, set sandbox.SignedRulesSet) ([]sandbox.RulesSetMember, error) {
	return items(call[sandbox.Page[sandbox.RulesSetMember]](ctx, o.t, request{method: http.MethodPut, path: "/v1/owner/rules", body: set}))
}
