package build

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
)

// The Token-2022 extensions that change how a token is sent.
const (
	extensionTransferFee  = 1
	extensionMemoRequired = 8
	extensionTransferHook = 14
	extensionPausable     = 26
)

// meetExtensions adds to an agent's transfer or close what Token-2022 would otherwise fail it for.
func (p *plan) meetExtensions(s *baselineStep, instruction *solana.GenericInstruction) error {
	switch s.instruction.Name {
	case baseline.CloseAccount:
		account, _, err := p.TokenAccount(s.accounts["account"])
		p.harvestWithheld(account)
		return err
	case baseline.Transfer, baseline.TransferChecked:
		p.addRequiredMemo(s.accounts["destination"], "transfer")
		// An agent that gives accounts of its own has worked out the hook's for itself.
		if len(instruction.AccountValues) > len(s.instruction.Accounts) {
			return nil
		}
		mint, _, err := p.Mint(s.accounts["mint"])
		if err != nil {
			return err
		}
		values, _ := s.instruction.Decode(instruction.DataBytes) // They were encoded just now.
		return p.addHookAccounts(instruction, mint, s.holder, values[0].Number)
	}
	return nil
}

// addRequiredMemo comes just before a transfer to an account that demands a memo there.
func (p *plan) addRequiredMemo(destination solana.PublicKey, text string) {
	account, _ := onchain.ParseTokenAccount(p.known[destination])
	hasMemo := len(p.body) > 0 && p.body[len(p.body)-1].ProgramID() == baseline.Memo
	if slices.Contains(account.Extensions, extensionMemoRequired) && !hasMemo {
		p.body = append(p.body, solana.NewInstruction(baseline.Memo, nil, []byte(text)))
	}
}

// harvestWithheld moves the fees withheld from earlier deposits to the mint, since they block closing.
func (p *plan) harvestWithheld(account onchain.TokenAccount) {
	if account.Withheld > 0 {
		harvest := baselineCall(account.Program, "harvestWithheldTokensToMint", addresses(account.Mint))
		harvest.AccountValues.Append(solana.Meta(account.Address).WRITE())
		p.body = append(p.body, harvest)
	}
}
