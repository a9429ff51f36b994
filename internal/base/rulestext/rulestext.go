// Package rulestext writes the texts that an owner can sign to put rules in force: for one sandbox or for a set, and
// with or without the limits. Stored signatures are checked against these texts, so none of them may ever change.
package rulestext

import (
	"errors"
	"fmt"
	"strings"

	"paddock/sandbox"
)

const hashLine = "Rules SHA-256: "

// ForOne is the text for one sandbox. Without the limits it is [sandbox.RulesMessage].
func ForOne(subject sandbox.RulesSubject, revision int, document string, showLimits bool) (string, error) {
	text, err := sandbox.RulesMessage(subject, revision, document)
	if err != nil || !showLimits {
		return text, err
	}
	limits, err := limitLines(document)
	if err != nil {
		return "", err
	}
	last := strings.LastIndex(text, hashLine)
	return text[:last] + "Limits:\n- " + strings.Join(limits, "\n- ") + "\n" + text[last:], nil
}

// ForSet is the text for a set of sandboxes. It takes the subject and the proof of any one of them.
func ForSet(subject sandbox.RulesSubject, proof sandbox.RulesSetProof, document string, showLimits bool) (string, error) {
	one, err := ForOne(subject, 1, document, showLimits)
	if err != nil {
		return "", err
	}
	_, terms, _ := strings.Cut(one, "\nRevision: 1\n")
	return fmt.Sprintf("Paddock: put these rules in force on a set of sandboxes.\n\nCluster: %s\nOwner: %s\nSandboxes: %d\nSandboxes SHA-256: %s\n%s",
		subject.Cluster, subject.Owner, proof.Count, proof.Root, terms), nil
}

// Check returns an error unless the message is one that puts this document in force as this revision of this sandbox.
// It does not look at the signature.
func Check(signed sandbox.SignedRules, subject sandbox.RulesSubject) error {
	text := func(showLimits bool) (string, error) {
		if signed.Set != nil {
			return ForSet(subject, *signed.Set, signed.Document, showLimits)
		}
		return ForOne(subject, signed.Revision, signed.Document, showLimits)
	}
	if signed.Set != nil && !proves(*signed.Set, sandbox.RulesSetMember{ID: subject.SandboxID, Wallet: subject.Wallet, Revision: signed.Revision}) {
		return errors.New("the signed set does not hold this sandbox at this revision")
	}
	for _, showLimits := range []bool{false, true} {
		if want, err := text(showLimits); err != nil || want == signed.Message {
			return err
		}
	}
	return errors.New("the signed message is for other rules, or another revision, sandbox, owner or cluster")
}
