// Package kamino is the venue for Kamino Lending: deposits, withdrawals and obligations.
package kamino

import (
	"embed"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
)

//go:embed programs
var files embed.FS

func init() {
	build.Register(build.Venue{Name: "kamino", Files: files, Programs: map[solana.PublicKey]build.Code{
		program: {Functions: functions, DescribePosition: describeObligation, UsualPositions: usualObligations},
	}})
}

// call lets this package's steps be methods.
type call struct{ *build.Call }
