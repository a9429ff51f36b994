package chain

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/names"
	"paddock/internal/strictjson"
	"paddock/sandbox"
)

// function is one function of the call action. It expands to instructions, which are screened and judged like any others.
type function struct {
	name, summary string
	input         map[string]string
	// example is an input, with placeholders in angle brackets.
	example string
	// forms lists the instructions that can do the work, the preferred first.
	forms []string
	add   func(*call) error
}

func (p *Program) functions() []function {
	switch p.ID {
	case pumpProgram:
		return pumpFunctions
	case pumpSwapProgram:
		return pumpSwapFunctions
	case kaminoProgram:
		return kaminoFunctions
	}
	return nil
}

func (p *Program) function(name string) (*function, bool) {
	functions := p.functions()
	for i := range functions {
		if functions[i].name == names.Fold(name) {
			return &functions[i], true
		}
	}
	return nil, false
}

// call is a plan that is expanding a function.
type call struct {
	*plan
	program  *Program
	function *function
}

func (p *plan) addCall(args *sandbox.Args) error {
	program, err := p.lookUp(args.Program)
	if err != nil {
		return err
	}
	if err := p.screen(program.ID, ""); err != nil {
		return err
	}
	f, ok := program.function(args.Function)
	if !ok {
		return noSuchFunction(program, args.Function)
	}
	err = f.add(&call{plan: p, program: program, function: f})
	var refusal *sandbox.Refusal
	if errors.As(err, &refusal) && refusal.Code != sandbox.CodeIntentInvalid {
		return err
	}
	return target{program: program, name: f.name}.blame(err, program.Name+"."+f.name)
}

func noSuchFunction(program *Program, name string) error {
	refusal := invalid("%s has no function %.60q.", program.Name, name).WithHint("Use the invoke action for its instructions.")
	var known []string
	for _, f := range program.functions() {
		known = append(known, f.name)
	}
	if len(known) > 0 {
		refusal.Hint = "Call " + strings.Join(known, " or ") + ". " + refusal.Hint
	}
	refusal.Program = program.ID.String()
	return refusal
}

func (c *call) readInput(into any) error {
	raw, err := json.Marshal(c.Action.Args.Input)
	if err == nil {
		err = strictjson.Decode(raw, into)
	}
	if place := (*strictjson.Error)(nil); errors.As(err, &place) {
		return c.badInput("input.%s: %v", place.Path, place.Err)
	}
	return err
}

func (c *call) badInput(format string, args ...any) error {
	return invalid(format+".", args...).WithHint(`Send "input" such as %s.`, c.function.example)
}

// address reads an input that must be an address.
func (c *call) address(key, text string) (solana.PublicKey, error) {
	if text == "" {
		return solana.PublicKey{}, c.badInput("input.%s is missing", key)
	}
	return parseAddress("input."+key, text)
}

// accounts names addresses for a step.
type accounts map[string]solana.PublicKey

// step gives the first of the forms that the rules allow, or else the refusal of the first.
func (c *call) step(program solana.PublicKey, given accounts, forms ...string) (*step, error) {
	var first error
	for _, form := range forms {
		err := c.screen(program, form)
		if err == nil {
			return c.newStep(program, form, given)
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

func (c *call) newStep(id solana.PublicKey, name string, given accounts) (*step, error) {
	program, ok := c.registry.ByID(id)
	if !ok {
		return nil, fmt.Errorf("the registry lacks %s", id)
	}
	t, ok := program.target(name)
	if !ok {
		return nil, fmt.Errorf("the IDL of %s lacks %s", program.Name, name)
	}
	s := &step{program: program, recipe: t.recipe, given: make(map[int]solana.PublicKey, len(given))}
	for account, address := range given {
		position, ok := t.recipe.Position(account)
		if !ok {
			return nil, fmt.Errorf("%s has no account %s", name, account)
		}
		s.given[position] = address
	}
	return s, nil
}

// add screens and adds an instruction that needs no arguments.
func (c *call) add(program solana.PublicKey, name string, given accounts) error {
	s, err := c.step(program, given, name)
	if err != nil {
		return err
	}
	return c.addWith(s)
}

// addWith adds a step, its first arguments being the numbers.
func (c *call) addWith(s *step, numbers ...uint64) error {
	if s.args == nil {
		s.args = make(map[string]json.RawMessage, len(numbers))
	}
	for i, field := range s.recipe.Instruction.Fields[:min(len(numbers), len(s.recipe.Instruction.Fields))] {
		s.args[field.Name] = number(numbers[i])
	}
	return c.addStep(s, nil)
}

// accountOf works out one of a step's accounts.
func (p *plan) accountOf(s *step, name string) (solana.PublicKey, error) {
	position, ok := s.recipe.Position(name)
	if !ok {
		return solana.PublicKey{}, fmt.Errorf("%s has no account %s", s.name(), name)
	}
	return s.recipe.One(p, p.request(s), position)
}
