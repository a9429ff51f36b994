package sandbox

import "time"

// ReportGroupings lists what a report's rows can stand for. The first is the default.
func ReportGroupings() []string { return []string{"sandbox", "mint", "agent", "day", "hour"} }

// ReportOwner is the key, in a report by agent, of the row for the owner's actions and for deposits.
const ReportOwner = "owner"

// ReportQuery asks for a statement of an owner's sandboxes.
type ReportQuery struct {
	// From and Until are any text that ParseSince reads, or empty for no bound. Until is exclusive.
	From, Until string
	// By is one of ReportGroupings.
	By string
	// Labels keeps sandboxes that have all of them, and Sandbox the one with this id or name.
	Labels  []string
	Sandbox string
}

// Report is a statement of profit and loss.
type Report struct {
	From   *time.Time  `json:"from"`
	Until  *time.Time  `json:"until"`
	By     string      `json:"by"`
	Rows   []ReportRow `json:"rows"`
	Totals Statement   `json:"totals"`
	// DepositsPending is true when a wallet holds what its records do not yet account for.
	DepositsPending bool `json:"depositsPending"`
	// Warnings says what the report lacks, or could not check.
	Warnings []string `json:"warnings"`
}

// ReportRow is the statement of one sandbox, mint, agent, day or hour.
type ReportRow struct {
	// Key is a sandbox's id, a mint or SOL, an agent's id or ReportOwner, or a date or an hour in UTC.
	Key string `json:"key"`
	// Name is the sandbox's or the agent's.
	Name string `json:"name,omitempty"`
	// Lent marks the row of a mint's tokens that a lending program keeps.
	Lent bool `json:"lent,omitempty"`
	Statement
}

// Statement is what happened to some SOL in a period. Wrapped SOL counts as SOL. To the lamport,
//
//	Closing = Opening + Deposits - Withdrawals - Payments - NetworkFees - Tips - Rent - Purchases + Sales + Income
//	Sales + Income - Purchases = Realized + UncostedSales - CostSent - (ClosingCost - OpeningCost)
type Statement struct {
	OpeningLamports  Delta `json:"openingLamports"`
	DepositsLamports Delta `json:"depositsLamports"`
	// WithdrawalsLamports went to the owner, and PaymentsLamports to anyone else.
	WithdrawalsLamports Delta `json:"withdrawalsLamports"`
	PaymentsLamports    Delta `json:"paymentsLamports"`
	// NetworkFeesLamports counts only the fees that the sandbox paid.
	NetworkFeesLamports Delta `json:"networkFeesLamports"`
	TipsLamports        Delta `json:"tipsLamports"`
	// RentLamports went into accounts, less what came back from them.
	RentLamports Delta `json:"rentLamports"`
	// PurchasesLamports and SalesLamports include SOL that was lent and taken back.
	PurchasesLamports Delta `json:"purchasesLamports"`
	SalesLamports     Delta `json:"salesLamports"`
	// IncomeLamports is what programs paid, or took, with no token in return.
	IncomeLamports  Delta `json:"incomeLamports"`
	ClosingLamports Delta `json:"closingLamports"`

	// RealizedLamports is what bought tokens were sold for, less their average cost, plus income.
	RealizedLamports Delta `json:"realizedLamports"`
	// UnrealizedLamports is the value less the cost of the bought tokens that are held at the end.
	UnrealizedLamports       Delta `json:"unrealizedLamports"`
	UnrealizedChangeLamports Delta `json:"unrealizedChangeLamports"`
	// ProfitLamports is realized profit and the change in unrealized profit, less network fees and tips.
	ProfitLamports Delta `json:"profitLamports"`
	// VenueFeesLamports is part of purchases, or was taken off sales.
	VenueFeesLamports Delta `json:"venueFeesLamports"`

	// OpeningCostLamports and ClosingCostLamports are the cost of what is held or lent.
	OpeningCostLamports Delta `json:"openingCostLamports"`
	ClosingCostLamports Delta `json:"closingCostLamports"`
	// CostSentLamports is the cost of tokens that were withdrawn or paid away.
	CostSentLamports Delta `json:"costSentLamports"`
	// Deposited tokens have no known cost. UncostedSalesLamports is what they were sold for, and UncostedValueLamports
	// the value of those that are held at the end. Neither is profit.
	UncostedSalesLamports Delta `json:"uncostedSalesLamports"`
	UncostedValueLamports Delta `json:"uncostedValueLamports"`
	// UnpricedCostLamports is the cost of the holdings that have no price at the end.
	UnpricedCostLamports Delta `json:"unpricedCostLamports"`
	// ValueLamports is the closing SOL and all holdings. One that has no price counts at its cost.
	ValueLamports        Delta `json:"valueLamports"`
	OpeningValueLamports Delta `json:"openingValueLamports"`
	Landings             int64 `json:"landings"`
}

// Profit is how a sandbox has done since its start.
type Profit struct {
	// ProfitLamports is realized and unrealized profit, less FeesLamports, which is network fees and tips.
	ProfitLamports     Delta `json:"profitLamports"`
	RealizedLamports   Delta `json:"realizedLamports"`
	UnrealizedLamports Delta `json:"unrealizedLamports"`
	FeesLamports       Delta `json:"feesLamports"`
	// UnpricedCostLamports is the cost of the holdings that have no price, and so no unrealized profit.
	UnpricedCostLamports Amount `json:"unpricedCostLamports,omitempty"`
}

// Deposit names a confirmed transaction that paid some of an owner's sandboxes.
type Deposit struct {
	Signature string `json:"signature"`
}

// NearLimit is a limit that one sandbox has nearly used.
type NearLimit struct {
	SandboxID   string `json:"sandboxId"`
	SandboxName string `json:"sandboxName"`
	LimitStatus
}
