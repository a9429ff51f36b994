package sandbox

// LiquidationSlippageBps is a liquidation's slippage unless it names one, and the most that a guardian may name.
const LiquidationSlippageBps = 500

// LiquidationRequest asks for the tokens of some sandboxes to be sold for SOL.
type LiquidationRequest struct {
	Selection
	// SlippageBps bounds each sale. A lower bound in a sandbox's rules takes its place.
	SlippageBps *int `json:"slippageBps,omitempty"`
}

// Liquidation is the progress of selling all that one sandbox holds.
type Liquidation struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Done is false while sales are under way or yet to start: ask again under the same idempotency key.
	Done bool `json:"done"`
	// Actions are the sales so far, those that failed included.
	Actions []Record `json:"actions"`
	// Remaining lists what could not be sold, once Done is true.
	Remaining []Leftover `json:"remaining"`
	// MayStillLand lists the ids of other actions that are signed and have no outcome yet. They may buy more.
	MayStillLand []string `json:"mayStillLand,omitempty"`
	// Error says what is holding up one that is not done, if something is.
	Error string `json:"error,omitempty"`
}
