// Package idl reads Anchor IDLs, in the legacy and the current format, and encodes and decodes what they describe.
//
// Decoded values are ready for JSON. Integers and floats are decimal strings, keys base58, byte strings lists of
// integers, structs maps with camelCase keys, an absent option nil, and an enum a map from its variant to its fields.
package idl

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
)

// EventTag starts the data of the call by which an Anchor program emits an event to itself.
var EventTag = []byte{0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d}

// IDL describes one program. It does not change after Parse and is safe for concurrent use.
type IDL struct {
	Name string
	// Address is zero when the IDL gives none.
	Address      solana.PublicKey
	Instructions []*Instruction
	Accounts     []*Layout
	Events       []*Layout
	// Errors names the program's custom error codes.
	Errors map[uint32]string

	instructionsByName map[string]*Instruction
}

// Layout is a discriminator followed by fields: an account type, an event, or an instruction's data.
type Layout struct {
	// Name is spelled as in the IDL.
	Name          string
	Discriminator []byte
	Fields        []Field
}

// Instruction is a layout whose fields are the arguments, and the accounts that it takes.
type Instruction struct {
	Layout
	// Accounts are in call order, with groups flattened.
	Accounts []Account

	accountsByName map[string]int
}

// Account is one account of an instruction.
type Account struct {
	// Name is in camelCase. Group is the dotted path of the groups that hold the account, mostly empty.
	Name, Group                string
	Writable, Signer, Optional bool
	// Address is set when the IDL fixes it.
	Address *solana.PublicKey
	PDA     *PDA
	// Relations names the accounts that hold this one's address in a field of the same name.
	Relations []string
}

// PDA says how an address is derived. Program is nil for the IDL's own program.
type PDA struct {
	Seeds   []Seed
	Program *Seed
}

// SeedKind says where a seed's bytes come from.
type SeedKind string

// A seed is constant, or is read from an account or an argument of the instruction.
const (
	SeedConst   SeedKind = "const"
	SeedAccount SeedKind = "account"
	SeedArg     SeedKind = "arg"
)

// Seed is one seed of a PDA.
type Seed struct {
	Kind  SeedKind
	Value []byte
	// Path is as in the IDL: "mint" for an account's address, "bonding_curve.creator" for a field of its data.
	Path string
	// Account is the account type that holds the field, when the IDL says.
	Account string
}

// Instruction finds an instruction by name, however spelled.
func (d *IDL) Instruction(name string) (*Instruction, bool) {
	found, ok := d.instructionsByName[names.Fold(name)]
	return found, ok
}

// AccountType finds an account type by name, however spelled.
func (d *IDL) AccountType(name string) (*Layout, bool) {
	folded := names.Fold(name)
	for _, layout := range d.Accounts {
		if names.Fold(layout.Name) == folded {
			return layout, true
		}
	}
	return nil, false
}

// MatchInstruction finds the instruction whose discriminator starts the data.
func (d *IDL) MatchInstruction(data []byte) (*Instruction, bool) { return match(d.Instructions, data) }

// MatchAccount finds the account type whose discriminator starts the data.
func (d *IDL) MatchAccount(data []byte) (*Layout, bool) { return match(d.Accounts, data) }

// MatchEvent finds the event whose discriminator starts the data, which holds no EventTag.
func (d *IDL) MatchEvent(data []byte) (*Layout, bool) { return match(d.Events, data) }

func (l *Layout) discriminator() []byte { return l.Discriminator }

// match prefers the longest discriminator, since custom ones can start alike.
func match[T interface{ discriminator() []byte }](candidates []T, data []byte) (best T, ok bool) {
	for _, candidate := range candidates {
		tag := candidate.discriminator()
		if bytes.HasPrefix(data, tag) && (!ok || len(tag) > len(best.discriminator())) {
			best, ok = candidate, true
		}
	}
	return best, ok
}

// AccountIndex gives the position of the first account with a name, however spelled, with or without its group.
func (i *Instruction) AccountIndex(name string) (int, bool) {
	index, ok := i.accountsByName[names.Fold(name)]
	if !ok {
		return -1, false
	}
	return index, true
}

// indexAccounts lets a whole name win over a name within a group, and an earlier account over a later.
func (i *Instruction) indexAccounts() {
	i.accountsByName = make(map[string]int, len(i.Accounts))
	for index, account := range slices.Backward(i.Accounts) {
		if account.Group != "" {
			i.accountsByName[names.Fold(account.Name)] = index
		}
	}
	for index, account := range slices.Backward(i.Accounts) {
		i.accountsByName[names.Fold(account.Group+account.Name)] = index
	}
}

// Kind is the shape of a Type.
type Kind uint8

// The kinds of type. A COption has a four-byte tag and takes its room even when absent.
const (
	Bool Kind = iota + 1
	Uint
	Int
	Float
	PublicKey
	String
	Bytes
	Vec
	Array
	Option
	COption
	Struct
	Enum
)

// Type is a type with every reference resolved. It may contain itself.
type Type struct {
	Kind Kind
	// Name is a primitive's name (u64, pubkey) or a struct's or enum's own.
	Name string
	// Len is an array's length or a number's width in bytes.
	Len      int
	Elem     *Type
	Fields   []Field
	Variants []Variant

	size    int // negative when it varies
	padding int // after a C struct's last field
	align   int // of a C struct
}

// Field is one field of a struct, or one argument.
type Field struct {
	// Name is in camelCase; a tuple's fields are named 0, 1 and so on.
	Name string
	Type *Type

	folded  string
	padding int // before a C struct's field
}

// Variant is one case of an enum.
type Variant struct {
	Name   string
	Fields []Field
}

// Size is the number of bytes that every value of the type takes, if that is fixed.
func (t *Type) Size() (int, bool) { return max(t.size, 0), t.size >= 0 }

// String spells the type as Rust does.
func (t *Type) String() string {
	switch t.Kind {
	case Vec:
		return "Vec<" + t.Elem.String() + ">"
	case Option, COption:
		return "Option<" + t.Elem.String() + ">"
	case Array:
		return fmt.Sprintf("[%s; %d]", t.Elem, t.Len)
	default:
		return t.Name
	}
}

// Unwrapped gives the type inside a tuple struct of one field, such as Pump.fun's OptionBool, or else the type itself.
func (t *Type) Unwrapped() *Type {
	if t.Kind == Struct && len(t.Fields) == 1 && t.Fields[0].Name == "0" {
		return t.Fields[0].Type
	}
	return t
}

// Omissible reports whether a value of the type may be left out, and is then false or none.
func (t *Type) Omissible() bool {
	kind := t.Unwrapped().Kind
	return kind == Bool || kind == Option || kind == COption
}
