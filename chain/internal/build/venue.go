package build

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/chain/internal/onchain"
)

// Venue is a built-in protocol.
type Venue struct {
	Name string
	// Files holds a folder "programs", laid out as an operator's is: one folder for each program.
	Files fs.FS
	// Programs gives the code of those of the venue's programs that have any, by program id.
	Programs map[solana.PublicKey]Code
}

// Code is what a venue does for a program beyond what the program's files say. Each field is optional.
type Code struct {
	// Functions are what the call action offers.
	Functions []Function
	// Swaps lets the swap action trade through the program.
	Swaps *Swapper
	// DescribePosition replaces the IDL's fields of a position. It returns a nil map to keep them.
	DescribePosition func(ctx context.Context, reader onchain.Reader, minSlot uint64, description *idl.IDL, data []byte) (map[string]any, error)
	// UsualPositions gives the addresses at which a wallet's positions mostly are, which can be read without a search.
	UsualPositions func(wallet solana.PublicKey) []solana.PublicKey
}

// Only Register writes these, before main starts, so they need no lock.
var (
	venues     []Venue
	registered = map[solana.PublicKey]Code{}
)

// Register adds a venue to every registry that is loaded later. Call it from the init function of the venue's package.
func Register(venue Venue) {
	for id, code := range venue.Programs {
		if _, taken := registered[id]; taken {
			panic(fmt.Sprintf("the venue %s claims the program %s, which another venue has", venue.Name, id))
		}
		registered[id] = code
	}
	venues = append(venues, venue)
	slices.SortFunc(venues, func(a, b Venue) int { return strings.Compare(a.Name, b.Name) })
}

// Venues lists the registered venues by name.
func Venues() []Venue { return slices.Clone(venues) }

// Code gives what a venue registered for the program. It is empty for any other, even an added one with the same id.
func (p *Program) Code() Code {
	if p.Policy == nil || p.Policy.Added {
		return Code{}
	}
	return registered[p.ID]
}
