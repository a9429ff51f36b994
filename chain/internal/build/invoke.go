package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Step is one instruction of a program with an IDL, and what is known of it.
type Step struct {
	program *Program
	recipe  *fill.Recipe
	args    map[string]json.RawMessage
	given   map[int]solana.PublicKey
}

func (s *Step) Name() string { return names.Camel(s.recipe.Instruction.Name) }

// SetArg gives an argument its value, if the instruction takes an argument of that name.
func (s *Step) SetArg(name string, value json.RawMessage) {
	if _, takes := s.recipe.Instruction.TypeOf(name); !takes {
		return
	}
	if s.args == nil {
		s.args = map[string]json.RawMessage{}
	}
	s.args[name] = value
}

// target is the instruction that a request names: one of the baseline's, or one with a recipe.
type target struct {
	program *Program
	name    string
	base    *baseline.Instruction
	recipe  *fill.Recipe
}

func (p *Program) target(name string) (target, bool) {
	if p.Baseline != nil {
		if instruction := baselineInstruction(p.Baseline, name); instruction != nil {
			return target{program: p, name: instruction.Name, base: instruction}, true
		}
	} else if p.Recipes != nil {
		if instruction, ok := p.IDL.Instruction(name); ok {
			return target{program: p, name: names.Camel(instruction.Name), recipe: p.Recipes.For(instruction)}, true
		}
	}
	return target{}, false
}

func (p *Program) instructionNames() []string {
	var all []string
	if p.Baseline != nil {
		for _, instruction := range p.Baseline.Instructions {
			all = append(all, instruction.Name)
		}
	} else if p.Recipes != nil {
		for _, instruction := range p.IDL.Instructions {
			all = append(all, names.Camel(instruction.Name))
		}
	}
	return all
}

// addInvoke screens every instruction before it builds one, so that what the rules forbid is said first.
func (p *plan) addInvoke(requests []sandbox.InstructionRequest) error {
	targets := make([]target, len(requests))
	for i := range requests {
		var err error
		if targets[i], err = p.screenRequest(&requests[i]); err != nil {
			return err
		}
	}
	var pending error
	for i, t := range targets {
		err := p.addRequest(t, &requests[i])
		if errors.Is(err, fill.ErrPending) {
			pending = err
		} else if err != nil && pending == nil {
			// A failure counts only if no earlier instruction is pending, since that one may open an account that this one needs.
			return t.blame(err, fmt.Sprintf("Instruction %d, %s.%s", i+1, t.program.Name, t.name))
		}
	}
	return pending
}

func (p *plan) lookUp(name string) (*Program, error) {
	program, ok := p.programs.Lookup(name)
	if !ok {
		refusal := sandbox.Refuse(sandbox.CodeProgramNotAllowlisted, "The program %.60q is not one that this sandbox may use.", name).
			WithHint("Name a program that the sandbox's rules list, by its name or id.")
		refusal.Program = clip(name)
		return nil, refusal
	}
	if program.isSwapOnly() {
		return nil, p.refuseSwapOnly(program)
	}
	return program, nil
}

func (p *plan) screenRequest(request *sandbox.InstructionRequest) (target, error) {
	program, err := p.lookUp(request.Program)
	if err != nil {
		return target{}, err
	}
	if t, ok := program.target(request.Instruction); ok {
		return t, p.screen(program.ID, t.name)
	}
	if err := p.screen(program.ID, ""); err != nil {
		return target{}, err
	}
	allowed := slices.DeleteFunc(program.instructionNames(), func(name string) bool { return p.screen(program.ID, name) != nil })
	refusal := Invalid("%s has no instruction %.60q.", program.Name, request.Instruction).WithHint("Use one of: %s.", strings.Join(allowed, ", "))
	refusal.Program, refusal.Instruction = program.ID.String(), clip(request.Instruction)
	return target{}, refusal
}

// blame turns a failure to build into a refusal that says where it happened.
func (t target) blame(err error, place string) error {
	if err == nil || errors.Is(err, fill.ErrPending) {
		return err
	}
	var refusal *sandbox.Refusal
	var missing *fill.MissingError
	switch {
	case errors.As(err, &refusal):
		refusal.Message = place + ": " + refusal.Message
	case errors.As(err, &missing):
		refusal = Invalid("%s: these accounts cannot be worked out: %s.", place, strings.Join(missing.Names, ", ")).
			WithHint(`Add "accounts": {"%s": "<address>"}.`, strings.Join(missing.Names, `": "<address>", "`))
		refusal.MissingAccounts = missing.Names
	default:
		refusal = Invalid("%s: %v.", place, err).WithHint("The sandbox's rules list each instruction's arguments and accounts.")
	}
	refusal.Program, refusal.Instruction = t.program.ID.String(), t.name
	return refusal
}

func (p *plan) addRequest(t target, request *sandbox.InstructionRequest) error {
	remaining := make(solana.AccountMetaSlice, len(request.RemainingAccounts))
	for i, account := range request.RemainingAccounts {
		address, err := parseAddress(fmt.Sprintf("remainingAccounts[%d]", i), account.Address)
		if err != nil {
			return err
		}
		remaining[i] = solana.NewAccountMeta(address, account.Writable, false)
	}
	if t.base != nil {
		return p.addBaseline(t, request, remaining)
	}
	given, err := givenAccounts(t.recipe, request.Accounts)
	if err != nil {
		return err
	}
	for position := range given {
		if position >= len(t.recipe.Instruction.Accounts) && len(remaining) > 0 {
			return fmt.Errorf("%s is one of the remaining accounts, which remainingAccounts replaces", t.recipe.Slots()[position].Name)
		}
	}
	return p.addStep(&Step{program: t.program, recipe: t.recipe, args: request.Args, given: given}, remaining)
}

func givenAccounts(recipe *fill.Recipe, accounts map[string]string) (map[int]solana.PublicKey, error) {
	given := make(map[int]solana.PublicKey, len(accounts))
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		position, ok := recipe.Position(name)
		if !ok {
			var known []string
			for _, slot := range recipe.Slots() {
				known = append(known, slot.Name)
			}
			return nil, unknownKey("account", name, known)
		}
		if _, twice := given[position]; twice {
			return nil, fmt.Errorf("the account %s is given twice", recipe.Slots()[position].Name)
		}
		address, err := parseAddress(name, accounts[name])
		if err != nil {
			return nil, err
		}
		given[position] = address
	}
	return given, nil
}

func unknownKey(kind, name string, known []string) error {
	refusal := Invalid("There is no %s %.60q.", kind, name)
	if len(known) == 0 {
		return refusal.WithHint("Leave it out: this instruction takes none.")
	}
	return refusal.WithHint("Use one of: %s.", strings.Join(known, ", "))
}

// parseAddress checks the length first, since reading long base58 takes quadratic time.
func parseAddress(name, text string) (solana.PublicKey, error) {
	const longest = 44
	if text = strings.TrimSpace(text); len(text) <= longest {
		if address, err := solana.PublicKeyFromBase58(text); err == nil {
			return address, nil
		}
	}
	return solana.PublicKey{}, Invalid("%s is %.60q, which is not an address.", clip(name), text).WithHint("Give 32 bytes in base58.")
}

func clip(text string) string { return fmt.Sprintf("%.60s", text) }

func (p *plan) request(s *Step) fill.Request {
	return fill.Request{Wallet: p.Wallet, Given: s.given, Args: s.args, Spread: p.spread}
}

func (p *plan) addStep(s *Step, remaining solana.AccountMetaSlice) error {
	for position, account := range s.recipe.Instruction.Accounts {
		if address, ok := s.given[position]; ok && account.Signer && address != p.Wallet && (!account.Optional || address != s.program.ID) {
			return ForeignSigner("The account "+account.Name, address)
		}
	}
	data, err := s.recipe.Data(s.args)
	if err != nil {
		return fmt.Errorf("args: %w", err)
	}
	request := p.request(s)
	request.OwnRemaining = len(remaining) > 0
	accounts, tokens, err := s.recipe.Fill(p, request)
	for _, token := range tokens {
		err = Worst(err, p.openIfMissing(p.Wallet, token))
	}
	if err == nil {
		instruction := solana.NewInstruction(s.program.ID, append(accounts, remaining...), data)
		p.body = append(p.body, instruction)
		p.noteBuy(s.program, instruction)
	}
	return err
}
