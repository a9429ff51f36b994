package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// The rule no-authority-change has two witnesses, the calls and the state after them. Either one refuses.

func checkAuthorityCalls(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if step.Op != nil && changesAuthority(e.scene, step) {
			return refuseStep(e.scene, step, sandbox.CodeAuthorityChange, "The action calls %s, which changes who controls %s.",
				describe(e.scene, step), step.Accounts[0]).WithHint(authorityHint)
		}
	}
	return nil
}

func changesAuthority(s *scene, step *replay.Step) bool {
	switch step.Op.Name {
	case baseline.Approve, baseline.ApproveChecked, baseline.SetAuthority, baseline.MemoTransferExtension, baseline.CpiGuardExtension:
		return slices.Contains(step.Accounts, s.guard.wallet) || s.isOwn(s.At(step.Accounts[0], step))
	case baseline.Assign, baseline.Allocate:
		return !opensAccount(s, step)
	case baseline.AssignWithSeed, baseline.AllocateWithSeed:
		return step.Accounts[0] == s.guard.wallet || step.Args[0].Address == s.guard.wallet
	case baseline.CreateAccount, baseline.CreateAccountWithSeed, baseline.CreateAccountAllowPrefund:
		return step.Named("newAccount") == s.guard.wallet
	case baseline.AdvanceNonce, baseline.WithdrawFromNonce, baseline.AuthorizeNonce, baseline.UpgradeNonce:
		// As the first call, anyone's nonce keeps the wallet's signature good for ever.
		return slices.Contains(step.Accounts, s.guard.wallet) || step.Index == 0
	case baseline.InitializeNonce:
		return step.Accounts[0] == s.guard.wallet || step.Args[0].Address == s.guard.wallet
	}
	return false
}

// opensAccount reports whether an allocate or assign is how a program creates an account at an address that
// someone had already funded. Whose token account it becomes is for the destination check.
func opensAccount(s *scene, step *replay.Step) bool {
	address := step.Accounts[0]
	if address == s.guard.wallet {
		return false
	}
	account := s.At(address, step)
	becomesToken := account != nil && account.IsToken && account.Opened != nil && account.Opened.Index > step.Index
	// A failed trial may have stopped before the account was initialised.
	return becomesToken || s.failed() || s.hasRole(step, address, protocolRole)
}

func checkAuthorityState(e *evidence) *sandbox.Refusal {
	for _, balance := range e.trace.TokensAfter {
		if account := e.First(balance.Account).Last(); e.isOwn(account) && balance.Owner != e.guard.wallet {
			return authorityChanged(account.Address)
		}
	}
	for _, first := range e.Accounts {
		account := first.Last()
		if state := e.trace.After[account.Address]; state != nil && e.isOwn(account) && lostControl(e.scene, account, state) {
			return authorityChanged(account.Address)
		}
	}
	return nil
}

func lostControl(s *scene, account *replay.Account, state *chain.Account) bool {
	if account.Address == s.guard.wallet {
		return state.Owner != baseline.System || len(state.Data) > 0
	}
	token, ok := chain.ParseTokenAccount(state)
	if !ok || token.Owner != s.guard.wallet {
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
