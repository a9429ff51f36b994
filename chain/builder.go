package chain

import (
	"context"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/sandbox"
)

// Builder turns actions into instructions. It is safe for concurrent use.
type Builder struct{ builder *build.Builder }

// NewBuilder makes a builder that reads the chain through reader.
func NewBuilder(registry *Registry, reader AccountReader) *Builder {
	return &Builder{build.NewBuilder(innerRegistry{registry}, innerReader{reader})}
}

// PlanRequest is an action and the sandbox that it is for.
type PlanRequest struct {
	Action        *sandbox.Action
	Wallet, Owner solana.PublicKey
	// Allowlist is the wallets that the rules let the sandbox pay, beside the owner's.
	Allowlist []solana.PublicKey
	// MinSlot is the oldest state that may be read.
	MinSlot uint64
	// AllLamports stands for lamports "all" in a withdrawal.
	AllLamports uint64
	// Fresh reads everything from the chain, whatever is cached.
	Fresh bool
	// Screen refuses a program, or one of its instructions, before it is built. Nil lets everything through.
	Screen func(program solana.PublicKey, instruction string) *sandbox.Refusal
	// Rules, with their defaults spelled out, give a swap its venues and markets. Nil allows the venues that need no markets.
	Rules *sandbox.Rules
	// DirectOnly keeps a swap from the venues that ask a service for a route.
	DirectOnly bool
}

// Plan gives an action's instructions, with their set-up and without compute budget or memo.
// An action that cannot be built is a *sandbox.Refusal; any other error means that the chain could not be read.
func (b *Builder) Plan(ctx context.Context, request PlanRequest) ([]solana.Instruction, error) {
	return b.builder.Plan(ctx, build.PlanRequest(request))
}

// Address works out one account of a program as Plan would for the wallet. The request's Account names it.
func (b *Builder) Address(ctx context.Context, wallet solana.PublicKey, program *Program, request sandbox.DeriveRequest) (solana.PublicKey, error) {
	return b.builder.Address(ctx, wallet, program.inner(), request)
}

// Guide describes the named instructions of a program, in that order, and the functions that they make possible.
// Detail says of an instruction whether to list all its accounts.
func (p *Program) Guide(instructions []string, detail func(instruction string) bool) sandbox.ProgramGuide {
	return p.inner().Guide(instructions, detail)
}

// Outline names the programs and instructions of an action as the request names them, for a record that has no
// transaction to read. A call shows as its function.
func (r *Registry) Outline(action *sandbox.Action) sandbox.Effects {
	return build.Outline(innerRegistry{r}, action)
}

// inner gives the program as the builder takes it, or nil for nil.
func (p *Program) inner() *build.Program {
	if p == nil {
		return nil
	}
	return &build.Program{ID: p.ID, Name: p.Name, Baseline: p.base, IDL: p.idl, Policy: p.policy, Recipes: p.recipes}
}

// innerRegistry hands a Registry to the builder.
type innerRegistry struct{ registry *Registry }

func (r innerRegistry) Lookup(nameOrID string) (*build.Program, bool) {
	program, ok := r.registry.Lookup(nameOrID)
	return program.inner(), ok
}

func (r innerRegistry) ByID(id solana.PublicKey) (*build.Program, bool) {
	program, ok := r.registry.ByID(id)
	return program.inner(), ok
}

func (r innerRegistry) All() []*build.Program {
	all := make([]*build.Program, len(r.registry.programs))
	for i, program := range r.registry.programs {
		all[i] = program.inner()
	}
	return all
}
