// Package policy is what the guard knows of a program: who each instruction may pay, and the most that it can spend.
// Package chain compiles a Policy from a policy.json and the program's IDL.
package policy

import (
	"bytes"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
)

// Policy is one program's. It does not change once the registry is loaded.
type Policy struct {
	Program solana.PublicKey
	Name    string
	// Added is set for an operator's program. Code that is built in for its id does not apply to it.
	Added bool
	// Instructions holds those that have a policy, in the IDL's order. No rules can allow another.
	Instructions []*Instruction
	// Safe names the instructions that rules allow when they list none.
	Safe []string
	// Helpers is what the program may call in other programs.
	Helpers []Calls
	// Exits is how tokens bought through the program are sold.
	Exits []Calls
	// Markets is the default list for instructions that name a market. It is nil for a program that has none.
	Markets []string
	// FundsErrors are the program's codes for a wallet with too little SOL.
	FundsErrors []uint32
	Positions   []Position
}

// Position is a type of account in which the program keeps something for a wallet.
type Position struct {
	Account    string `json:"account"`
	OwnerField string `json:"ownerField"`
	Label      string `json:"label"`
}

// Calls names some instructions of a program.
type Calls struct {
	Program      solana.PublicKey
	Name         string
	Instructions []Selector
}

// Selector tells one instruction from the others of its program.
type Selector struct {
	// Name is in camelCase.
	Name          string
	Discriminator []byte
}

// Matches reports whether data is a call of the instruction.
func (s Selector) Matches(data []byte) bool { return bytes.HasPrefix(data, s.Discriminator) }

// Instruction is the policy of one instruction.
type Instruction struct {
	Selector
	// Accounts names the accounts that the IDL lists. Any after them are the remaining accounts.
	Accounts []string
	// Protocol lists the accounts that the program itself pins down, and that may therefore be paid.
	Protocol []Ref
	// Beneficiaries lists who gets something from the call. Each must be the sandbox, its owner or on its allowlist.
	Beneficiaries []Ref
	// Pins lists accounts that must have one derived address.
	Pins []Pin
	// Market must be one of the rules' markets.
	Market *Ref
	// Spends bounds what the call takes from the sandbox, rent aside.
	Spends []Spend
	// Buys and Sells give the mint that the call trades.
	Buys, Sells *Ref
	// Swaps replaces Buys, Sells and Spends for a call that trades either way.
	Swaps *Swap
	// Receives bounds a trade's output, and Reserve measures its price impact.
	Receives *Receipt
	Reserve  *Reserve
	// TopUps lists protocol accounts whose rent the call may top up, beyond Spends.
	TopUps []Ref
	// RefundedRent lists protocol accounts whose rent returns when they close. Others' never does.
	RefundedRent []Ref
	// Opens lists protocol accounts that the call opens if they are missing, and that someone else can close.
	// Their rent is reserved even when the trial finds them open, as is that of RefundedRent.
	Opens []Ref
	// Reclaims is the account from which the call returns the wallet's own rent or earnings, and does nothing else.
	// An owner's withdrawal may make such a call, whatever the rules.
	Reclaims *Ref
}

// Pin ties an account to a derived address.
type Pin struct{ Account, To Ref }

// Spend is the most that a call's arguments let it take of one mint.
type Spend struct {
	// Mint is nil for SOL.
	Mint *Ref
	Max  func(data []byte) (uint64, bool)
}

// Match gives the policy of the instruction that data calls, or nil.
func (p *Policy) Match(data []byte) *Instruction {
	for _, instruction := range p.Instructions {
		if instruction.Matches(data) {
			return instruction
		}
	}
	return nil
}

// Instruction gives the policy of an instruction by name, however spelled, or nil.
func (p *Policy) Instruction(name string) *Instruction {
	name = names.Fold(name)
	if i := slices.IndexFunc(p.Instructions, func(in *Instruction) bool { return names.Fold(in.Name) == name }); i >= 0 {
		return p.Instructions[i]
	}
	return nil
}
