package sandbox

import (
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"time"
)

// AgentKeyPrefix starts every agent key.
const AgentKeyPrefix = "a4k_"

var agentKeyForm = regexp.MustCompile(`^` + AgentKeyPrefix + `[0-9a-f]{64}$`)

// NewAgentKey makes a random agent key.
func NewAgentKey() string {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // It never fails.
	return AgentKeyPrefix + hex.EncodeToString(secret[:])
}

// IsAgentKey reports whether text has the form of an agent key.
func IsAgentKey(text string) bool { return agentKeyForm.MatchString(text) }

// Agent is a holder of an API key. It belongs to one owner, and can use only the sandboxes granted to it.
type Agent struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
	// Archived is set for an agent that its owner has retired. It has no key and no grant.
	Archived bool `json:"archived,omitempty"`
	// Key is shown once, when it is made.
	Key string `json:"key,omitempty"`
}

// AgentSpec asks for a new agent.
type AgentSpec struct {
	Name string `json:"name"`
	// Key, from NewAgentKey, lets the caller store the key before it exists anywhere else, and repeat the request safely.
	// Left empty, the server makes one.
	Key string `json:"key,omitempty"`
}

// KeySpec asks for an agent's key to be replaced. Key is as in AgentSpec.
type KeySpec struct {
	Key string `json:"key,omitempty"`
}

// Grant lets one agent use one sandbox.
type Grant struct {
	SandboxID   string `json:"sandboxId"`
	SandboxName string `json:"sandboxName"`
	AgentID     string `json:"agentId"`
	AgentName   string `json:"agentName"`
	GrantTerms
	CreatedAt time.Time `json:"createdAt"`
	// Warnings, in the answer to granting, say that the new terms took the end off the grant that they replaced.
	Warnings []string `json:"warnings,omitempty"`
}

// GrantTerms is what a grant allows, and until when.
type GrantTerms struct {
	// Actions are among ActionInvoke and ActionWithdraw. Invoke covers transfers to the allowlist. With none, the agent can only read.
	Actions   []string   `json:"actions"`
	ExpiresAt *time.Time `json:"expiresAt,omitempty"`
}

// GrantQuery filters and pages the grants that are not revoked. Sandbox and Agent are each an id or a name.
type GrantQuery struct {
	Cursor  string
	Limit   int
	Sandbox string
	Agent   string
}
