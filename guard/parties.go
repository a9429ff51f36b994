package guard

import (
	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/internal/policy"
)

// party is who ends up with value that is sent to an account.
type party uint8

const (
	partyStranger party = iota
	// partyAllowed is the owner or an address on the allowlist.
	partyAllowed
	partySandbox
)

func (j *judgement) partyAt(address solana.PublicKey) party {
	switch {
	case address == j.wallet:
		return partySandbox
	case address == j.owner || (j.allowlist[address] && !j.withdrawal):
		return partyAllowed
	}
	return partyStranger
}

// partyOf looks through a token account to its owner, provided that nobody else can empty it.
func (j *judgement) partyOf(account *ledger.Account) party {
	if account == nil {
		return partyStranger
	}
	if account.IsToken {
		if owner := j.partyAt(account.Owner); owner != partyStranger && j.isOwnersAlone(account) {
			return owner
		}
	}
	return j.partyAt(account.Address)
}

// recipient is the party that a flow pays.
func (j *judgement) recipient(flow *ledger.Flow) party {
	to := flow.To
	switch {
	case to == nil:
		return partyStranger
	case to.IsToken && !flow.AsTokens && !to.IsWrappedSOL() && !flow.Opens():
		// Bare lamports in any other token account are no balance of its owner's.
		return j.partyAt(to.Address)
	case !to.IsToken && j.partyAt(to.Address) == partyStranger && j.isUnlistedWrappedSOL(to):
		return partySandbox
	}
	return j.partyOf(to)
}

// isOwnersAlone reports whether nobody but a token account's owner is its delegate or close authority.
func (j *judgement) isOwnersAlone(account *ledger.Account) bool {
	switch {
	case !j.trace.Simulated || account.Opened != nil:
		// A landing has no state: its trial had. And no call that passes gives a new account another authority.
		return true
	case account.Closed != nil:
		// Its state is gone, but all that leaves one of the sandbox's accounts is judged in its turn.
		return account.Owner == j.wallet || isAssociated(account)
	}
	if state := j.trace.After[account.Address]; state != nil {
		if token, ok := chain.ParseTokenAccount(state); ok && token.Owner == account.Owner && !sharesControl(&token) {
			return true
		}
	}
	return isAssociated(account)
}

// isUnlistedWrappedSOL recognises the wallet's wrapped SOL account in a transaction that calls no token program,
// for which nodes list no token balances.
func (j *judgement) isUnlistedWrappedSOL(account *ledger.Account) bool {
	if account.Address != j.wrappedSOLAddress() || account.Opened != nil {
		return false
	}
	// Should it have closed since the trial, the lamports wait at that address for the wallet to open it again.
	state := j.trace.After[account.Address]
	return !j.trace.Simulated || j.trace.Err != nil || (state != nil && state.Owner == baseline.Token)
}

func (j *judgement) wrappedSOLAddress() solana.PublicKey {
	return associatedAddress(j.wallet, baseline.Token, baseline.WrappedSOL)
}

// isOwn reports whether what an account holds is the sandbox's, whoever else may be able to take it.
func (j *judgement) isOwn(account *ledger.Account) bool {
	return account != nil && (account.Address == j.wallet || (account.IsToken && account.Owner == j.wallet))
}

func isAssociated(account *ledger.Account) bool {
	return account.Address == associatedAddress(account.Owner, account.TokenProgram, account.Mint)
}

func associatedAddress(owner, tokenProgram, mint solana.PublicKey) solana.PublicKey {
	address, _ := policy.Derive(baseline.AssociatedToken, owner[:], tokenProgram[:], mint[:])
	return address
}

func isTokenAccount(state *chain.Account) bool {
	_, ok := chain.ParseTokenAccount(state)
	return ok
}
