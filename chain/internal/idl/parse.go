package idl

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
)

const maxDocumentBytes = 16 << 20

// document holds the keys of both formats.
type document struct {
	Address      string
	Name         string
	Metadata     struct{ Name, Address string }
	Instructions []struct {
		Name          string
		Discriminator []byte
		Discriminant  *discriminant
		Accounts      []accountEntry
		Args          []any
	}
	Accounts, Events, Types []definition
	Errors                  []struct {
		Code uint32
		Name string
	}
}

// discriminant is how Shank and its kin tag an instruction or an account: a small number in place of Anchor's hash.
type discriminant struct {
	Type  any
	Value json.RawMessage
}

// tag gives the bytes that start an instruction, an account or an event: the IDL's own, or else Anchor's hash.
func (r *resolver) tag(given []byte, number *discriminant, namespace, name string) ([]byte, error) {
	switch {
	case len(given) > 0:
		return given, nil
	case number == nil:
		return sighash(namespace, name), nil
	}
	t, err := r.resolve(number.Type, nil)
	if err == nil {
		given, err = t.Encode(number.Value)
	}
	if err != nil || len(given) == 0 {
		return nil, fmt.Errorf("its discriminant is not a value of its type: %w", cmp.Or(err, errors.New("it is empty")))
	}
	return given, nil
}

type accountEntry struct {
	Name                        string
	Writable, Signer, Optional  bool
	IsMut, IsSigner, IsOptional bool
	Address                     *solana.PublicKey
	Relations                   []string
	Accounts                    []accountEntry
	PDA                         *struct {
		Seeds              []seedEntry
		Program, ProgramID *seedEntry
	}
}

type seedEntry struct {
	Kind          SeedKind
	Type          any
	Value         json.RawMessage
	Path, Account string
}

// Parse reads an IDL in either Anchor format, or in Shank's.
func Parse(data []byte) (*IDL, error) {
	if len(data) > maxDocumentBytes {
		return nil, fmt.Errorf("the IDL is larger than %d MiB", maxDocumentBytes>>20)
	}
	var doc document
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &doc); err != nil {
		return nil, fmt.Errorf("not an Anchor IDL: %w", err)
	}
	if doc.Instructions == nil {
		return nil, errors.New(`not an Anchor IDL: it has no "instructions"`)
	}
	parsed := &IDL{Name: Storable(cmp.Or(doc.Metadata.Name, doc.Name)), Errors: map[uint32]string{}}
	if address := cmp.Or(doc.Address, doc.Metadata.Address); address != "" {
		var err error
		if parsed.Address, err = solana.PublicKeyFromBase58(address); err != nil {
			return nil, fmt.Errorf("the IDL's address %.60q is not an address", address)
		}
	}
	for _, entry := range doc.Errors {
		parsed.Errors[entry.Code] = Storable(entry.Name)
	}
	r := newResolver(doc.Accounts, doc.Types)
	err := r.instructions(&doc, parsed)
	if err == nil {
		parsed.Accounts, err = r.layouts("account", doc.Accounts)
	}
	if err == nil {
		parsed.Events, err = r.layouts("event", doc.Events)
	}
	if err != nil {
		return nil, err
	}
	return parsed, nil
}

func (r *resolver) instructions(doc *document, into *IDL) error {
	into.instructionsByName = map[string]*Instruction{}
	discriminators := map[string]string{}
	for _, entry := range doc.Instructions {
		tag, err := r.tag(entry.Discriminator, entry.Discriminant, "global", snake(entry.Name))
		instruction := &Instruction{Layout: Layout{Name: Storable(entry.Name), Discriminator: tag}}
		if err == nil {
			instruction.Fields, err = r.fields(entry.Args, nil)
		}
		if err == nil {
			instruction.Accounts, err = r.accounts(entry.Accounts, "")
		}
		if err != nil {
			return fmt.Errorf("instruction %.60q: %w", entry.Name, err)
		}
		instruction.indexAccounts()
		// Rules allow instructions by name and the guard matches them by discriminator, so neither may be ambiguous.
		folded := names.Fold(entry.Name)
		if _, taken := into.instructionsByName[folded]; taken || folded == "" {
			return fmt.Errorf("instruction %.60q: its name is empty or is another's", entry.Name)
		}
		if other, taken := discriminators[string(instruction.Discriminator)]; taken {
			return fmt.Errorf("instructions %.60q and %.60q have the same discriminator", other, entry.Name)
		}
		discriminators[string(instruction.Discriminator)] = entry.Name
		into.instructionsByName[folded] = instruction
		into.Instructions = append(into.Instructions, instruction)
	}
	return nil
}

func (r *resolver) accounts(entries []accountEntry, group string) ([]Account, error) {
	var accounts []Account
	for _, entry := range entries {
		name := names.Camel(Storable(entry.Name))
		if entry.Accounts != nil {
			members, err := r.accounts(entry.Accounts, strings.TrimPrefix(group+"."+name, "."))
			if err != nil {
				return nil, err
			}
			accounts = append(accounts, members...)
			continue
		}
		account := Account{
			Name: name, Group: group, Address: entry.Address, Relations: entry.Relations,
			Writable: entry.Writable || entry.IsMut,
			Signer:   entry.Signer || entry.IsSigner,
			Optional: entry.Optional || entry.IsOptional,
		}
		if entry.PDA != nil {
			account.PDA = r.pda(entry.PDA.Seeds, cmp.Or(entry.PDA.Program, entry.PDA.ProgramID))
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// pda is nil when a seed cannot be read: the account can still be given by hand.
func (r *resolver) pda(seeds []seedEntry, program *seedEntry) *PDA {
	pda := &PDA{}
	for _, entry := range seeds {
		seed, ok := r.seed(entry)
		if !ok {
			return nil
		}
		pda.Seeds = append(pda.Seeds, seed)
	}
	if program != nil {
		seed, ok := r.seed(*program)
		if !ok {
			return nil
		}
		pda.Program = &seed
	}
	return pda
}

func (r *resolver) seed(entry seedEntry) (Seed, bool) {
	seed := Seed{Kind: entry.Kind, Path: entry.Path, Account: entry.Account}
	if entry.Kind != SeedConst {
		return seed, entry.Kind == SeedAccount || entry.Kind == SeedArg
	}
	if entry.Type == nil {
		err := json.Unmarshal(entry.Value, &seed.Value)
		return seed, err == nil
	}
	t, err := r.resolve(entry.Type, nil)
	if err != nil {
		return seed, false
	}
	if seed.Value, err = t.Encode(entry.Value); err != nil {
		return seed, false
	}
	seed.Value = t.SeedBytes(seed.Value)
	return seed, true
}

func (r *resolver) layouts(namespace string, entries []definition) ([]*Layout, error) {
	layouts := make([]*Layout, len(entries))
	for i, entry := range entries {
		tag, err := r.tag(entry.Discriminator, entry.Discriminant, namespace, entry.Name)
		layouts[i] = &Layout{Name: Storable(entry.Name), Discriminator: tag}
		if err == nil {
			layouts[i].Fields, err = r.layoutFields(entry)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %.60q: %w", namespace, entry.Name, err)
		}
	}
	return layouts, nil
}

func (r *resolver) layoutFields(entry definition) ([]Field, error) {
	if entry.Fields != nil {
		return r.fields(entry.Fields, nil)
	}
	t, err := r.defined(entry.Name, nil, nil)
	if err != nil {
		return nil, err
	}
	if t.Kind != Struct {
		return []Field{{Name: "value", folded: "value", Type: t}}, nil
	}
	return t.Fields, nil
}

func sighash(namespace, name string) []byte {
	sum := sha256.Sum256([]byte(namespace + ":" + name))
	return sum[:8]
}

// snake recovers the Rust name, which is what is hashed, from a legacy IDL's camelCase.
func snake(name string) string {
	var out strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
