package sandbox

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// SignedRules is one revision of a sandbox's rules with the owner's signature.
type SignedRules struct {
	Revision int `json:"revision"`
	// Document is the exact JSON whose hash the message holds.
	Document string `json:"document"`
	// Message is the text that the owner signed; see RulesMessage.
	Message string `json:"message"`
	// Signature is the owner's ed25519 signature of Message, plain or in an off-chain envelope, in base58.
	Signature string    `json:"signature"`
	SignedAt  time.Time `json:"signedAt,omitzero"`
	// Set is there when the one signature covers several sandboxes. Message then names the set, and not this sandbox.
	Set *RulesSetProof `json:"set,omitempty"`
}

// RulesSubject is the sandbox that a signature is for. It is good for no other.
type RulesSubject struct {
	// Cluster is the chain's genesis hash.
	Cluster   string `json:"cluster"`
	SandboxID string `json:"sandboxId"`
	Wallet    string `json:"wallet"`
	Owner     string `json:"owner"`
}

// RulesMessage is the text that an owner reads and signs to put a rules document in force.
func RulesMessage(subject RulesSubject, revision int, document string) (string, error) {
	rules, err := ParseRules([]byte(document))
	if err != nil {
		return "", err
	}
	if revision < 1 {
		return "", fmt.Errorf("revision %d: revisions start at 1", revision)
	}
	var message strings.Builder
	message.WriteString("Paddock: put these rules in force.\n\n")
	for _, line := range [][2]string{
		{"Cluster", subject.Cluster}, {"Sandbox", subject.SandboxID}, {"Wallet", subject.Wallet}, {"Owner", subject.Owner},
	} {
		if line[1] == "" || strings.ContainsFunc(line[1], func(c rune) bool { return c <= ' ' || c > '~' }) {
			return "", fmt.Errorf("%.60q cannot be the %s of a rules message", line[1], strings.ToLower(line[0]))
		}
		message.WriteString(line[0] + ": " + line[1] + "\n")
	}
	fmt.Fprintf(&message, "Revision: %d\n", revision)
	var programs []string
	for _, program := range rules.Programs {
		if program.Enabled {
			programs = append(programs, strings.TrimSpace(program.Name+" "+program.ProgramID))
		}
	}
	writeMessageList(&message, "Programs", programs)
	writeMessageList(&message, "Transfer allowlist", rules.TransferAllowlist)
	fmt.Fprintf(&message, "Rules SHA-256: %x", sha256.Sum256([]byte(document)))
	return message.String(), nil
}

func writeMessageList(message *strings.Builder, title string, entries []string) {
	if len(entries) == 0 {
		message.WriteString(title + ": none\n")
		return
	}
	message.WriteString(title + ":\n- " + strings.Join(entries, "\n- ") + "\n")
}
