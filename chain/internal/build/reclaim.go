package build

import (
	"errors"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/onchain"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
)

// addReclaims adds every call whose policy says that it returns the wallet's rent or earnings from the account,
// and reports whether there is one. What they free goes to the wallet.
func (p *plan) addReclaims(account *onchain.Account) (found bool, err error) {
	for _, program := range p.programs.All() {
		if program.Policy == nil {
			continue
		}
		for _, instruction := range program.Policy.Instructions {
			if instruction.Reclaims != nil {
				added, stepErr := p.addReclaim(program, instruction, account)
				found, err = found || added, Worst(err, stepErr)
			}
		}
	}
	return found, err
}

func (p *plan) addReclaim(program *Program, instruction *policy.Instruction, account *onchain.Account) (added bool, err error) {
	t, ok := program.target(instruction.Name)
	if !ok || t.recipe == nil {
		return false, nil
	}
	s := &Step{program: program, recipe: t.recipe, given: map[int]solana.PublicKey{}}
	token, isToken := onchain.ParseTokenAccount(account)
	for position, slot := range t.recipe.Slots() {
		switch name := names.Fold(slot.Name); {
		case isToken && strings.HasSuffix(name, "mint"):
			s.given[position] = token.Mint
		case isToken && strings.HasSuffix(name, "tokenprogram") && !strings.HasPrefix(name, "associated"):
			s.given[position] = token.Program
		}
	}
	switch freed, err := p.AccountOf(s, instruction.Reclaims.Name); {
	case errors.Is(err, fill.ErrPending):
		return false, err
	case err != nil || freed != account.Address:
		return false, nil //nolint:nilerr // A call whose account cannot be worked out is not the one for this account.
	}
	if err := p.screen(program.ID, t.name); err != nil {
		return true, err
	}
	for _, beneficiary := range instruction.Beneficiaries {
		if isToken && beneficiary.Kind == policy.RefAccount && len(t.recipe.MissingFor(s.given, beneficiary.Index)) > 0 {
			own := p.tokenAccountOf(p.Wallet, token.Mint, token.Program)
			s.given[beneficiary.Index] = own.Address
			err = Worst(err, p.openIfMissing(p.Wallet, own))
		}
	}
	return true, t.blame(Worst(err, p.addStep(s, nil)), program.Name+"."+t.name)
}
