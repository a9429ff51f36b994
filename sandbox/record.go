package sandbox

import (
	"encoding/json"
	"time"
)

// Status is where an action stands.
type Status string

// An action starts queued and ends rejected, landed, failed or expired.
const (
	// StatusQueued is accepted and unsigned. A worker moves it to sent, held or rejected.
	StatusQueued Status = "queued"
	// StatusHeld passed the guard and waits, unsigned, for its owner. An approval queues it again; otherwise it is rejected.
	StatusHeld Status = "held"
	// StatusSent has signed bytes committed. The indexer moves it to landed, failed or expired.
	StatusSent Status = "sent"
	// StatusLanded ran on chain. Until it is finalized, the indexer moves it back to sent if its fork is dropped.
	StatusLanded Status = "landed"
	// StatusFailed is on chain with an error, its fee paid. A dropped fork sends it back, as for landed.
	StatusFailed Status = "failed"
	// StatusRejected was refused; nothing was signed.
	StatusRejected Status = "rejected"
	// StatusExpired was signed and is proven unable to land.
	StatusExpired Status = "expired"
)

// Statuses lists every status, in the order of an action's life.
func Statuses() []Status {
	return []Status{StatusQueued, StatusHeld, StatusSent, StatusLanded, StatusFailed, StatusRejected, StatusExpired}
}

// SourceFile is the source of a record that was imported from a saved history, and that the chain has not confirmed.
const SourceFile = "file"

// Record is all that is known of one action.
type Record struct {
	ID             string    `json:"id"`
	SandboxID      string    `json:"sandboxId,omitempty"`
	SandboxName    string    `json:"sandboxName,omitempty"`
	CreatedAt      time.Time `json:"createdAt"`
	Agent          string    `json:"agent,omitempty"`
	Action         string    `json:"action"`
	IdempotencyKey string    `json:"idempotencyKey,omitempty"`
	Status         Status    `json:"status"`
	Finalized      bool      `json:"finalized"`
	Signature      string    `json:"signature,omitempty"`
	Slot           uint64    `json:"slot,omitempty"`
	// Source is SourceFile for a record that rests on a file's word alone, and otherwise empty. Such a record is never finalized.
	Source string `json:"source,omitempty"`
	Effects
	// VenueFeeLamports and RentLamports come from the books, in a page of history that asks for costs. Rent that came back is negative.
	VenueFeeLamports *Amount `json:"venueFeeLamports,omitempty"`
	RentLamports     *Delta  `json:"rentLamports,omitempty"`
	GuardPipeline    *string `json:"guardPipeline"`
	Code             Code    `json:"code,omitempty"`
	Rule             string  `json:"rule,omitempty"`
	// Error says why the action failed, expired or was refused.
	Error   string   `json:"error,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`
	// Violation is what the guard found wrong with the landing, though the trial had passed.
	Violation *Refusal `json:"violation,omitempty"`
	// Approval is set while the action is held, and stays once the owner has approved it.
	Approval *Approval `json:"approval,omitempty"`
	// Warnings says what the action leaves behind that its sender may not expect.
	Warnings []string `json:"warnings,omitempty"`
	// Request is what the agent sent, when that was JSON.
	Request  json.RawMessage `json:"request,omitempty"`
	Timeline *Timeline       `json:"timeline,omitempty"`
	Replayed bool            `json:"replayed,omitempty"`
	Raw      json.RawMessage `json:"raw,omitempty"`
}

// Done reports whether the status is final and, for a landing, its transaction has been read.
func (r *Record) Done() bool {
	switch r.Status {
	case StatusRejected, StatusExpired:
		return true
	case StatusLanded, StatusFailed:
		return r.NetworkFeeLamports != nil
	default:
		return false
	}
}

// Timeline says when an action reached each stage.
type Timeline struct {
	StartedAt *time.Time `json:"startedAt,omitempty"`
	SignedAt  *time.Time `json:"signedAt,omitempty"`
	LandedAt  *time.Time `json:"landedAt,omitempty"`
	ReadAt    *time.Time `json:"readAt,omitempty"`
}

// Effects is what a transaction did, or would do, seen from one wallet.
// Before a landing is read only Programs and Instructions are known.
type Effects struct {
	Programs      []ProgramRef  `json:"programs"`
	Instructions  []Instruction `json:"instructions"`
	Events        []Event       `json:"events"`
	LogsTruncated bool          `json:"logsTruncated"`
	// SolDelta is the wallet's change in lamports, fee included.
	SolDelta    *Delta       `json:"solDelta"`
	TokenDeltas []TokenDelta `json:"tokenDeltas"`
	// Senders lists up to 8 wallets that paid this one, in a transaction that it did not sign.
	Senders []string `json:"senders,omitempty"`
	// Recipients lists up to 8 wallets that this one paid by a transfer of SOL or of a token.
	Recipients []string `json:"recipients,omitempty"`
	// OutflowLamports is all the SOL that left the wallet, fee included.
	OutflowLamports    *Amount `json:"outflowLamports"`
	NetworkFeeLamports *Amount `json:"networkFeeLamports"`
	// TipLamports is what a relay was paid, if anything. It is part of the outflow, and no part of the network fee.
	TipLamports *Amount  `json:"tipLamports,omitempty"`
	Accounts    []string `json:"accounts"`
}

// ProgramRef names a program that an action called.
type ProgramRef struct {
	ProgramID string `json:"programId"`
	Name      string `json:"name,omitempty"`
}

// Instruction is one decoded call and the calls that it made.
type Instruction struct {
	Program     string         `json:"program"`
	ProgramName string         `json:"programName,omitempty"`
	Name        string         `json:"name,omitempty"`
	Args        map[string]any `json:"args,omitempty"`
	// EventCall marks the call by which a program emits an event to itself.
	EventCall bool `json:"eventCall,omitempty"`
	// Error says why Args is incomplete.
	Error string        `json:"error,omitempty"`
	Inner []Instruction `json:"inner,omitempty"`
}

// Event is one event that a program emitted. One that does not decode keeps its bytes and the reason.
// One that only goes on past the fields of its IDL keeps its bytes, and has no error.
type Event struct {
	Program string         `json:"program"`
	Name    string         `json:"name,omitempty"`
	Fields  map[string]any `json:"fields,omitempty"`
	// Data is the event's bytes in base64.
	Data  string `json:"data,omitempty"`
	Error string `json:"error,omitempty"`
}

// TokenDelta is the change in a wallet's balance of one mint.
type TokenDelta struct {
	Mint     string `json:"mint"`
	Delta    Delta  `json:"delta"`
	Decimals uint8  `json:"decimals"`
	// TransferFee is the part of the wallet's payments that the token's issuer kept from their recipients.
	TransferFee Amount `json:"transferFee,omitempty"`
}

// Preview is what an action that passes the guard is expected to do.
type Preview struct {
	Pass bool `json:"pass"`
	Exit bool `json:"exit"`
	// NeedsApproval means that the action would be held for the owner. A warning says why.
	NeedsApproval bool `json:"needsApproval,omitempty"`
	Effects
	GuardPipeline string `json:"guardPipeline"`
	// MaxOutflowLamports is the most that the action's arguments allow it to cost, which is what limits reserve.
	MaxOutflowLamports Amount `json:"maxOutflowLamports"`
	// RentLockedLamports goes into accounts that the action opens.
	RentLockedLamports Amount `json:"rentLockedLamports"`
	// RentUnrecoverableLamports is the part of that rent which never comes back.
	RentUnrecoverableLamports Amount `json:"rentUnrecoverableLamports"`
	ComputeUnits              uint64 `json:"computeUnits"`
	// Warnings says what the action would leave behind that its sender may not expect.
	Warnings []string `json:"warnings,omitempty"`
}
