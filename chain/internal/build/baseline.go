package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// synonyms are other names that clients use for the baseline's instructions, arguments and accounts.
var synonyms = map[string][]string{
	"createassociatedtokenaccount": {"create"}, "createassociatedtokenaccountidempotent": {"createIdempotent"}, "addmemo": {"memo"},
	"from": {"source"}, "source": {"from", "payer"}, "to": {"destination"}, "destination": {"to"}, "recipient": {"to", "destination"},
	"owner": {"authority"}, "authority": {"owner"}, "wallet": {"owner"}, "ata": {"account"}, "text": {"memo"}, "message": {"memo"},
}

// position finds a name among the known ones, however spelled, or else by a synonym.
func position(known []string, name string) int {
	folded := names.Fold(name)
	if i := slices.IndexFunc(known, func(k string) bool { return k == name || names.Fold(k) == folded }); i >= 0 {
		return i
	}
	return slices.IndexFunc(known, func(k string) bool { return slices.Contains(synonyms[folded], k) })
}

func baselineInstruction(program *baseline.Program, name string) *baseline.Instruction {
	if instruction := program.Instruction(name); instruction != nil {
		return instruction
	}
	known := make([]string, len(program.Instructions))
	for i, instruction := range program.Instructions {
		known[i] = instruction.Name
	}
	if i := position(known, name); i >= 0 {
		return program.Instructions[i]
	}
	return nil
}

// spelledAs keys a request's values by their known names.
func spelledAs[T any](kind string, known []string, given map[string]T) (map[string]T, error) {
	spelled := make(map[string]T, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := position(known, name)
		if i < 0 {
			return nil, unknownKey(kind, name, known)
		}
		if _, twice := spelled[known[i]]; twice {
			return nil, fmt.Errorf("the %s %s is given twice", kind, known[i])
		}
		spelled[known[i]] = given[name]
	}
	return spelled, nil
}

// baselineStep is one baseline instruction being filled in.
type baselineStep struct {
	program     solana.PublicKey
	instruction *baseline.Instruction
	accounts    map[string]solana.PublicKey
	args        map[string]json.RawMessage
	// holder is the wallet that a token transfer names in place of a token account.
	holder solana.PublicKey
}

func (s *baselineStep) setDefault(name string, address solana.PublicKey) solana.PublicKey {
	if _, given := s.accounts[name]; !given {
		s.accounts[name] = address
	}
	return s.accounts[name]
}

func (s *baselineStep) require(accounts ...string) error {
	missing := slices.DeleteFunc(accounts, func(name string) bool {
		_, given := s.accounts[name]
		return given
	})
	if len(missing) > 0 {
		return &fill.MissingError{Names: missing}
	}
	return nil
}

// accountNames lists an instruction's accounts. A token instruction also takes the mint, to find the others by.
func accountNames(program solana.PublicKey, instruction *baseline.Instruction) []string {
	known := make([]string, len(instruction.Accounts), len(instruction.Accounts)+1)
	for i, account := range instruction.Accounts {
		known[i] = account.Name
	}
	if baseline.IsTokenProgram(program) && (instruction.Name == "transfer" || instruction.Name == "closeAccount") {
		known = append(known, "mint")
	}
	return known
}

func newBaselineStep(t target, request *sandbox.InstructionRequest) (*baselineStep, error) {
	s := &baselineStep{program: t.program.ID, instruction: t.base, accounts: map[string]solana.PublicKey{}}
	accounts, err := spelledAs("account", accountNames(s.program, t.base), request.Accounts)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		if s.accounts[name], err = parseAddress(name, accounts[name]); err != nil {
			return nil, err
		}
	}
	argNames := make([]string, len(t.base.Args))
	for i, arg := range t.base.Args {
		argNames[i] = arg.Name
	}
	s.args, err = spelledAs("argument", argNames, request.Args)
	return s, err
}

func (p *plan) addBaseline(t target, request *sandbox.InstructionRequest, remaining solana.AccountMetaSlice) error {
	s, err := newBaselineStep(t, request)
	if err != nil {
		return err
	}
	for _, account := range t.base.Accounts {
		if account.Signer && s.setDefault(account.Name, p.Wallet) != p.Wallet {
			return ForeignSigner("The account "+account.Name, s.accounts[account.Name])
		}
	}
	if err := p.fillBaseline(s); err != nil {
		return err
	}
	if idle, err := p.isIdleCreate(s); idle || err != nil {
		return err
	}
	p.noteWrapping(s)
	instruction, err := s.build()
	if err != nil {
		return err
	}
	instruction.AccountValues = append(instruction.AccountValues, remaining...)
	if s.program == baseline.Token2022 {
		err = p.meetExtensions(s, instruction)
	}
	p.body = append(p.body, instruction)
	return err
}

func (s *baselineStep) build() (*solana.GenericInstruction, error) {
	var missing []string
	addresses := make([]solana.PublicKey, len(s.instruction.Accounts))
	for i, account := range s.instruction.Accounts {
		var given bool
		if addresses[i], given = s.accounts[account.Name]; !given {
			missing = append(missing, account.Name)
		}
	}
	if len(missing) > 0 {
		return nil, &fill.MissingError{Names: missing}
	}
	values := make([]baseline.Value, len(s.instruction.Args))
	for i, arg := range s.instruction.Args {
		var err error
		if values[i], err = baselineValue(arg, s.args[arg.Name]); err != nil {
			return nil, Invalid("The argument %s (%s) %v.", arg.Name, arg.Type, err).WithHint(`Set it in "args"; amounts are whole numbers of lamports or raw token units.`)
		}
	}
	return assemble(s.program, s.instruction, addresses, values), nil
}

func baselineValue(arg baseline.Arg, raw json.RawMessage) (value baseline.Value, err error) {
	if len(raw) == 0 || string(raw) == "null" {
		if arg.Type == baseline.OptionalU64 || arg.Type == baseline.OptionalAddress {
			return baseline.Value{None: true}, nil
		}
		return value, errors.New("is missing")
	}
	switch arg.Type {
	case baseline.Seed, baseline.Text:
		err = strictjson.Decode(raw, &value.Text)
	case baseline.Address, baseline.OptionalAddress:
		if err = strictjson.Decode(raw, &value.Text); err == nil {
			value.Address, err = parseAddress(arg.Name, value.Text)
		}
	default:
		err = (*sandbox.Amount)(&value.Number).UnmarshalJSON(raw)
	}
	if err != nil || arg.Type == baseline.U8 && value.Number > math.MaxUint8 || arg.Type == baseline.U32 && value.Number > math.MaxUint32 {
		return value, fmt.Errorf("cannot be %.60s", raw)
	}
	return value, nil
}

func assemble(program solana.PublicKey, instruction *baseline.Instruction, addresses []solana.PublicKey, values []baseline.Value) *solana.GenericInstruction {
	accounts := make(solana.AccountMetaSlice, len(addresses))
	for i, address := range addresses {
		accounts[i] = solana.NewAccountMeta(address, instruction.Accounts[i].Writable, instruction.Accounts[i].Signer)
	}
	return solana.NewInstruction(program, accounts, instruction.Encode(values...))
}

// baselineCall makes an instruction that the builder itself needs, all of whose arguments are numbers.
func baselineCall(program solana.PublicKey, name string, addresses []solana.PublicKey, numbers ...uint64) *solana.GenericInstruction {
	values := make([]baseline.Value, len(numbers))
	for i, number := range numbers {
		values[i].Number = number
	}
	return assemble(program, baseline.ByID(program).Instruction(name), addresses, values)
}

func addresses(list ...solana.PublicKey) []solana.PublicKey { return list }
