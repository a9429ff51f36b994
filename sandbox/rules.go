package sandbox

// RulesVersion is the version of the rules format.
const RulesVersion = 3

// AnyMint, as a token rule's mint, applies the rule to each mint that has no rule of its own.
const AnyMint = "*"

// What a sandbox gets where its rules are silent. Both are written into the rules before they are signed.
const (
	DefaultMaxNetworkFeeLamports Amount = 1_000_000
	DefaultPriorityFeeLamports   Amount = 50_000_000
	DefaultPriorityFeeSeconds           = 86_400
)

// The most that a rules document may hold.
const (
	MaxRulesBytes    = 256 << 10
	MaxRulesPrograms = 64
	MaxAllowlist     = 256
	MaxTokenRules    = 512
	MaxWindowSeconds = 366 * 86_400
)

// Rules is what an owner lets a sandbox do.
type Rules struct {
	Version  int           `json:"version"`
	Programs []ProgramRule `json:"programs"`
	// TransferAllowlist names the wallets, beside the owner's, that may be paid, within the limits.
	TransferAllowlist []string    `json:"transferAllowlist"`
	Limits            Limits      `json:"limits,omitzero"`
	Tokens            []TokenRule `json:"tokens,omitempty"`
	// OnlyListedTokens lets the sandbox buy only the mints that Tokens names.
	OnlyListedTokens bool          `json:"onlyListedTokens,omitempty"`
	Approval         *ApprovalRule `json:"approval,omitempty"`
	Trading          *TradingRule  `json:"trading,omitempty"`
	// AssertOnChain has each action fail on chain if it takes more than was reserved. The default is true with Jupiter enabled.
	AssertOnChain *bool `json:"assertOnChain,omitempty"`
}

// ProgramRule enables one program. A nil list stands for the registry's default, and an empty one for none.
type ProgramRule struct {
	ProgramID string `json:"programId"`
	Name      string `json:"name,omitempty"`
	Enabled   bool   `json:"enabled"`
	// Instructions is what an agent may call. The default is the program's safe set.
	Instructions []string      `json:"instructions,omitzero"`
	SpendLimit   *LamportLimit `json:"spendLimit,omitempty"`
	// Helpers is what this program may call in other programs.
	Helpers []ProgramCalls `json:"helpers,omitzero"`
	// Exits is how tokens bought through this program can always be sold.
	Exits []ProgramCalls `json:"exits,omitzero"`
	// Markets is where the program may be used, for one in which anyone can open a market.
	Markets []string `json:"markets,omitzero"`
}

// ProgramCalls names some instructions of a program.
type ProgramCalls struct {
	ProgramID    string   `json:"programId"`
	Name         string   `json:"name,omitempty"`
	Instructions []string `json:"instructions"`
}

// Limits caps the sandbox as a whole.
type Limits struct {
	// PerActionLamports and Window cap all outflow, fees included. They never stop an exit or a withdrawal.
	PerActionLamports *Amount       `json:"perActionLamports,omitempty"`
	Window            *LamportLimit `json:"window,omitempty"`
	// MaxNetworkFeeLamports caps one action's network fee.
	MaxNetworkFeeLamports *Amount `json:"maxNetworkFeeLamports,omitempty"`
	// PriorityFees is the budget for fees above the base fee. Past it, actions pass only at the base fee.
	PriorityFees *LamportLimit `json:"priorityFees,omitempty"`
	// MaxTipLamports lets the builder add one tip of up to that much to an action, for a relay of the operator's.
	// A tip counts against both limits above, and as outflow. Without it no action is tipped.
	MaxTipLamports *Amount `json:"maxTipLamports,omitempty"`
	// Loss stops the sandbox, but for exits, once its realized and unrealized loss is greater.
	Loss *LamportLimit `json:"loss,omitempty"`
}

// LamportLimit caps SOL over a rolling window.
type LamportLimit struct {
	Lamports      Amount `json:"lamports"`
	WindowSeconds int64  `json:"windowSeconds"`
}

// TokenLimit caps a token's raw units over a rolling window.
type TokenLimit struct {
	Amount        Amount `json:"amount"`
	WindowSeconds int64  `json:"windowSeconds"`
}

// TokenRule limits one mint, or AnyMint.
type TokenRule struct {
	Mint string `json:"mint"`
	// BuyLimit caps the SOL spent buying the mint.
	BuyLimit *LamportLimit `json:"buyLimit,omitempty"`
	// SpendLimit caps how much of the mint may be spent, beyond what the sandbox bought.
	SpendLimit *TokenLimit `json:"spendLimit,omitempty"`
	// MinSellPrice is the fewest lamports for which one whole token may be sold, beyond what the sandbox bought.
	MinSellPrice *Amount `json:"minSellPrice,omitempty"`
}
