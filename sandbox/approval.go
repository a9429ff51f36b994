package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// MaxHeldActions is the most actions of one sandbox that can wait for approval at once.
	MaxHeldActions = 20
	// DefaultHeldForSeconds is the validForSeconds of a held action whose request named none.
	DefaultHeldForSeconds = 3600
	// Unbounded stands in a worst case for a cost that no argument bounds.
	Unbounded = Amount(math.MaxUint64)
)

// Approval is what the owner is asked to approve of a held action and, once they have, their signature.
type Approval struct {
	// Reason says why the action is held.
	Reason        string `json:"reason"`
	RulesRevision int    `json:"rulesRevision"`
	// WorstCase is the most that the action may cost, by mint and under SOL. It is refused if it may later cost more.
	WorstCase Debits `json:"worstCase"`
	// Expected is what the action did in its trial.
	Expected Effects   `json:"expected"`
	HeldAt   time.Time `json:"heldAt,omitzero"`
	// Deadline is when the action lapses, approved or not, unless it has been signed.
	Deadline time.Time `json:"deadline,omitzero"`
	// Signature is the owner's over ApprovalMessage, in base58.
	Signature  string     `json:"signature,omitempty"`
	ApprovedAt *time.Time `json:"approvedAt,omitempty"`
}

// ApprovalDraft is an action that is, or was, held, with the text that approves it.
type ApprovalDraft struct {
	Action  Record       `json:"action"`
	Subject RulesSubject `json:"subject"`
	Message string       `json:"message"`
}

// ApprovalMessage is the text that an owner reads and signs to approve one action. request is its record's.
func ApprovalMessage(subject RulesSubject, actionID string, request json.RawMessage, approval Approval) (string, error) {
	// Encoding removes the white space that a reader of the record may have added.
	compact, err := json.Marshal(request)
	if err != nil {
		return "", fmt.Errorf("the request is not JSON: %w", err)
	}
	assets := slices.Sorted(maps.Keys(approval.WorstCase))
	for _, word := range append([]string{subject.Cluster, subject.SandboxID, subject.Wallet, subject.Owner, actionID}, assets...) {
		if word == "" || strings.ContainsFunc(word, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return "", fmt.Errorf("%.60q cannot be an id or an address in an approval", word)
		}
	}
	costs := make([]string, len(assets))
	for i, asset := range assets {
		switch most := approval.WorstCase[asset]; {
		case most == Unbounded:
			costs[i] = "any amount of " + asset
		case asset == SOL:
			costs[i] = most.String() + " lamports"
		default:
			costs[i] = most.String() + " raw units of " + asset
		}
	}
	var message strings.Builder
	fmt.Fprintf(&message, "Paddock: approve this action.\n\nCluster: %s\nSandbox: %s\nWallet: %s\nOwner: %s\nAction: %s\nRevision: %d\n",
		subject.Cluster, subject.SandboxID, subject.Wallet, subject.Owner, actionID, approval.RulesRevision)
	writeMessageList(&message, "Worst case", costs)
	fmt.Fprintf(&message, "Deadline: %s\nRequest SHA-256: %x", approval.Deadline.UTC().Format(time.RFC3339), sha256.Sum256(compact))
	return message.String(), nil
}
