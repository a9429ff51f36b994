package build

import (
	"context"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// Address works out one account of a program as Plan would for the wallet. The request's Account names it.
func (b *Builder) Address(ctx context.Context, wallet solana.PublicKey, program *Program, request sandbox.DeriveRequest) (solana.PublicKey, error) {
	var address solana.PublicKey
	t, err := program.targetWith(request)
	if err != nil {
		return address, err
	}
	p := b.newPlan(PlanRequest{Wallet: wallet})
	err = p.run(ctx, func() error {
		given, err := givenAccounts(t.recipe, request.Accounts)
		if err == nil {
			address, err = p.AccountOf(&Step{program: program, recipe: t.recipe, args: request.Args, given: given}, request.Account)
		}
		return t.blame(err, program.Name+"."+t.name)
	})
	return address, err
}

// targetWith gives the instruction that is named, or else the first with a policy that can work the account out.
// An instruction without a policy may use the name for something else. One that creates a mint has the mint sign,
// and a signer is filled in as the wallet.
func (p *Program) targetWith(request sandbox.DeriveRequest) (target, error) {
	candidates := []string{request.Instruction}
	if request.Instruction == "" && p.Policy != nil {
		candidates = nil
		for _, instruction := range p.Policy.Instructions {
			candidates = append(candidates, instruction.Name)
		}
	}
	var fallback target
	for _, name := range candidates {
		t, ok := p.target(name)
		if !ok || t.recipe == nil {
			continue
		}
		position, ok := t.recipe.Position(request.Account)
		if !ok {
			continue
		}
		given, err := givenAccounts(t.recipe, request.Accounts)
		if err == nil && len(t.recipe.MissingFor(given, position)) == 0 {
			return t, nil
		}
		if fallback.recipe == nil {
			fallback = t
		}
	}
	if fallback.recipe == nil {
		return fallback, sandbox.Refuse(sandbox.CodeRequestInvalid, "%s has no account %.60q.", strings.TrimSpace(p.Name+" "+clip(request.Instruction)), request.Account).
			WithHint("The sandbox's rules, in full detail, list each instruction's accounts.")
	}
	return fallback, nil
}
