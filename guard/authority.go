package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

const authorityHint = "No rules allow handing over control. Move value with a transfer to the owner or the allowlist."

// checkAuthority is the rule no-authority-change. The calls and the state after are two witnesses: either one refuses.
func (j *judgement) checkAuthority() *sandbox.Refusal {
	return j.first(j.checkAuthorityCalls, j.checkAuthorityState)
}

func (j *judgement) checkAuthorityCalls() *sandbox.Refusal {
	for _, step := range j.ledger.Steps {
		if step.Op != nil && j.changesAuthority(step) {
			return j.refuse(step, sandbox.CodeAuthorityChange, "The action calls %s, which changes who controls %s.",
				j.describe(step), step.Accounts[0]).WithHint(authorityHint)
		}
	}
	return nil
}

func (j *judgement) changesAuthority(step *ledger.Step) bool {
	switch step.Op.Name {
	case "approve", "approveChecked", "setAuthority", "memoTransferExtension", "cpiGuardExtension":
		return slices.Contains(step.Accounts, j.wallet) || j.isOwn(j.ledger.At(step.Accounts[0], step))
	case "assign", "allocate":
		return !j.opensAccount(step)
	case "assignWithSeed", "allocateWithSeed":
		return step.Accounts[0] == j.wallet || step.Args[0].Address == j.wallet
	case "createAccount", "createAccountWithSeed", "createAccountAllowPrefund":
		return step.Named("newAccount") == j.wallet
	case "advanceNonce", "withdrawFromNonce", "authorizeNonce", "upgradeNonce":
		// As the first call, anyone's nonce keeps the wallet's signature good for ever.
		return slices.Contains(step.Accounts, j.wallet) || step.Index == 0
	case "initializeNonce":
		return step.Accounts[0] == j.wallet || step.Args[0].Address == j.wallet
	}
	return false
}

// opensAccount reports whether an allocate or assign is how a program creates an account at an address that
// someone had already funded. Whose token account it becomes is for the destination check.
func (j *judgement) opensAccount(step *ledger.Step) bool {
	address := step.Accounts[0]
	if address == j.wallet {
		return false
	}
	account := j.ledger.At(address, step)
	becomesToken := account != nil && account.IsToken && account.Opened != nil && account.Opened.Index > step.Index
	// A failed trial may have stopped before the account was initialised.
	return becomesToken || j.trace.Err != nil || j.hasRole(step, address, protocolRole)
}

func (j *judgement) checkAuthorityState() *sandbox.Refusal {
	for _, balance := range j.trace.TokensAfter {
		if account := j.ledger.First(balance.Account).Last(); j.isOwn(account) && balance.Owner != j.wallet {
			return authorityChanged(account.Address)
		}
	}
	for _, first := range j.ledger.Accounts {
		account := first.Last()
		if state := j.trace.After[account.Address]; state != nil && j.isOwn(account) && j.lostControl(account, state) {
			return authorityChanged(account.Address)
		}
	}
	return nil
}

func (j *judgement) lostControl(account *ledger.Account, state *chain.Account) bool {
	if account.Address == j.wallet {
		return state.Owner != baseline.System || len(state.Data) > 0
	}
	token, ok := chain.ParseTokenAccount(state)
	if !ok || token.Owner != j.wallet {
		return true
	}
	// A stranger can hand the sandbox an account that already has a delegate, and that is no change.
	// Nobody can hand over an associated account, or one that this transaction opens.
	return sharesControl(&token) && (account.Opened != nil || isAssociated(account))
}

func sharesControl(token *chain.TokenAccount) bool {
	other := func(authority *solana.PublicKey) bool { return authority != nil && *authority != token.Owner }
	return other(token.Delegate) || other(token.CloseAuthority)
}

func authorityChanged(address solana.PublicKey) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeAuthorityChange, "After the action, the sandbox's account %s has a new owner, delegate or close authority.",
		address).WithHint(authorityHint)
}
