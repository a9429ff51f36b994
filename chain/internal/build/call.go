package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// Function is one function of the call action. It expands to instructions, which are screened and judged like any others.
type Function struct {
	// Name is in lower case.
	Name, Summary string
	// Input describes each key of the function's input.
	Input map[string]string
	// Example is an input, with placeholders in angle brackets.
	Example string
	// Forms lists the instructions that can do the work, the preferred first.
	Forms []string
	// Add adds the instructions. It passes on fill.ErrPending, and runs again once the missing accounts are read.
	Add func(*Call) error
}

func (p *Program) functions() []Function { return p.Code().Functions }

func (p *Program) function(name string) (*Function, bool) {
	functions := p.functions()
	for i := range functions {
		if functions[i].Name == names.Fold(name) {
			return &functions[i], true
		}
	}
	return nil, false
}

// Call is a plan that is expanding a function or a swap. Its exported methods are what a venue builds with.
type Call struct {
	*plan
	Program  *Program
	Function *Function
	// order and rules are set for a swap, which has no Function.
	order *Order
	rules *sandbox.Rules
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
	err = f.Add(&Call{plan: p, Program: program, Function: f})
	var refusal *sandbox.Refusal
	if errors.As(err, &refusal) && refusal.Code != sandbox.CodeIntentInvalid {
		return err
	}
	return target{program: program, name: f.Name}.blame(err, program.Name+"."+f.Name)
}

func noSuchFunction(program *Program, name string) error {
	refusal := Invalid("%s has no function %.60q.", program.Name, name).WithHint("Use the invoke action for its instructions.")
	var known []string
	for _, f := range program.functions() {
		known = append(known, f.Name)
	}
	if len(known) > 0 {
		refusal.Hint = "Call " + strings.Join(known, " or ") + ". " + refusal.Hint
	}
	refusal.Program = program.ID.String()
	return refusal
}

// ReadInput decodes the call's input into a struct, and refuses a key that the struct lacks.
func (c *Call) ReadInput(into any) error {
	raw, err := json.Marshal(c.Action.Args.Input)
	if err == nil {
		err = strictjson.Decode(raw, into)
	}
	if place := (*strictjson.Error)(nil); errors.As(err, &place) {
		return c.BadInput("input.%s: %v", place.Path, place.Err)
	}
	return err
}

// BadInput refuses the call, with the function's example as the hint.
func (c *Call) BadInput(format string, args ...any) error {
	return Invalid(format+".", args...).WithHint(`Send "input" such as %s.`, c.Function.Example)
}

// InputAddress reads an input that must be an address.
func (c *Call) InputAddress(key, text string) (solana.PublicKey, error) {
	if text == "" {
		return solana.PublicKey{}, c.BadInput("input.%s is missing", key)
	}
	return parseAddress("input."+key, text)
}

// Accounts gives addresses by their names in an instruction.
type Accounts map[string]solana.PublicKey

// Step gives the first of the forms that the rules allow, or else the refusal of the first.
func (c *Call) Step(program solana.PublicKey, given Accounts, forms ...string) (*Step, error) {
	var first error
	for _, form := range forms {
		err := c.screen(program, form)
		if err == nil {
			return c.NewStep(program, form, given)
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// NewStep prepares an instruction without asking the rules. The guard still judges it if it is added.
func (c *Call) NewStep(id solana.PublicKey, name string, given Accounts) (*Step, error) {
	program, ok := c.programs.ByID(id)
	if !ok {
		return nil, fmt.Errorf("the registry lacks %s", id)
	}
	t, ok := program.target(name)
	if !ok {
		return nil, fmt.Errorf("the IDL of %s lacks %s", program.Name, name)
	}
	s := &Step{program: program, recipe: t.recipe, given: make(map[int]solana.PublicKey, len(given))}
	for account, address := range given {
		position, ok := t.recipe.Position(account)
		if !ok {
			return nil, fmt.Errorf("%s has no account %s", name, account)
		}
		s.given[position] = address
	}
	return s, nil
}

// Add screens and adds an instruction that needs no arguments.
func (c *Call) Add(program solana.PublicKey, name string, given Accounts) error {
	s, err := c.Step(program, given, name)
	if err != nil {
		return err
	}
	return c.AddWith(s)
}

// AddWith adds a step, its first arguments being the numbers.
func (c *Call) AddWith(s *Step, numbers ...uint64) error {
	if s.args == nil {
		s.args = make(map[string]json.RawMessage, len(numbers))
	}
	for i, field := range s.recipe.Instruction.Fields[:min(len(numbers), len(s.recipe.Instruction.Fields))] {
		s.args[field.Name] = number(numbers[i])
	}
	return c.addStep(s, nil)
}

// AccountOf works out one of a step's accounts.
func (p *plan) AccountOf(s *Step, name string) (solana.PublicKey, error) {
	position, ok := s.recipe.Position(name)
	if !ok {
		return solana.PublicKey{}, fmt.Errorf("%s has no account %s", s.Name(), name)
	}
	return s.recipe.One(p, p.request(s), position)
}
