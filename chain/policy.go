package chain

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// policyFile is a policy.json. docs/programs.md explains each key.
type policyFile struct {
	ProgramID    string                     `json:"programId"`
	Name         string                     `json:"name"`
	Aliases      []string                   `json:"aliases"`
	Safe         []string                   `json:"safe"`
	Helpers      []sandbox.ProgramCalls     `json:"helpers"`
	Exits        []sandbox.ProgramCalls     `json:"exits"`
	Markets      []string                   `json:"markets"`
	FundsErrors  []uint32                   `json:"fundsErrors"`
	Positions    []policy.Position          `json:"positions"`
	Addresses    map[string]policyAddress   `json:"addresses"`
	Instructions map[string]instructionFile `json:"instructions"`
}

type policyAddress struct {
	ProgramID string   `json:"programId"`
	Seeds     []string `json:"seeds"`
}

func compilePolicy(text []byte, description *idl.IDL) (*policy.Policy, *policyFile, error) {
	var file policyFile
	if err := strictjson.Decode(text, &file); err != nil {
		return nil, nil, err
	}
	compiled, err := file.header(description)
	if err != nil {
		return nil, nil, err
	}
	if compiled.Instructions, err = file.instructions(compiled, description); err != nil {
		return nil, nil, err
	}
	compiled.Safe = []string{}
	for _, name := range file.Safe {
		instruction := compiled.Instruction(name)
		if instruction == nil {
			return nil, nil, fmt.Errorf("safe: %q is not among the policy's instructions", name)
		}
		compiled.Safe = append(compiled.Safe, instruction.Name)
	}
	for i, position := range file.Positions {
		if err := checkPosition(position, description); err != nil {
			return nil, nil, fmt.Errorf("positions[%d]: %w", i, err)
		}
	}
	return compiled, &file, nil
}

func (f *policyFile) header(description *idl.IDL) (*policy.Policy, error) {
	id := description.Address
	if f.ProgramID != "" || id.IsZero() {
		var err error
		if id, err = parseProgramID(f.ProgramID); err != nil {
			return nil, fmt.Errorf("programId: %w", err)
		}
	}
	if names.Fold(f.Name) == "" {
		return nil, errors.New("name: the program needs one")
	}
	// These go into signed rules as they are, so they must make valid rules.
	rule := sandbox.ProgramRule{ProgramID: id.String(), Name: f.Name, Instructions: f.Safe, Helpers: f.Helpers, Exits: f.Exits, Markets: f.Markets}
	if err := (&sandbox.Rules{Version: sandbox.RulesVersion, Programs: []sandbox.ProgramRule{rule}}).Validate(); err != nil {
		return nil, errors.New(strings.Replace(strings.TrimPrefix(err.Error(), "programs[0]."), "instructions[", "safe[", 1))
	}
	return &policy.Policy{Program: id, Name: strings.TrimSpace(f.Name), Markets: f.Markets, FundsErrors: f.FundsErrors, Positions: f.Positions}, nil
}

func (f *policyFile) instructions(header *policy.Policy, description *idl.IDL) ([]*policy.Instruction, error) {
	compiled := map[*idl.Instruction]*policy.Instruction{}
	for _, name := range slices.Sorted(maps.Keys(f.Instructions)) {
		layout, ok := description.Instruction(name)
		switch {
		case !ok:
			return nil, fmt.Errorf("instructions.%s: the IDL has no such instruction", name)
		case compiled[layout] != nil:
			return nil, fmt.Errorf("instructions.%s: it is listed twice", name)
		case overlapsAnother(layout, description):
			return nil, fmt.Errorf("instructions.%s: its discriminator does not tell it from another instruction", name)
		}
		compiler := instructionCompiler{file: f, program: header.Program, description: description, layout: layout}
		if compiled[layout] = compiler.compile(f.Instructions[name]); compiler.err != nil {
			return nil, fmt.Errorf("instructions.%s: %w", name, compiler.err)
		}
	}
	var ordered []*policy.Instruction
	for _, layout := range description.Instructions {
		if compiled[layout] != nil {
			ordered = append(ordered, compiled[layout])
		}
	}
	return ordered, nil
}

func overlapsAnother(layout *idl.Instruction, description *idl.IDL) bool {
	return slices.ContainsFunc(description.Instructions, func(other *idl.Instruction) bool {
		shared := min(len(layout.Discriminator), len(other.Discriminator))
		return other != layout && slices.Equal(layout.Discriminator[:shared], other.Discriminator[:shared])
	})
}

func checkPosition(position policy.Position, description *idl.IDL) error {
	layout, ok := description.AccountType(position.Account)
	if !ok {
		return fmt.Errorf("the IDL has no account type %q", position.Account)
	}
	if _, fieldType, ok := layout.Offset(position.OwnerField); !ok || fieldType.Kind != idl.PublicKey {
		return fmt.Errorf("%s has no address field %q at a fixed offset", layout.Name, position.OwnerField)
	}
	if position.Label == "" {
		return errors.New("it needs a label")
	}
	return nil
}

// linkPolicy resolves the parts of a policy that name other programs.
func (r *Registry) linkPolicy(compiled *policy.Policy, file *policyFile) error {
	for i, listed := range file.Helpers {
		calls, err := r.linkCalls(listed, helperSelector)
		if err != nil {
			return fmt.Errorf("helpers[%d]: %w", i, err)
		}
		compiled.Helpers = append(compiled.Helpers, calls)
	}
	for i, listed := range file.Exits {
		calls, err := r.linkCalls(listed, exitSelector)
		if err != nil {
			return fmt.Errorf("exits[%d]: %w", i, err)
		}
		compiled.Exits = append(compiled.Exits, calls)
	}
	return nil
}

// linkCalls hands selector a nil program for one that the registry lacks.
func (r *Registry) linkCalls(listed sandbox.ProgramCalls, selector func(*Program, string) (policy.Selector, error)) (policy.Calls, error) {
	calls := policy.Calls{Name: listed.Name}
	program, known := r.Lookup(listed.Name)
	if listed.ProgramID != "" || !known {
		var err error
		if calls.Program, err = parseProgramID(listed.ProgramID); err != nil {
			return calls, fmt.Errorf("programId: %w", err)
		}
		program, known = r.ByID(calls.Program)
	}
	if known {
		calls.Program, calls.Name = program.ID, program.Name
	}
	if baseline.ByID(calls.Program) != nil {
		return calls, fmt.Errorf("%s is part of the baseline, which a policy cannot widen", calls.Name)
	}
	for _, name := range listed.Instructions {
		selected, err := selector(program, name)
		if err != nil {
			return calls, err
		}
		calls.Instructions = append(calls.Instructions, selected)
	}
	return calls, nil
}

// helperSelector follows Anchor's naming convention for a helper that has no folder of its own.
func helperSelector(program *Program, name string) (policy.Selector, error) {
	if program == nil {
		sum := sha256.Sum256([]byte("global:" + name))
		return policy.Selector{Name: names.Camel(name), Discriminator: sum[:8]}, nil
	}
	layout, ok := program.idl.Instruction(name)
	if !ok {
		return policy.Selector{}, fmt.Errorf("%s has no instruction %q", program.Name, name)
	}
	return policy.Selector{Name: names.Camel(layout.Name), Discriminator: layout.Discriminator}, nil
}

func exitSelector(program *Program, name string) (policy.Selector, error) {
	if program == nil {
		return policy.Selector{}, errors.New("an exit's program must be in the registry")
	}
	instruction := program.policy.Instruction(name)
	switch {
	case instruction == nil:
		return policy.Selector{}, fmt.Errorf("%s has no policy for %q", program.Name, name)
	case instruction.Buys != nil || (instruction.Sells == nil && len(instruction.Spends) > 0):
		return policy.Selector{}, fmt.Errorf("%q spends, so it cannot be part of an exit", name)
	}
	return instruction.Selector, nil
}

// InstructionName names, in camelCase, the instruction of a program that data calls. It is empty when no IDL says.
func (r *Registry) InstructionName(id solana.PublicKey, data []byte) string {
	if program, known := r.ByID(id); known && program.idl != nil {
		if instruction, ok := program.idl.MatchInstruction(data); ok {
			return names.Camel(instruction.Name)
		}
	}
	return ""
}
