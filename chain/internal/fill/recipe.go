package fill

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/names"
)

// Recipes holds a recipe for each instruction of one program. It is safe for concurrent use.
type Recipes struct {
	recipes map[*idl.Instruction]*Recipe
	stable  []*idl.Layout
}

// For gives an instruction's recipe.
func (r *Recipes) For(instruction *idl.Instruction) *Recipe { return r.recipes[instruction] }

// IsStable reports whether accounts of a type change so seldom that they may be cached for a short time.
func (r *Recipes) IsStable(layout *idl.Layout) bool {
	return r != nil && slices.Contains(r.stable, layout)
}

// Recipe says where each account of one instruction comes from.
type Recipe struct {
	Instruction *idl.Instruction
	// Defaults holds the arguments that may be left out, by name.
	Defaults map[string]json.RawMessage

	program solana.PublicKey
	unsent  []string
	// slots holds the IDL's accounts, then up to passed those that follow them, then helpers that only rules name.
	slots  []slot
	passed int
	index  map[string]int
}

type slot struct {
	idl.Account
	// rule is nil for an account that must be given. when, if set, says whether the account is passed at all.
	rule, when *Expr
	// opens marks a rule that names a token account to create.
	opens bool
}

// Slot describes one account of an instruction.
type Slot struct {
	idl.Account
	// Rule is empty for an account that must be given.
	Rule string
}

// Slots lists the accounts in the order that they are passed.
func (r *Recipe) Slots() []Slot {
	slots := make([]Slot, r.passed)
	for i, s := range r.slots[:r.passed] {
		slots[i] = Slot{Account: s.Account}
		slots[i].Name = r.label(i)
		if s.rule != nil {
			slots[i].Rule = s.rule.text
		}
		if s.when != nil {
			slots[i].Rule = "when(" + s.when.text + ", " + slots[i].Rule + ")"
		}
	}
	return slots
}

// label is the shortest name that finds the slot.
func (r *Recipe) label(i int) string {
	s := &r.slots[i]
	if r.index[names.Fold(s.Name)] == i {
		return s.Name
	}
	return s.Group + "." + s.Name
}

// Position finds an account by any of its names. The IDL's accounts come first, then those beyond it.
func (r *Recipe) Position(name string) (int, bool) {
	i, ok := r.index[names.Fold(name)]
	return i, ok && i < r.passed
}

// Missing names the accounts that must be given besides those at the given positions.
func (r *Recipe) Missing(given map[int]solana.PublicKey) []string {
	return r.missing(given, 0, r.passed)
}

// MissingFor is Missing for the account at one position alone.
func (r *Recipe) MissingFor(given map[int]solana.PublicKey, position int) []string {
	return r.missing(given, position, position+1)
}

func (r *Recipe) missing(given map[int]solana.PublicKey, from, to int) []string {
	known := make([]bool, len(r.slots))
	for i := range given {
		known[i] = true
	}
	var missing []string
	for r.spread(known); slices.Contains(known[from:to], false); r.spread(known) {
		needed := make([]bool, len(r.slots))
		for i := from; i < to; i++ {
			r.need(i, known, needed)
		}
		next := r.mostUseful(needed)
		known[next] = true
		missing = append(missing, r.label(next))
	}
	return missing
}

// spread marks every slot that follows from those known.
func (r *Recipe) spread(known []bool) {
	isKnown := func(name string) bool {
		i, ok := r.index[name]
		return ok && known[i]
	}
	for changed := true; changed; {
		changed = false
		for i, s := range r.slots {
			if !known[i] && s.rule != nil && s.rule.follows(isKnown) {
				known[i], changed = true, true
			}
		}
	}
}

// need marks an unknown slot and the unknown slots that its rule names.
func (r *Recipe) need(i int, known, needed []bool) {
	if known[i] || needed[i] {
		return
	}
	needed[i] = true
	if rule := r.slots[i].rule; rule != nil {
		rule.walk(func(e *Expr) {
			if j, ok := r.index[e.name]; ok {
				r.need(j, known, needed)
			}
		})
	}
}

// mostUseful picks the account to ask for: one with no rule or else, among some that follow from each other,
// a mint, which is what an agent knows.
func (r *Recipe) mostUseful(needed []bool) int {
	for _, fits := range []func(slot) bool{
		func(s slot) bool { return s.rule == nil },
		func(s slot) bool { return strings.HasSuffix(names.Fold(s.Name), "mint") },
	} {
		for i, s := range r.slots[:r.passed] {
			if needed[i] && fits(s) {
				return i
			}
		}
	}
	return slices.Index(needed, true)
}

// follows reports whether the expression can be worked out from the known names.
func (e *Expr) follows(known func(name string) bool) bool {
	if e.name != "" {
		return isBuiltIn(e.name) || known(e.name)
	}
	if e.function == "or" {
		return slices.ContainsFunc(e.args, func(arg *Expr) bool { return arg.follows(known) })
	}
	return !slices.ContainsFunc(e.args, func(arg *Expr) bool { return !arg.follows(known) })
}

func isBuiltIn(name string) bool {
	return name == nameWallet || name == nameProgram || name == nameArgs || name == nameNone
}
