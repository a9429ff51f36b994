package sandbox

import "time"

// State says whether a sandbox can act.
type State string

// A sandbox starts provisioning, and then moves between active and paused.
const (
	// StateProvisioning has no wallet address yet. A worker gives it one.
	StateProvisioning State = "provisioning"
	StateActive       State = "active"
	// StatePaused signs nothing but its owner's withdrawals and liquidations and, in exits only, its agents' exits and withdrawals.
	StatePaused State = "paused"
)

// Summary is a sandbox as lists show it.
type Summary struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	WalletAddress string `json:"walletAddress"`
	Status        State  `json:"status"`
	// Actions are those that the caller may ask for.
	Actions      []string `json:"actions"`
	OwnerAddress string   `json:"ownerAddress"`
	// RulesRevision is zero until the owner signs rules.
	RulesRevision int       `json:"rulesRevision"`
	PauseReason   string    `json:"pauseReason,omitempty"`
	CreatedAt     time.Time `json:"createdAt"`
	// ExitsOnly is set while the sandbox is paused and its agents may still sell and withdraw.
	ExitsOnly bool `json:"exitsOnly,omitempty"`
	// LossStop says which loss limit has stopped the sandbox, if one has. Only the owner's own resume ends that.
	LossStop string `json:"lossStop,omitempty"`
	// Archived is set for a sandbox that its owner has retired. Its Status is paused.
	Archived bool `json:"archived,omitempty"`
	// Labels are shown to the owner alone.
	Labels []string `json:"labels,omitempty"`
	// SnapshotLamports is the balance at the last snapshot. Only the owner's list has it.
	SnapshotLamports *Amount `json:"snapshotLamports,omitempty"`
}

// Detail is a sandbox with its balance and what is left of each limit.
type Detail struct {
	Summary
	// BalanceLamports is null while the sandbox is provisioning or the chain cannot be read.
	BalanceLamports *Amount       `json:"balanceLamports"`
	Limits          []LimitStatus `json:"limits"`
	// Profit is left out while the sandbox is provisioning or the books cannot be read.
	Profit *Profit `json:"profit,omitempty"`
}

// ListQuery filters and pages a list of sandboxes, which is in order of name.
type ListQuery struct {
	Cursor string
	// Limit is at most MaxListLimit.
	Limit int
	// Search keeps sandboxes whose name contains it, in any letter case, or whose id or wallet address it is.
	Search string
	// Labels keeps sandboxes that have all of them. Only the owner may filter by label.
	Labels []string
	Status State
	// Archived lists the archived sandboxes, which are otherwise left out.
	Archived bool
}

// MaxListLimit is the largest page of sandboxes, agents or grants, and the most sandboxes in one batch.
const MaxListLimit = 500

// Update is one event of a stream: an action or a sandbox as it now stands. Exactly one field is set.
type Update struct {
	Action  *Record  `json:"action,omitempty"`
	Sandbox *Summary `json:"sandbox,omitempty"`
}
