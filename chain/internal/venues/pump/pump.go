// Package pump is the venue for Pump.fun's bonding curves and PumpSwap's pools.
package pump

import (
	"embed"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
)

//go:embed programs
var files embed.FS

func init() {
	build.Register(build.Venue{Name: "pump", Files: files, Programs: map[solana.PublicKey]build.Code{
		pumpProgram:     {Functions: pumpFunctions, Swaps: swapper},
		pumpSwapProgram: {Functions: pumpSwapFunctions, Swaps: swapper},
	}})
}

// call lets this package's steps be methods.
type call struct{ *build.Call }
