// Package jupiter reads and checks the bytes of a call of Jupiter's program. The builder uses it on what Jupiter's API
// answers, and the guard on what would be signed.
package jupiter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
)

// ID is the program's address.
var ID = solana.MustPublicKeyFromBase58("JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4")

// The two instructions that Paddock signs. Both spend an exact amount, and have their bounds ahead of the plan.
const (
	// Direct trades from the wallet's own accounts.
	Direct = "routeV2"
	// Shared trades from Jupiter's, so the tokens between two hops need no account of the wallet.
	Shared = "sharedAccountsRouteV2"
)

// Whole is 100%, in basis points.
const Whole = 10_000

// Where each argument is, from the first.
const (
	amountAt, quoteAt, slippageAt, platformFeeAt, positiveSlippageAt = 0, 8, 16, 18, 20

	argsSize = 22
)

// layout says where an instruction keeps its arguments, and each of its accounts.
type layout struct {
	name          string
	discriminator []byte
	args          int
	// mints is the first of the two mints and their two token programs. second is zero where there is none.
	authority, source, destination, mints, second, named int
}

var layouts = [...]layout{
	{name: Direct, discriminator: []byte{187, 100, 250, 204, 49, 196, 175, 20}, args: 8, source: 1, destination: 2, mints: 3, second: 7, named: 10},
	{name: Shared, discriminator: []byte{209, 152, 83, 147, 124, 254, 216, 233}, args: 9, authority: 1, source: 2, destination: 5, mints: 6, named: 12},
}

func layoutOf(data []byte) *layout {
	for i := range layouts {
		if l := &layouts[i]; bytes.HasPrefix(data, l.discriminator) && len(data) >= l.args+argsSize {
			return l
		}
	}
	return nil
}

// Side is one end of a route.
type Side struct{ Account, Mint, Program solana.PublicKey }

// Route is what a call says besides its plan.
type Route struct {
	Name                string
	Authority           solana.PublicKey
	Source, Destination Side
	// SecondDestination takes the output in place of Destination, unless it is ID.
	SecondDestination solana.PublicKey
	// The call spends Amount, and fails if it pays less than Quote less SlippageBps.
	Amount, Quote uint64
	SlippageBps   uint16
	// PlatformFeeBps is a share of the trade, and PositiveSlippageBps of what it pays above Quote. Both go to a stranger.
	PlatformFeeBps, PositiveSlippageBps uint16
}

// Read fails for any instruction but Direct and Shared, and for one that is cut short.
func Read(accounts []solana.PublicKey, data []byte) (Route, bool) {
	l := layoutOf(data)
	if l == nil || len(accounts) < l.named {
		return Route{}, false
	}
	args, numbers := data[l.args:], binary.LittleEndian
	route := Route{
		Name: l.name, Authority: accounts[l.authority], SecondDestination: ID,
		Source:      Side{accounts[l.source], accounts[l.mints], accounts[l.mints+2]},
		Destination: Side{accounts[l.destination], accounts[l.mints+1], accounts[l.mints+3]},
		Amount:      numbers.Uint64(args[amountAt:]), Quote: numbers.Uint64(args[quoteAt:]), SlippageBps: numbers.Uint16(args[slippageAt:]),
		PlatformFeeBps: numbers.Uint16(args[platformFeeAt:]), PositiveSlippageBps: numbers.Uint16(args[positiveSlippageAt:]),
	}
	if l.second > 0 {
		route.SecondDestination = accounts[l.second]
	}
	return route, true
}

// WithBounds gives a copy of the data of a call that Read accepts, with another quote and slippage.
func WithBounds(data []byte, quote uint64, slippageBps uint16) []byte {
	data = slices.Clone(data)
	args := data[layoutOf(data).args:]
	binary.LittleEndian.PutUint64(args[quoteAt:], quote)
	binary.LittleEndian.PutUint16(args[slippageAt:], slippageBps)
	return data
}

// Flaw completes "The route ..." for one that is not wholly the wallet's own trade. It is empty for a sound one.
func (r *Route) Flaw(wallet solana.PublicKey) string {
	switch {
	case r.Authority != wallet:
		return fmt.Sprintf("has %s as its authority, and not the wallet", r.Authority)
	case !r.Source.isAssociated(wallet):
		return fmt.Sprintf("spends from %s, which is not the wallet's associated account for %s", r.Source.Account, r.Source.Mint)
	case !r.Destination.isAssociated(wallet):
		return fmt.Sprintf("pays %s, which is not the wallet's associated account for %s", r.Destination.Account, r.Destination.Mint)
	case r.Source.Mint == r.Destination.Mint:
		return "ends in the token that it starts with"
	// Naming the destination twice sends the output nowhere else.
	case r.SecondDestination != ID && r.SecondDestination != r.Destination.Account:
		return fmt.Sprintf("has a second destination, %s", r.SecondDestination)
	case r.PlatformFeeBps > 0:
		return fmt.Sprintf("takes a platform fee of %d bps", r.PlatformFeeBps)
	case r.PositiveSlippageBps > 0:
		return fmt.Sprintf("takes a fee of %d bps of what it pays above its quote", r.PositiveSlippageBps)
	case r.SlippageBps > Whole:
		return fmt.Sprintf("has a slippage of %d bps", r.SlippageBps)
	}
	return ""
}

func (s Side) isAssociated(wallet solana.PublicKey) bool {
	address, _ := policy.Derive(baseline.AssociatedToken, wallet[:], s.Program[:], s.Mint[:])
	return baseline.IsTokenProgram(s.Program) && s.Account == address
}
