package sandbox

// Meter names one thing that actions use up. Every meter is counted whether or not the rules limit it,
// so that a limit signed later sees what was already spent.
type Meter string

// The meters that every sandbox has.
const (
	// MeterOutflow counts lamports that leave the sandbox, fees included.
	MeterOutflow Meter = "outflow"
	// MeterPriorityFees counts fees above the base fee.
	MeterPriorityFees Meter = "priority-fees"
)

// ProgramMeter counts lamports spent through a program.
func ProgramMeter(programID string) Meter { return Meter("program:" + programID) }

// BuyMeter counts lamports spent buying a mint.
func BuyMeter(mint string) Meter { return Meter("buy:" + mint) }

// TokenMeter counts the raw units spent of a mint, beyond those that the sandbox bought.
func TokenMeter(mint string) Meter { return Meter("token:" + mint) }

// Charges is what one action takes from each meter.
type Charges map[Meter]Amount

// SOL stands for the wallet's own lamports among the mints of Debits.
const SOL = "SOL"

// Debits is the most that one action takes from the wallet's balance of each mint, or of SOL.
type Debits map[string]Amount

// Window asks for a meter's sum over the last Seconds.
type Window struct {
	Meter   Meter
	Seconds int64
}

// Usage is what a sandbox has used, as far as one decision needs it.
type Usage struct {
	// Settled is each window's sum over actions whose landing has been read.
	Settled Charges
	// Reserved is the worst case of actions that are signed and not settled.
	Reserved Charges
	// InFlight is what other actions may still take from the balances that the trial saw.
	InFlight Debits
	// Acquired is, for each mint, how much the sandbox bought and still has.
	Acquired map[string]Amount
	// HoldsBought is set while the sandbox still has some of any mint that it bought.
	HoldsBought bool
}

// LimitStatus says how much of one limit is left.
type LimitStatus struct {
	Meter Meter `json:"meter"`
	// Label describes the limit in a few words.
	Label         string `json:"label"`
	Program       string `json:"program,omitempty"`
	Mint          string `json:"mint,omitempty"`
	Cap           Amount `json:"cap"`
	WindowSeconds int64  `json:"windowSeconds"`
	Used          Amount `json:"used"`
	Reserved      Amount `json:"reserved"`
	Remaining     Amount `json:"remaining"`
}
