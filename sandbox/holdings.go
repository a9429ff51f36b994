package sandbox

import "time"

// Holdings is what a sandbox has as of a slot.
type Holdings struct {
	AsOfSlot uint64 `json:"asOfSlot"`
	// Sol is the wallet's balance in lamports.
	Sol       Amount         `json:"sol"`
	Tokens    []TokenHolding `json:"tokens"`
	Positions []Position     `json:"positions"`
	// Stale is true when the chain could not be read just now, so that this is the last snapshot.
	Stale bool `json:"stale,omitempty"`
	// Warnings names what could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// TokenHolding is the balance of one mint over all the sandbox's token accounts. Wrapped SOL includes lamports that
// were never synced, and those at the address of an associated account that is not open.
type TokenHolding struct {
	Mint     string `json:"mint"`
	Amount   Amount `json:"amount"`
	Decimals uint8  `json:"decimals"`
	// AcquiredBySandbox is true once a buy of the mint has landed.
	AcquiredBySandbox bool `json:"acquiredBySandbox"`
	// FrozenAmount is the part of Amount in accounts that the token's issuer has frozen.
	FrozenAmount Amount `json:"frozenAmount,omitempty"`
	// CostLamports is the average cost of the units that the sandbox bought, or null if it bought none of them.
	// The rest are DepositedAmount, and have no known cost.
	CostLamports    *Amount `json:"costLamports"`
	DepositedAmount Amount  `json:"depositedAmount,omitempty"`
	// ValueLamports is what selling all that is not frozen would bring now, or null if there is no price.
	ValueLamports *Amount `json:"valueLamports"`
	MintTraits
}

// Position is an account in which a program keeps something for the sandbox, such as a deposit.
type Position struct {
	Program string         `json:"program"`
	Account string         `json:"account"`
	Label   string         `json:"label"`
	Decoded map[string]any `json:"decoded,omitempty"`
	// Raw is the account's data in base64, on request.
	Raw string `json:"raw,omitempty"`
}

// BalancePoint is a sandbox's balances at one moment, for charts.
type BalancePoint struct {
	At   time.Time `json:"at"`
	Slot uint64    `json:"slot"`
	// Sol is the wallet's balance in lamports.
	Sol Amount `json:"sol"`
	// Tokens holds the amount of each mint, up to a limit that favours those the sandbox bought.
	Tokens map[string]Amount `json:"tokens,omitempty"`
}
