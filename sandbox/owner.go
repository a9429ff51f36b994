package sandbox

import "time"

// Spec describes a sandbox to create. The name is fixed for ever, since the wallet's key is derived from it.
type Spec struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels,omitempty"`
}

// Batch lists up to MaxListLimit sandboxes that should exist, each with exactly these labels.
type Batch struct {
	Sandboxes []Spec `json:"sandboxes"`
}

// LabelSet replaces a sandbox's labels.
type LabelSet struct {
	Labels []string `json:"labels"`
}

// Selection picks among an owner's sandboxes. Exactly one field is set.
type Selection struct {
	All bool `json:"all,omitempty"`
	// Labels picks the sandboxes that have all of them.
	Labels []string `json:"labels,omitempty"`
	// Sandboxes are ids or names.
	Sandboxes []string `json:"sandboxes,omitempty"`
}

// StateChange is what a pause or a resume did to one sandbox.
type StateChange struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status State  `json:"status"`
	// ExitsOnly and LossStop are as in [Summary].
	ExitsOnly bool   `json:"exitsOnly,omitempty"`
	LossStop  string `json:"lossStop,omitempty"`
	// Changed is false if the sandbox was already in that state, or the caller's role may not take it there.
	Changed bool `json:"changed"`
	// MayStillLand lists the ids of actions that were signed before the pause and have no outcome yet.
	MayStillLand []string `json:"mayStillLand,omitempty"`
}

// Sweep is the progress of returning everything in a sandbox to its owner.
type Sweep struct {
	// Done is false while withdrawals are under way: ask again under the same idempotency key.
	Done bool `json:"done"`
	// Actions are the withdrawals so far: tokens with their accounts' rent, then SOL.
	Actions []Record `json:"actions"`
	// Remaining lists what could not be returned.
	Remaining []Leftover `json:"remaining"`
}

// Leftover is something that a sweep could not return.
type Leftover struct {
	// Kind is "sol", "token", "position", or "rent" for lamports in an account that a program keeps for the wallet.
	Kind    string  `json:"kind"`
	Account string  `json:"account,omitempty"`
	Mint    string  `json:"mint,omitempty"`
	Amount  *Amount `json:"amount,omitempty"`
	Reason  string  `json:"reason"`
}

// FleetHoldings sums the last snapshots of many sandboxes.
type FleetHoldings struct {
	Sandboxes int `json:"sandboxes"`
	// Unread counts the sandboxes whose tokens have never been read. Their SOL counts.
	Unread int `json:"unread"`
	// OldestSlot is the slot of the oldest snapshot in the sum.
	OldestSlot uint64       `json:"oldestSlot"`
	Sol        Amount       `json:"sol"`
	Tokens     []FleetToken `json:"tokens"`
	Positions  int          `json:"positions"`
}

// FleetToken is one mint's total over the sandboxes that hold it.
type FleetToken struct {
	Mint      string `json:"mint"`
	Amount    Amount `json:"amount"`
	Decimals  uint8  `json:"decimals"`
	Sandboxes int    `json:"sandboxes"`
}

// OwnerEvent is one entry in the log of an owner's operations.
type OwnerEvent struct {
	ID        string    `json:"id"`
	CreatedAt time.Time `json:"createdAt"`
	// Actor is the owner's address, or "guard" for a pause after a landing violation or a loss.
	Actor string `json:"actor"`
	// Operation is a short name such as "rules.sign", "grant.revoke" or "sandbox.pause".
	Operation   string `json:"operation"`
	SandboxID   string `json:"sandboxId,omitempty"`
	SandboxName string `json:"sandboxName,omitempty"`
	AgentName   string `json:"agentName,omitempty"`
	Detail      string `json:"detail,omitempty"`
}

// LogQuery filters and pages the owner's log, which is newest first. Sandbox is an id or a name.
type LogQuery struct {
	Cursor  string
	Limit   int
	Sandbox string
}

// WebhookSpec says where to deliver which events.
type WebhookSpec struct {
	URL string `json:"url"`
	// Events are among "action.completed", "action.held", "sandbox.paused", "loss.exceeded" and "landing.violation". None means these.
	// "deposit.received", "balance.low" and "limit.near" are sent only if they are named.
	Events []string `json:"events,omitempty"`
	// LowLamports is the balance below which "balance.low" is sent. The default is 0.01 SOL.
	LowLamports *Amount `json:"lowLamports,omitempty"`
}

// Webhook is a place to which an owner's events are delivered.
type Webhook struct {
	ID string `json:"id"`
	WebhookSpec
	// Secret verifies deliveries, in the Standard Webhooks format. It is shown once.
	Secret          string     `json:"secret,omitempty"`
	CreatedAt       time.Time  `json:"createdAt"`
	LastDeliveredAt *time.Time `json:"lastDeliveredAt,omitempty"`
	LastError       string     `json:"lastError,omitempty"`
}

// CatalogueEntry is a program that rules can enable.
type CatalogueEntry struct {
	ProgramID string `json:"programId"`
	Name      string `json:"name"`
	// Instructions are all that rules may list.
	Instructions []string `json:"instructions"`
	// SafeSet is what rules allow when they list none.
	SafeSet []string `json:"safeSet"`
	Exits   []string `json:"exits"`
	// Markets is what rules allow when they list none. It is absent for a program that has no markets to choose from.
	Markets []string `json:"markets,omitzero"`
}
