// Package replay goes through a trace: it lists the calls in order, works out what each account is, and follows the value.
// It judges nothing.
//
// Only the System program can debit a wallet, and only a token program a token account. So the baseline calls of a
// complete trace hold every way in which value left a sandbox, whatever other programs did with their own accounts.
package replay

import (
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// Replay is one trace, gone through.
type Replay struct {
	// Steps holds every call in the order that it started. A token batch is followed by its items.
	Steps []*Step
	Flows []Flow
	// Accounts holds each of the transaction's accounts as it was at the start.
	Accounts []*Account
	// Gap says what the trace lacks for the replay to be trusted. It is empty when nothing is missing.
	Gap string

	wallet solana.PublicKey
}

// Step is one call.
type Step struct {
	Index    int
	Program  solana.PublicKey
	Accounts []solana.PublicKey
	Data     []byte
	// Parent is nil for a top-level call, whose Root is itself. A batch's items share the batch's parent.
	Parent, Root *Step
	// Base is set for a baseline program, and Op when the instruction is in the table and well formed.
	Base *baseline.Program
	Op   *baseline.Instruction
	Args []baseline.Value
	// Unreadable is the node's name for a call whose bytes are unknown.
	Unreadable string
}

// Is reports whether the step is the named instruction of a baseline program.
func (s *Step) Is(program solana.PublicKey, name string) bool {
	return s.Program == program && s.Op != nil && s.Op.Name == name
}

// IsToken reports whether the step is the named instruction of either token program.
func (s *Step) IsToken(name string) bool {
	return s.Op != nil && s.Op.Name == name && baseline.IsTokenProgram(s.Program)
}

// CreatesAssociatedAccount reports whether the step is either form of the Associated Token program's create.
func (s *Step) CreatesAssociatedAccount() bool {
	return s.Is(baseline.AssociatedToken, baseline.Create) || s.Is(baseline.AssociatedToken, baseline.CreateIdempotent)
}

// Named gives one of the accounts that the step's row in the baseline table names.
func (s *Step) Named(name string) solana.PublicKey { return s.Accounts[s.Op.Position(name)] }

// Account is one life of an address: closing it ends the life, and the address may then become something else.
// What an account becomes holds for its whole life, so lamports sent to it before it is initialised count as sent to that.
type Account struct {
	Address  solana.PublicKey
	Writable bool
	// Before and After are its lamports at the start and the end of the transaction, or zero if this life was not there.
	Before, After sandbox.Amount
	// Received is the lamports that baseline calls sent to it.
	Received sandbox.Amount

	IsToken                   bool
	Mint, Owner, TokenProgram solana.PublicKey
	TokensBefore, TokensAfter sandbox.Amount

	// Opened is the last of the steps that created it, and Closed the one that closed it.
	Opened, Closed *Step
	// Claimed is set when System gave the address to a program in this transaction. That takes the address's own
	// signature, and fails if the account exists, so nobody else can have prepared it.
	Claimed bool
	// Next is the address's following life.
	Next *Account

	// lamports is never below the real balance, but for what programs credit directly from their own accounts.
	lamports sandbox.Amount
}

// IsWrappedSOL reports whether the account holds lamports as tokens.
func (a *Account) IsWrappedSOL() bool { return a.IsToken && baseline.IsWrappedSOL(a.Mint) }

// SOL is the asset of lamports and of wrapped SOL. Every other asset is a mint's address.
var SOL solana.PublicKey

// AssetOf gives the asset that a mint counts as.
func AssetOf(mint solana.PublicKey) solana.PublicKey {
	if baseline.IsWrappedSOL(mint) {
		return SOL
	}
	return mint
}

// Flow is one movement of value.
type Flow struct {
	Step *Step
	// From is nil for minted tokens, and To for burned ones.
	From, To *Account
	Asset    solana.PublicKey
	Amount   sandbox.Amount
	// AsTokens is set when the token program credited a token balance, and not bare lamports.
	AsTokens bool
	// WalletSigned is set when the wallet's signature is what allowed it.
	WalletSigned bool
	// WholeBalance is set when state, not an argument, decides the amount. Amount is then the most that it can have been.
	WholeBalance bool
}

// Touches reports whether value leaves or enters the account.
func (f *Flow) Touches(account *Account) bool { return f.From == account || f.To == account }

// Prefunds reports whether the flow sends lamports to an account that the transaction has yet to finish creating.
func (f *Flow) Prefunds() bool {
	return !f.AsTokens && f.To != nil && f.To.Opened != nil && f.Step.Index <= f.To.Opened.Index
}

// Opens reports whether the flow is part of the same top-level call that creates its destination.
func (f *Flow) Opens() bool { return f.Prefunds() && f.To.Opened.Root == f.Step.Root }

// Of follows a trace on behalf of a wallet.
func Of(trace *chain.Trace, wallet solana.PublicKey) *Replay {
	r := &Replay{wallet: wallet, Accounts: make([]*Account, len(trace.Keys)), Steps: make([]*Step, 0, 16), Flows: make([]Flow, 0, 8)}
	accounts := make([]Account, len(trace.Keys))
	for i, key := range trace.Keys {
		accounts[i] = Account{Address: key.Address, Writable: key.Writable, Before: sandbox.Amount(key.Before), lamports: sandbox.Amount(key.Before)}
		r.Accounts[i] = &accounts[i]
	}
	for _, balance := range trace.TokensBefore {
		account := r.current(balance.Account)
		account.IsToken, account.TokensBefore = true, sandbox.Amount(balance.Amount)
		account.Mint, account.Owner, account.TokenProgram = balance.Mint, balance.Owner, balance.Program
	}
	for _, call := range trace.Calls {
		r.call(call, nil)
	}
	for _, key := range trace.Keys {
		r.current(key.Address).After = sandbox.Amount(key.After)
	}
	for _, balance := range trace.TokensAfter {
		account := r.current(balance.Account)
		account.TokensAfter = sandbox.Amount(balance.Amount)
		if !account.IsToken {
			r.gap("the token account %s appears with no call that opens it", account.Address)
		}
	}
	return r
}

// At gives the life that an address was in when a step started, or nil for one outside the transaction.
func (r *Replay) At(address solana.PublicKey, step *Step) *Account {
	account := r.First(address)
	for account != nil && account.Closed != nil && account.Closed.Index < step.Index {
		account = account.Next
	}
	return account
}

// First gives an address's first life, or nil for one outside the transaction.
func (r *Replay) First(address solana.PublicKey) *Account {
	for _, account := range r.Accounts {
		if account.Address == address {
			return account
		}
	}
	return nil
}

// Last gives the life that the account's address ended the transaction in.
func (a *Account) Last() *Account {
	for a.Next != nil {
		a = a.Next
	}
	return a
}

func (r *Replay) current(address solana.PublicKey) *Account {
	account := r.First(address)
	if account == nil {
		r.gap("%s is used but is not among the transaction's accounts", address)
		account = &Account{Address: address}
		r.Accounts = append(r.Accounts, account)
	}
	return account.Last()
}

func (r *Replay) gap(format string, args ...any) {
	if r.Gap == "" {
		r.Gap = fmt.Sprintf(format, args...)
	}
}

func (r *Replay) call(call *chain.Call, parent *Step) {
	step := r.step(&Step{Program: call.Program, Accounts: call.Accounts, Data: call.Data, Unreadable: call.Unreadable}, parent)
	if step.IsToken(baseline.Batch) {
		items, err := baseline.OpenBatch(call.Accounts, call.Data)
		if err != nil {
			step.Op = nil
		}
		for _, item := range items {
			r.step(&Step{Program: call.Program, Accounts: item.Accounts, Data: item.Data}, parent)
		}
	}
	for _, inner := range call.Inner {
		r.call(inner, step)
	}
}

func (r *Replay) step(step *Step, parent *Step) *Step {
	step.Index, step.Parent, step.Root = len(r.Steps), parent, step
	if parent != nil {
		step.Root = parent.Root
	}
	r.Steps = append(r.Steps, step)
	if step.Base = baseline.ByID(step.Program); step.Base != nil && step.Unreadable == "" {
		step.decode()
	}
	switch {
	case step.Op == nil:
	case step.Program == baseline.System:
		r.system(step)
	case baseline.IsTokenProgram(step.Program):
		r.token(step)
	}
	return step
}

func (s *Step) decode() {
	op := s.Base.Match(s.Data)
	if op == nil {
		return
	}
	needed := len(op.Accounts)
	args, err := op.Decode(s.Data)
	if err == nil && op.Name == baseline.CreateAccountAllowPrefund && args[0].Number == 0 {
		needed-- // With nothing to pay, it takes no payer.
	}
	if err == nil && len(s.Accounts) >= needed {
		s.Op, s.Args = op, args
	}
}
