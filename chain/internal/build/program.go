package build

import (
	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
)

// Program is what the builder knows of a program. One of the baseline has Baseline, one that is only decoded has IDL
// and no Recipes, and any other has IDL, Policy and Recipes.
type Program struct {
	ID   solana.PublicKey
	Name string

	Baseline *baseline.Program
	IDL      *idl.IDL
	Policy   *policy.Policy
	Recipes  *fill.Recipes
}

// Programs is the registry as the builder reads it.
type Programs interface {
	Lookup(nameOrID string) (*Program, bool)
	ByID(id solana.PublicKey) (*Program, bool)
	All() []*Program
}
