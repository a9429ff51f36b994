package auditlog

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const (
	keyName      = "paddock"
	originPrefix = "paddock/audit/"
)

// CheckpointKey signs checkpoints. Only workers have one.
type CheckpointKey interface {
	CheckpointPublicKey() ed25519.PublicKey
	SignCheckpoint(text []byte) []byte
}

// Signer writes checkpoints as signed notes, in the form of c2sp.org/tlog-checkpoint.
type Signer struct {
	// Public is the key as a note's verifier key.
	Public string
	note.Verifier
	key CheckpointKey
}

func NewSigner(key CheckpointKey) (*Signer, error) {
	public, err := note.NewEd25519VerifierKey(keyName, key.CheckpointPublicKey())
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(public)
	return &Signer{Public: public, Verifier: verifier, key: key}, err
}

// Sign implements [note.Signer].
func (s *Signer) Sign(text []byte) ([]byte, error) { return s.key.SignCheckpoint(text), nil }

// Checkpoint signs the head of an owner's tree. It names the owner, so that one log cannot stand in for another.
func (s *Signer) Checkpoint(owner string, head tlog.Tree) (string, error) {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s%s\n%d\n%s\n", originPrefix, owner, head.N, head.Hash)}, s)
	return string(signed), err
}

// OpenCheckpoint gives the head in a checkpoint, if the key signed it for this owner.
func OpenCheckpoint(checkpoint, key, owner string) (head tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return head, fmt.Errorf("%.100q is not a checkpoint key", key)
	}
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(verifier))
	if err != nil {
		return head, errors.New("it does not bear the key's signature")
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != originPrefix+owner {
		return head, errors.New("it is not of this owner's log")
	}
	if head.N, err = strconv.ParseInt(lines[1], 10, 64); err != nil || head.N < 1 {
		return head, errors.New("it has no size")
	}
	head.Hash, err = tlog.ParseHash(lines[2])
	return head, err
}
