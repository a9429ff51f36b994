package policy

import (
	"slices"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Ref finds an address in a call: an account by position, an argument, or an address derived from those.
type Ref struct {
	// Name is the reference as the policy spells it.
	Name string
	Kind RefKind
	// Index is a position. Among remaining accounts, a negative one counts from the end.
	Index int
	// Named is how many accounts come before the remaining ones.
	Named int
	// Optional is set where the program reads its own id, or a missing option, as "nobody".
	Optional bool
	// Arg reads an argument. It gives the zero address for an option that is absent.
	Arg     func(data []byte) (solana.PublicKey, bool)
	Derived *Derivation
}

// RefKind says where a Ref looks.
type RefKind uint8

// The kinds of reference.
const (
	RefAccount RefKind = iota + 1
	RefRemaining
	RefAllRemaining
	RefArg
	RefDerived
)

// Derivation is a program-derived address.
type Derivation struct {
	Program solana.PublicKey
	Seeds   []Seed
}

// Seed is constant Bytes, or the address that From finds.
type Seed struct {
	Bytes []byte
	From  *Ref
}

// Resolve gives the one address that the reference stands for in a call.
func (r *Ref) Resolve(accounts []solana.PublicKey, data []byte) (solana.PublicKey, bool) {
	switch r.Kind {
	case RefAccount:
		if r.Index < len(accounts) {
			return accounts[r.Index], true
		}
	case RefRemaining:
		remaining, index := r.Remaining(accounts), r.Index
		if index < 0 {
			index += len(remaining)
		}
		if index >= 0 && index < len(remaining) {
			return remaining[index], true
		}
	case RefArg:
		return r.Arg(data)
	case RefDerived:
		return r.Derived.address(accounts, data)
	case RefAllRemaining:
	}
	return solana.PublicKey{}, false
}

// Remaining gives the accounts after those that the IDL names.
func (r *Ref) Remaining(accounts []solana.PublicKey) []solana.PublicKey {
	return accounts[min(r.Named, len(accounts)):]
}

// Covers reports whether any of the references stands for address in a call.
func Covers(refs []Ref, accounts []solana.PublicKey, data []byte, address solana.PublicKey) bool {
	for i := range refs {
		if refs[i].Kind == RefAllRemaining && slices.Contains(refs[i].Remaining(accounts), address) {
			return true
		}
		if found, ok := refs[i].Resolve(accounts, data); ok && found == address {
			return true
		}
	}
	return false
}

func (d *Derivation) address(accounts []solana.PublicKey, data []byte) (solana.PublicKey, bool) {
	seeds := make([][]byte, len(d.Seeds))
	for i, seed := range d.Seeds {
		seeds[i] = seed.Bytes
		if seed.From != nil {
			from, ok := seed.From.Resolve(accounts, data)
			if !ok {
				return solana.PublicKey{}, false
			}
			seeds[i] = from[:]
		}
	}
	return Derive(d.Program, seeds...)
}

const cachedAddresses = 1 << 16

// A derivation costs more than all the rest of a verdict, and the same few come back again and again.
var derived, _ = lru.New[string, solana.PublicKey](cachedAddresses)

// Derive gives a program-derived address, from a cache when it can.
func Derive(program solana.PublicKey, seeds ...[]byte) (solana.PublicKey, bool) {
	// The runtime hashes the seeds end to end, so where one stops makes no difference to the address.
	key := append(make([]byte, 0, 160), program[:]...)
	for _, seed := range seeds {
		key = append(key, seed...)
	}
	if address, ok := derived.Get(string(key)); ok {
		return address, true
	}
	address, _, err := solana.FindProgramAddress(slices.Clip(seeds), program)
	if err != nil {
		return solana.PublicKey{}, false
	}
	derived.Add(string(key), address)
	return address, true
}
