// Package venues lists the built-in protocols. A new one is a folder here and a line below.
package venues

import (
	_ "paddock/chain/internal/venues/jupiter" // Jupiter
	_ "paddock/chain/internal/venues/kamino"  // Kamino Lending
	_ "paddock/chain/internal/venues/pump"    // Pump.fun and PumpSwap
	_ "paddock/chain/internal/venues/raydium" // Raydium AMM v4
)
