package journal

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/baseline"
)

// Kind says what a line does to its asset.
type Kind string

// A Give line hands the cost of its units on to the Take line that follows it, as in a swap with no SOL side.
const (
	// Cash has no asset.
	Cash     Kind = "cash"
	Buy      Kind = "buy"
	Sell     Kind = "sell"
	Receive  Kind = "receive"
	Pay      Kind = "pay"
	Withdraw Kind = "withdraw"
	Give     Kind = "give"
	Take     Kind = "take"
	// Revalue belongs to no transaction.
	Revalue Kind = "revalue"
)

func (k Kind) adds() bool { return k == Buy || k == Receive || k == Take }

// Asset is a mint, or after "lent:" a mint whose tokens a lending program keeps for the sandbox.
type Asset string

const lentPrefix = "lent:"

// LentSOL counts in lamports, and is always worth as many.
var LentSOL = Asset(baseline.WrappedSOL.String()).lent()

func (a Asset) lent() Asset { return lentPrefix + a }

// IsLent reports whether a lending program keeps the asset.
func (a Asset) IsLent() bool { return strings.HasPrefix(string(a), lentPrefix) }

// Mint is the asset's token.
func (a Asset) Mint() string { return strings.TrimPrefix(string(a), lentPrefix) }

// Origin is the record that a line comes from.
type Origin struct {
	SandboxID, ActionID uuid.UUID
	// AgentID is zero for the owner's actions and for external records.
	AgentID uuid.UUID
	// At puts the line in a period: when the action was signed, or else when its record was made.
	At   time.Time
	Slot uint64
}

// Line is what one transaction did to one asset, or to SOL alone.
type Line struct {
	Origin
	// Number is the line's place in its transaction.
	Number int
	Kind   Kind
	Asset  Asset
	// Units is how much of the asset moved, in either direction.
	Units *big.Int
	// Bought and Deposited are what Apply added to the asset's position, so that Undo can take it back.
	Bought, Deposited *big.Int
	Figures           Figures
}

// Sort puts one sandbox's lines in the order in which they are costed. A node does not say in which order the
// transactions of one slot ran, so there what adds to a holding comes before what takes from it.
func Sort(lines []*Line) {
	adds, takes := map[uuid.UUID]int{}, map[uuid.UUID]int{}
	for _, line := range lines {
		if line.Kind.adds() {
			adds[line.ActionID] = 1
		} else if line.Asset != "" {
			takes[line.ActionID] = 1
		}
	}
	slices.SortFunc(lines, func(a, b *Line) int {
		if a.Slot != b.Slot {
			return cmp.Compare(a.Slot, b.Slot)
		}
		return cmp.Or(cmp.Compare(takes[a.ActionID]-adds[a.ActionID], takes[b.ActionID]-adds[b.ActionID]),
			bytes.Compare(a.ActionID[:], b.ActionID[:]), cmp.Compare(a.Number, b.Number))
	})
}
