package sandbox

import "encoding/json"

// The actions that a request or a record can name.
const (
	ActionInvoke   = "invoke"
	ActionCall     = "call"
	ActionSwap     = "swap"
	ActionWithdraw = "withdraw"
	// ActionExternal marks a record of a transaction that Paddock did not send.
	ActionExternal = "external"
)

// How long an action may wait to be signed.
const (
	DefaultValidForSeconds = 60
	MaxValidForSeconds     = 3600
)

// Action is what an agent asks for.
type Action struct {
	Action          string `json:"action"`
	ValidForSeconds int    `json:"validForSeconds,omitempty"`
	Args            Args   `json:"args"`
}

// Grant names the grant that the action needs: a call and a swap use invoke's.
func (a *Action) Grant() string {
	if a.Action == ActionCall || a.Action == ActionSwap {
		return ActionInvoke
	}
	return a.Action
}

// Args holds the arguments of every kind of action. Each kind takes only its own.
type Args struct {
	// Instructions belongs to invoke.
	Instructions []InstructionRequest `json:"instructions,omitempty"`

	// Program, Function and Input belong to call.
	Program  string                     `json:"program,omitempty"`
	Function string                     `json:"function,omitempty"`
	Input    map[string]json.RawMessage `json:"input,omitempty"`

	// From and To, each a mint or SOL, belong to swap, with Amount of From. MinOut, of To, may replace SlippageBps.
	From        string  `json:"from,omitempty"`
	To          string  `json:"to,omitempty"`
	SlippageBps *Amount `json:"slippageBps,omitempty"`
	MinOut      *Amount `json:"minOut,omitempty"`

	// Lamports belongs to withdraw.
	Lamports *Quantity `json:"lamports,omitempty"`
	// Mint or TokenAccount, with Amount and Close, withdraw a token. Only the owner may.
	Mint         string    `json:"mint,omitempty"`
	TokenAccount string    `json:"tokenAccount,omitempty"`
	Amount       *Quantity `json:"amount,omitempty"`
	Close        bool      `json:"close,omitempty"`

	ComputeUnitLimit              uint32  `json:"computeUnitLimit,omitempty"`
	ComputeUnitPriceMicroLamports *Amount `json:"computeUnitPriceMicroLamports,omitempty"`
	// TransactionFormat is "v0" or "v1". Left empty, it is v0 when that fits.
	TransactionFormat string `json:"transactionFormat,omitempty"`
}

// InstructionRequest names one instruction. Accounts that can be worked out may be left out.
type InstructionRequest struct {
	Program           string                     `json:"program"`
	Instruction       string                     `json:"instruction"`
	Args              map[string]json.RawMessage `json:"args,omitempty"`
	Accounts          map[string]string          `json:"accounts,omitempty"`
	RemainingAccounts []RemainingAccount         `json:"remainingAccounts,omitempty"`
}

// RemainingAccount is an account passed after those that the instruction names.
type RemainingAccount struct {
	Address  string `json:"address"`
	Writable bool   `json:"writable,omitempty"`
}
