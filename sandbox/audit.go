package sandbox

import "time"

// Finding is one thing that a verification or a reconciliation found wrong.
type Finding struct {
	// Kind is, from a verification: edited, removed, inserted, replaced, unsealed, key-changed, cut-short, rewritten or
	// damaged. From a reconciliation: differs, missing, not-on-chain, duplicate or balance.
	Kind string `json:"kind"`
	// RecordID names an action, and OperationID an entry of the owner's log.
	RecordID    string `json:"recordId,omitempty"`
	OperationID string `json:"operationId,omitempty"`
	SandboxID   string `json:"sandboxId,omitempty"`
	Signature   string `json:"signature,omitempty"`
	Detail      string `json:"detail"`
}

// AuditPin is what an owner keeps outside the database, from one verification to the next.
type AuditPin struct {
	// Key is the workers' public key, and Checkpoint the last one that they signed and that was found sound.
	Key        string    `json:"key"`
	Checkpoint string    `json:"checkpoint,omitempty"`
	PinnedAt   time.Time `json:"pinnedAt,omitzero"`
	// Accepted identifies the findings that the owner has seen and does not want to hear of again.
	Accepted []string `json:"accepted,omitempty"`
}

// Verification is the result of holding an owner's records against their sealed log.
type Verification struct {
	// Records and Operations count what was checked.
	Records    int       `json:"records"`
	Operations int       `json:"operations"`
	Findings   []Finding `json:"findings"`
	// Corrected lists the records whose outcome Paddock has written again since it first sealed them.
	Corrected []string `json:"corrected"`
	// Notes say what was not checked, and why.
	Notes []string `json:"notes"`
	// Pin is to be kept for next time. It has not moved if the log itself is in doubt.
	Pin AuditPin `json:"pin"`
	// AcceptingPin is to be kept in its place by an owner who accepts the findings. It is nil if they cannot be accepted.
	AcceptingPin *AuditPin `json:"-"`
}

// Reconciliation is the result of holding one wallet's records against the chain.
type Reconciliation struct {
	// Records counts those that were compared with their transaction.
	Records  int       `json:"records"`
	Findings []Finding `json:"findings"`
	// Notes say what was not checked, and why.
	Notes []string `json:"notes"`
}
