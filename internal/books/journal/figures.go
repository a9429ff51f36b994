// Package journal turns a landed transaction into lines of a sandbox's books, and keeps cost by mint at average cost.
// It does no I/O, and gives the same lines for the same transactions whenever it runs.
//
// [Read] makes a transaction's lines from its balances. [Positions.Apply] then costs them, in the order of [Sort].
package journal

// Figure is one column of the books. All but Landings and Unread are in lamports.
type Figure int

// For any line, and so for any sum of lines:
//
//	Change = Deposits - Withdrawals - Payments - NetworkFees - Tips - Rent - Purchases + Sales + Income
//
// and for any whole transaction:
//
//	Cost = Purchases - CostOfSales - CostWithdrawn - CostPaid
const (
	// Change is that of the sandbox's SOL, wrapped SOL included. Wallet is that of the wallet's own balance.
	Change Figure = iota
	Wallet
	Deposits
	// Withdrawals go to the owner, and Payments to anyone else.
	Withdrawals
	Payments
	NetworkFees
	Tips
	// Rent is negative when an account is closed.
	Rent
	Purchases
	Sales
	// Income is what a program paid, or took, with no token in return.
	Income
	// VenueFees are part of Purchases, or were taken off Sales.
	VenueFees
	Landings
	// Unread counts the landings whose transaction is not stored, and which have no other figure.
	Unread

	// UncostedSales is the part of Sales that deposited tokens brought. Their cost is unknown, so it is no profit.
	UncostedSales
	CostOfSales
	// CostWithdrawn is the cost of tokens that the owner's side withdrew, and CostPaid of those that were sent otherwise.
	CostWithdrawn
	CostPaid
	// Cost is the change in the cost of what is held.
	Cost

	// Only revaluations have the last three. Gain is the change in unrealized profit, UncostedValue that in the value
	// of deposited tokens, and Priced that in the part of Cost that has a price.
	Gain
	UncostedValue
	Priced

	figureCount
)

// Columns names each figure in the database.
var Columns = [figureCount]string{
	Change: "change", Wallet: "wallet", Deposits: "deposits", Withdrawals: "withdrawals", Payments: "payments",
	NetworkFees: "network_fees", Tips: "tips", Rent: "rent", Purchases: "purchases", Sales: "sales", Income: "income",
	VenueFees: "venue_fees", Landings: "landings", Unread: "unread", UncostedSales: "uncosted_sales", CostOfSales: "cost_of_sales",
	CostWithdrawn: "cost_withdrawn", CostPaid: "cost_paid",
	Cost: "cost", Gain: "gain", UncostedValue: "uncosted_value", Priced: "priced",
}

// Figures holds one of each Figure.
type Figures [figureCount]int64

// Add adds other, or with a sign of -1 takes it off.
func (f *Figures) Add(other *Figures, sign int64) {
	for i, value := range other {
		f[i] += sign * value
	}
}

// Realized is the profit of sales and of income.
func (f *Figures) Realized() int64 { return f[Sales] - f[UncostedSales] - f[CostOfSales] + f[Income] }

// Fees is what the network and relays were paid.
func (f *Figures) Fees() int64 { return f[NetworkFees] + f[Tips] }

// Profit is realized profit and the change in unrealized profit, less fees. Rent mostly comes back, so it is left out.
func (f *Figures) Profit() int64 { return f.Realized() + f[Gain] - f.Fees() }

// Value is, of figures that are summed from the start, the SOL and all holdings. One with no price counts at its cost.
func (f *Figures) Value() int64 { return f[Change] + f[Cost] + f[Gain] + f[UncostedValue] }
