package fill

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

// document is a fills.json.
type document struct {
	// Stable names the account types that may be cached.
	Stable []string `json:"stable"`
	// Unsent names flags at the end of an instruction that are sent only when given, as the makers' clients do.
	Unsent []string `json:"unsent"`
	// Aliases gives an account a second name, in instructions that have no account of that name.
	Aliases map[string]string `json:"aliases"`
	// Accounts holds rules for every instruction. One that names no account is a helper for other rules.
	Accounts rules `json:"accounts"`
	// Instructions is keyed by one name, or by several with commas between.
	Instructions map[string]section `json:"instructions"`
}

type section struct {
	Args      map[string]json.RawMessage `json:"args"`
	Accounts  rules                      `json:"accounts"`
	Remaining []struct {
		Name     string `json:"name"`
		Address  *Expr  `json:"address"`
		When     *Expr  `json:"when"`
		Writable bool   `json:"writable"`
	} `json:"remaining"`
}

type rules map[string]*Expr

// find gives the rule for a folded name.
func (r rules) find(folded string) (name string, rule *Expr) {
	for name, rule := range r {
		if names.Fold(name) == folded {
			return name, rule
		}
	}
	return "", nil
}

// UnmarshalText parses a rule.
func (e *Expr) UnmarshalText(text []byte) error {
	parsed, err := parseExpr(string(text))
	if err == nil {
		*e = *parsed
	}
	return err
}

// Compile makes a program's recipes from its IDL and its fills.json, which may be empty.
func Compile(program solana.PublicKey, description *idl.IDL, fills []byte) (*Recipes, error) {
	var doc document
	if len(fills) > 0 {
		if err := strictjson.Decode(fills, &doc); err != nil {
			return nil, err
		}
	}
	sections, err := doc.sections(description)
	if err != nil {
		return nil, err
	}
	all := &Recipes{recipes: make(map[*idl.Instruction]*Recipe, len(description.Instructions))}
	for _, name := range doc.Stable {
		layout, ok := description.AccountType(name)
		if !ok {
			return nil, fmt.Errorf("stable: the IDL has no account type %q", name)
		}
		all.stable = append(all.stable, layout)
	}
	used := map[string]bool{}
	for _, instruction := range description.Instructions {
		recipe, err := doc.recipe(program, instruction, sections[instruction])
		if err != nil {
			return nil, fmt.Errorf("instructions.%s: %w", names.Camel(instruction.Name), err)
		}
		all.recipes[instruction] = recipe
		for name := range recipe.index {
			used[name] = true
		}
	}
	return all, doc.checkNames(used)
}

// sections merges, for each instruction, every section that names it.
func (d *document) sections(description *idl.IDL) (map[*idl.Instruction]section, error) {
	merged := map[*idl.Instruction]section{}
	for _, key := range slices.Sorted(maps.Keys(d.Instructions)) {
		for name := range strings.SplitSeq(key, ",") {
			instruction, ok := description.Instruction(name)
			if !ok {
				return nil, fmt.Errorf("instructions: the IDL has no instruction %q", strings.TrimSpace(name))
			}
			sum, part := merged[instruction], d.Instructions[key]
			if sum.Args == nil {
				sum.Args, sum.Accounts = map[string]json.RawMessage{}, rules{}
			}
			maps.Copy(sum.Args, part.Args)
			maps.Copy(sum.Accounts, part.Accounts)
			sum.Remaining = append(sum.Remaining, part.Remaining...)
			merged[instruction] = sum
		}
	}
	return merged, nil
}

// checkNames catches a misspelling among the shared rules, which would otherwise just never apply.
func (d *document) checkNames(used map[string]bool) error {
	isUsed := func(name string) bool { return used[name] }
	for _, name := range slices.Sorted(maps.Keys(d.Accounts)) {
		if unknown := d.Accounts[name].unknownName(isUsed); unknown != "" {
			return fmt.Errorf("accounts.%s: no instruction has an account %q", name, unknown)
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(d.Accounts)), slices.Sorted(maps.Keys(d.Aliases))) {
		if !isUsed(names.Fold(name)) {
			return fmt.Errorf("%q applies to no instruction", name)
		}
	}
	return nil
}

func (e *Expr) unknownName(known func(string) bool) (unknown string) {
	if e != nil {
		e.walk(func(part *Expr) {
			if part.name != "" && !part.follows(known) {
				unknown = part.text
			}
		})
	}
	return unknown
}

func (d *document) recipe(program solana.PublicKey, instruction *idl.Instruction, own section) (*Recipe, error) {
	r := &Recipe{Instruction: instruction, program: program, unsent: d.Unsent, index: map[string]int{}}
	for _, account := range instruction.Accounts {
		r.add(slot{Account: account})
	}
	for _, extra := range own.Remaining {
		if extra.Name == "" || extra.Address == nil {
			return nil, fmt.Errorf("remaining account %q needs a name and an address", extra.Name)
		}
		r.add(slot{Account: idl.Account{Name: extra.Name, Writable: extra.Writable, Optional: extra.When != nil}, rule: extra.Address, when: extra.When})
	}
	r.passed = len(r.slots)
	for i, account := range instruction.Accounts {
		r.name(account.Name, i) // An account in a group goes by its own name too.
	}
	for alias, name := range d.Aliases {
		if i, ok := r.index[names.Fold(name)]; ok {
			r.name(alias, i)
		}
	}
	for i := range instruction.Accounts {
		r.slots[i].rule = d.ruleFor(r, i, own.Accounts)
	}
	d.addHelpers(r, own.Accounts)
	if err := r.setDefaults(own.Args); err != nil {
		return nil, err
	}
	return r, r.check(own)
}

func (r *Recipe) has(folded string) bool {
	_, ok := r.index[folded]
	return ok
}

func (r *Recipe) add(s slot) {
	r.name(s.Group+s.Name, len(r.slots))
	r.slots = append(r.slots, s)
}

// name lets a name find a slot, unless it finds another already.
func (r *Recipe) name(name string, i int) {
	if folded := names.Fold(name); !r.has(folded) {
		r.index[folded] = i
	}
}

// ruleFor takes the most specific rule there is for one of the IDL's accounts.
func (d *document) ruleFor(r *Recipe, i int, own rules) *Expr {
	account := r.slots[i].Account
	for _, name := range []string{account.Group + account.Name, account.Name} {
		if found, rule := own.find(names.Fold(name)); found != "" {
			return rule
		}
	}
	if account.Address != nil {
		return fixed(*account.Address)
	}
	if _, rule := d.Accounts.find(names.Fold(account.Name)); rule != nil && d.applies(rule, r, own, 0) {
		return rule
	}
	if account.Optional {
		return reference(nameNone)
	}
	return cmp.Or(r.fromSeeds(account), r.fromRelations(account), r.byConvention(account))
}

// applies reports whether the instruction has the accounts that a shared rule needs.
func (d *document) applies(rule *Expr, r *Recipe, own rules, depth int) bool {
	return depth < maxExprDepth && rule.follows(func(name string) bool {
		if r.has(name) {
			return true
		}
		_, helper := d.helper(name, own)
		return helper != nil && d.applies(helper, r, own, depth+1)
	})
}

func (d *document) helper(folded string, own rules) (string, *Expr) {
	if name, rule := own.find(folded); rule != nil {
		return name, rule
	}
	return d.Accounts.find(folded)
}

// addHelpers gives a slot to each helper that a rule names. The list grows as it is walked.
func (d *document) addHelpers(r *Recipe, own rules) {
	for i := 0; i < len(r.slots); i++ {
		for _, expr := range []*Expr{r.slots[i].rule, r.slots[i].when} {
			if expr == nil {
				continue
			}
			expr.walk(func(e *Expr) {
				r.slots[i].opens = r.slots[i].opens || e.function == "tokenAccount"
				if e.name == "" || r.has(e.name) {
					return
				}
				if name, rule := d.helper(e.name, own); rule != nil {
					r.add(slot{Account: idl.Account{Name: name}, rule: rule})
				}
			})
		}
	}
}

func (r *Recipe) setDefaults(args map[string]json.RawMessage) error {
	for name, value := range args {
		field, ok := r.arg(name)
		if !ok {
			return fmt.Errorf("args: there is no argument %q", name)
		}
		if _, err := field.Type.Encode(value); err != nil {
			return fmt.Errorf("args.%s: %w", name, err)
		}
		if r.Defaults == nil {
			r.Defaults = map[string]json.RawMessage{}
		}
		r.Defaults[field.Name] = value
	}
	return nil
}

func (r *Recipe) arg(name string) (idl.Field, bool) {
	for _, field := range r.Instruction.Fields {
		if names.Fold(field.Name) == names.Fold(name) {
			return field, true
		}
	}
	return idl.Field{}, false
}

// check holds an instruction's own rules to naming only what it has.
func (r *Recipe) check(own section) error {
	written := slices.Collect(maps.Values(own.Accounts))
	for _, extra := range own.Remaining {
		written = append(written, extra.Address, extra.When)
	}
	for _, rule := range written {
		if unknown := rule.unknownName(r.has); unknown != "" {
			return fmt.Errorf("rule %q: there is no account %q", rule, unknown)
		}
	}
	for name := range own.Accounts {
		if !r.has(names.Fold(name)) {
			return fmt.Errorf("accounts: there is no account %q", name)
		}
	}
	return nil
}
