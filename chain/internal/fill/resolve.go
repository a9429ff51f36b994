package fill

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
)

// maxSteps bounds the work on rules that name each other in circles.
const maxSteps = 20_000

var (
	// ErrPending means that an account has yet to be read. The work is to be done again once it has been.
	ErrPending = errors.New("an account has yet to be read")

	errUnknown = errors.New("the account is not given")
)

// MissingError names the accounts that must be given.
type MissingError struct{ Names []string }

func (e *MissingError) Error() string { return "missing accounts: " + strings.Join(e.Names, ", ") }

// Chain is what rules may ask. A method that needs an unread account returns ErrPending.
// A name says what the address stands for, for the sake of errors.
type Chain interface {
	Exists(address solana.PublicKey) (bool, error)
	Record(name string, address solana.PublicKey) (Record, error)
	ProgramOf(name string, mint solana.PublicKey) (solana.PublicKey, error)
	Derive(program solana.PublicKey, seeds ...[]byte) (solana.PublicKey, error)
}

// Request is what is known of one instruction.
type Request struct {
	Wallet solana.PublicKey
	Given  map[int]solana.PublicKey
	Args   map[string]json.RawMessage
	// OwnRemaining leaves out the accounts beyond the IDL, since the request brings its own.
	OwnRemaining bool
	// Spread chooses among equally valid accounts.
	Spread uint32
}

// TokenAccount is a token account of the wallet that an instruction needs to exist.
type TokenAccount struct{ Address, Mint, Program solana.PublicKey }

// Fill gives an instruction's accounts. With ErrPending it still gives the token accounts known so far.
func (r *Recipe) Fill(chain Chain, request Request) (solana.AccountMetaSlice, []TokenAccount, error) {
	f := r.filler(chain, request)
	count := r.passed
	if request.OwnRemaining {
		count = len(r.Instruction.Accounts)
	}
	var failure error
	for i := range count {
		switch err := f.pass(i); {
		case errors.Is(err, errUnknown):
			return nil, nil, f.missingError(i, 0, count)
		case errors.Is(err, ErrPending):
			failure = err
		case err != nil:
			return nil, nil, err
		}
	}
	if failure != nil {
		return nil, f.tokens, failure
	}
	return f.metas, slices.DeleteFunc(f.tokens, func(token TokenAccount) bool {
		return !slices.ContainsFunc(f.metas, func(meta *solana.AccountMeta) bool { return meta.PublicKey == token.Address })
	}), nil
}

// One works out the account at one position.
func (r *Recipe) One(chain Chain, request Request, position int) (solana.PublicKey, error) {
	f := r.filler(chain, request)
	value, err := f.slot(position)
	if errors.Is(err, errUnknown) {
		err = f.missingError(position, position, position+1)
	}
	if err != nil {
		return solana.PublicKey{}, err
	}
	address, ok := value.Address()
	if !ok {
		return address, fmt.Errorf("%s is not one address here", r.label(position))
	}
	return address, nil
}

type filler struct {
	*Recipe
	Request
	chain  Chain
	states []state
	steps  int
	metas  solana.AccountMetaSlice
	tokens []TokenAccount
}

type state struct {
	started bool
	value   Value
	err     error
}

func (r *Recipe) filler(chain Chain, request Request) *filler {
	return &filler{Recipe: r, Request: request, chain: chain, states: make([]state, len(r.slots))}
}

func (f *filler) missingError(failed, from, to int) error {
	missing := f.missing(f.Given, from, to)
	if len(missing) == 0 {
		missing = []string{f.label(failed)}
	}
	return &MissingError{Names: missing}
}

// pass appends what one slot adds to the accounts: mostly one, but none or several beyond the IDL.
func (f *filler) pass(i int) error {
	s := &f.slots[i]
	_, given := f.Given[i]
	if s.when != nil && !given {
		if condition, err := f.eval(s.when); err != nil || !condition.IsSet() {
			return err
		}
	}
	if given && s.opens {
		// The account given may be the very one that the rule would create.
		if _, err := f.eval(s.rule); errors.Is(err, ErrPending) {
			return err
		}
	}
	value, err := f.slot(i)
	if err != nil {
		return err
	}
	address, single := value.Address()
	switch {
	case i >= len(f.Instruction.Accounts):
		for _, address := range value.Addresses() {
			f.metas = append(f.metas, solana.NewAccountMeta(address, s.Writable, false))
		}
	case s.Optional && (address == f.program || !given && !value.IsSet()):
		f.metas = append(f.metas, solana.Meta(f.program))
	case single:
		f.metas = append(f.metas, solana.NewAccountMeta(address, s.Writable, s.Signer))
	default:
		return fmt.Errorf("%s cannot be worked out: %s gives no address", f.label(i), s.rule)
	}
	return nil
}

func (f *filler) slot(i int) (Value, error) {
	if address, ok := f.Given[i]; ok {
		return Value{address[:]}, nil
	}
	if s := f.states[i]; s.started {
		return s.value, s.err
	}
	if f.steps++; f.slots[i].rule == nil || f.steps > maxSteps {
		return nil, errUnknown
	}
	// A rule that leads back to its own slot finds it unknown, which may not hold when it is reached another way.
	f.states[i] = state{started: true, err: errUnknown}
	value, err := f.eval(f.slots[i].rule)
	f.states[i] = state{started: !errors.Is(err, errUnknown), value: value, err: err}
	return value, err
}

func (f *filler) eval(e *Expr) (Value, error) {
	switch {
	case e.literal != nil:
		return e.literal, nil
	case e.name != "":
		return f.lookUp(e)
	case e.function == "or":
		return f.firstSet(e.args)
	case e.function == "when":
		return f.branch(e.args)
	}
	args := make([]Value, len(e.args))
	var failure error
	for i, arg := range e.args {
		var err error
		if args[i], err = f.eval(arg); err != nil && (failure == nil || errors.Is(failure, ErrPending)) {
			failure = err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return f.apply(e, args)
}

func (f *filler) firstSet(choices []*Expr) (Value, error) {
	var last Value
	failure := errUnknown
	for _, choice := range choices {
		value, err := f.eval(choice)
		if errors.Is(err, errUnknown) {
			continue
		}
		if err != nil || value.IsSet() {
			return value, err
		}
		last, failure = value, nil
	}
	return last, failure
}

func (f *filler) branch(args []*Expr) (Value, error) {
	condition, err := f.eval(args[0])
	switch {
	case err != nil:
		return nil, err
	case condition.IsSet():
		return f.eval(args[1])
	case len(args) > 2:
		return f.eval(args[2])
	}
	return nil, nil
}

func (f *filler) lookUp(e *Expr) (Value, error) {
	i, isSlot := f.index[e.name]
	if !isSlot {
		return f.builtIn(e)
	}
	value, err := f.slot(i)
	if err != nil || e.field == "" {
		return value, err
	}
	address, _ := value.Address()
	record, err := f.chain.Record(f.slots[i].Name, address)
	if err != nil {
		return nil, err
	}
	if value, ok := record.value(e.field); ok {
		return value, nil
	}
	return nil, fmt.Errorf("%s (%s) is a %s, which has no %s", f.slots[i].Name, address, record.Layout.Name, e.field)
}

func (f *filler) builtIn(e *Expr) (Value, error) {
	switch e.name {
	case nameWallet:
		return Value{f.Wallet[:]}, nil
	case nameProgram:
		return Value{f.program[:]}, nil
	case nameNone:
		return nil, nil
	case nameArgs:
		return f.argument(e.field)
	}
	return nil, errUnknown
}

func (f *filler) apply(e *Expr, args []Value) (Value, error) {
	first, _ := args[0].Address()
	var address solana.PublicKey
	var err error
	switch e.function {
	case "exists":
		exists, err := f.chain.Exists(first)
		if !exists {
			return nil, err
		}
		return Value{{1}}, nil
	case "pick":
		choices := slices.Concat(args...).Addresses()
		if len(choices) == 0 {
			return nil, nil
		}
		address = choices[int(f.Spread>>1)%len(choices)]
	case "programOf":
		address, err = f.chain.ProgramOf(e.args[0].text, first)
	case "pda":
		address, err = f.chain.Derive(f.program, seeds(args)...)
	case "pdaOf":
		address, err = f.chain.Derive(first, seeds(args[1:])...)
	case "ata":
		parts := seeds(args)
		address, err = f.chain.Derive(baseline.AssociatedToken, parts[0], parts[2], parts[1])
	case "tokenAccount":
		program, _ := args[1].Address()
		address, err = f.chain.Derive(baseline.AssociatedToken, f.Wallet[:], program[:], first[:])
		f.tokens = append(f.tokens, TokenAccount{Address: address, Mint: first, Program: program})
	}
	return Value{address[:]}, err
}

func seeds(values []Value) [][]byte {
	joined := make([][]byte, len(values))
	for i, value := range values {
		if len(value) == 1 {
			joined[i] = value[0]
		} else {
			joined[i] = bytes.Join(value, nil)
		}
	}
	return joined
}
