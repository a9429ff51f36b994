// Package jupiter reads and checks the bytes of a call of Jupiter's program. The builder uses it on what Jupiter's API
// answers, and the guard on what would be signed.
package jupiter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/lookup"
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

// Hint goes with the refusal of a route.
const Hint = "Nothing was signed. Try again, or with another amount, for another route. If this lasts, tell the operator."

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

// WithQuote gives a copy of a call that Read accepts, with another quote.
func WithQuote(call solana.Instruction, quote uint64) solana.Instruction {
	data, _ := call.Data() // Read has had it.
	route, _ := Read(solana.AccountMetaSlice(call.Accounts()).GetKeys(), data)
	withTables, _ := call.(lookup.Instruction)
	withTables.GenericInstruction = solana.NewInstruction(ID, call.Accounts(), WithBounds(data, quote, route.SlippageBps))
	return withTables
}

// Least is the output below which the call fails.
func (r *Route) Least() uint64 { return share(r.Quote, uint64(Whole-min(r.SlippageBps, Whole)), Whole) }

// SlippageFor gives the largest slippage under which a quote still pays least, which must not be above it.
func SlippageFor(quote, least uint64) uint64 { return share(Whole, quote-least, quote) }

// share is amount * part / whole, rounded down, for a part that is at most the whole.
func share(amount, part, whole uint64) uint64 {
	high, low := bits.Mul64(amount, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}

// Trades reports whether an account is one of the route's two ends.
func (r *Route) Trades(account solana.PublicKey) bool {
	return account == r.Source.Account || account == r.Destination.Account
}

// OtherAccount finds, among the call's accounts, the wallet's associated account for one of the mints, but for the two ends.
func (r *Route) OtherAccount(wallet solana.PublicKey, accounts, mints []solana.PublicKey) (solana.PublicKey, bool) {
	for _, mint := range mints {
		for _, program := range [...]solana.PublicKey{baseline.Token, baseline.Token2022} {
			if address := associated(wallet, program, mint); !r.Trades(address) && slices.Contains(accounts, address) {
				return address, true
			}
		}
	}
	return solana.PublicKey{}, false
}

// UsesOther is the flaw of a route that names a third token account of the wallet.
func UsesOther(account solana.PublicKey) string {
	return fmt.Sprintf("names %s, another token account of the sandbox", account)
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
	case r.Source.Mint == baseline.WrappedSOL2022 || r.Destination.Mint == baseline.WrappedSOL2022:
		// It counts as SOL, so the route would be an exit. But hardly any pool has it, so an accomplice's would set the price.
		return "trades Token-2022's wrapped SOL"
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
	return baseline.IsTokenProgram(s.Program) && s.Account == associated(wallet, s.Program, s.Mint)
}

func associated(wallet, program, mint solana.PublicKey) solana.PublicKey {
	address, _ := policy.Derive(baseline.AssociatedToken, wallet[:], program[:], mint[:])
	return address
}
