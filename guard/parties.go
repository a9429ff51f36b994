package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
)

// party is who ends up with value that is sent to an account, in every state that the landing can meet.
type party uint8

const (
	partyStranger party = iota
	// partyAllowed is the owner or an address on the allowlist.
	partyAllowed
	partySandbox
)

// partyAt goes by the address alone, which is fixed.
func (s *scene) partyAt(address solana.PublicKey) party {
	switch {
	case address == s.guard.wallet:
		return partySandbox
	case address == s.guard.owner || (s.guard.allowlist[address] && !s.withdrawal):
		return partyAllowed
	}
	return partyStranger
}

// holderOf looks through a token account to its owner, where nobody else can become that owner before the landing.
// Only the wallet that an associated address is derived from can open it or hand it over. An account that this
// transaction claims cannot have been there before. Any other account can be closed, and opened again by whoever has
// the key of its address.
func (s *scene) holderOf(account *replay.Account) party {
	if account == nil {
		return partyStranger
	}
	if account.IsToken {
		if owner := s.partyAt(account.Owner); owner != partyStranger && (account.Claimed || isAssociated(account)) {
			return owner
		}
	}
	if listed := s.partyAt(account.Address); listed != partyStranger || s.trace.Simulated || !account.IsToken {
		return listed
	}
	// Since the trial, a payee may have handed over its own associated account. That is its own gift.
	return s.derivedFrom(account.Address, account.TokenProgram, account.Mint)
}

// recipient is the party that a flow pays.
func (s *scene) recipient(flow *replay.Flow) party {
	switch to := flow.To; {
	case to == nil:
		return partyStranger
	case to.IsToken && (flow.AsTokens || flow.Opens() || (to.IsWrappedSOL() && s.isSyncedAfter(flow))):
		return s.holderOf(to)
	case !s.trace.Simulated && to.Address == s.guard.wrappedSOL():
		// A node lists no token balances for a transaction that calls no token program. A sweep brings these back.
		return partySandbox
	default:
		// Bare lamports belong to whoever has the key of the address.
		return s.partyAt(to.Address)
	}
}

// isKept reports whether a flow pays the sandbox itself. Most flows of a trade go to a program's accounts,
// and this spares deriving addresses for those.
func (s *scene) isKept(flow *replay.Flow) bool {
	return flow.To != nil && (s.isOwn(flow.To) || !flow.To.IsToken) && s.recipient(flow) == partySandbox
}

// isSyncedAfter reports whether a syncNative follows a payment of lamports. It fails on an address that is no longer a
// wrapped SOL account, and so takes the payment back. A landing shows that the account was one.
func (s *scene) isSyncedAfter(flow *replay.Flow) bool {
	return !s.trace.Simulated || slices.ContainsFunc(s.Steps[flow.Step.Index:], func(step *replay.Step) bool {
		alwaysRuns := step.Parent == nil || step.Root == flow.Step.Root
		return alwaysRuns && step.IsToken(baseline.SyncNative) && s.At(step.Accounts[0], step) == flow.To
	})
}

// namedParty is the party behind an address that a call names, and may or may not pay.
func (s *scene) namedParty(step *replay.Step, address solana.PublicKey) party {
	account := s.At(address, step)
	switch listed := s.partyAt(address); {
	case account != nil && account.IsToken && s.isRecognisable(account):
		return s.holderOf(account)
	case listed != partyStranger:
		return listed
	case address == s.guard.wrappedSOL():
		// A trade in bare SOL still names the wallet's wrapped SOL account, which need not exist.
		return partySandbox
	case s.trace.Simulated:
		return partyStranger
	}
	// Since the trial, its owner may have closed a token account that the call turned out not to need.
	for _, mint := range s.trace.Keys {
		for _, program := range [...]solana.PublicKey{baseline.Token, baseline.Token2022} {
			if s.First(program) != nil {
				if holder := s.derivedFrom(address, program, mint.Address); holder != partyStranger {
					return holder
				}
			}
		}
	}
	return partyStranger
}

// isRecognisable reports whether a landing will show whose token account this is. If a token program is called on it,
// it will be open. If not, its address can be derived again only when the transaction names its mint.
func (s *scene) isRecognisable(account *replay.Account) bool {
	return s.First(account.Mint) != nil || slices.ContainsFunc(s.Steps, func(step *replay.Step) bool {
		return baseline.IsTokenProgram(step.Program) && slices.Contains(step.Accounts, account.Address)
	})
}

// derivedFrom gives the party whose associated account for a mint is at the address.
func (s *scene) derivedFrom(address, tokenProgram, mint solana.PublicKey) party {
	for _, holder := range s.guard.payees {
		if associatedAddress(holder, tokenProgram, mint) == address {
			return s.partyAt(holder)
		}
	}
	return partyStranger
}

// isWrappedAddress reports whether the address is that of a payee's wrapped SOL account, open or not.
func (s *scene) isWrappedAddress(address solana.PublicKey) bool {
	return s.derivedFrom(address, baseline.Token, baseline.WrappedSOL) != partyStranger ||
		s.derivedFrom(address, baseline.Token2022, baseline.WrappedSOL2022) != partyStranger
}

// isOwn reports whether what an account holds counts as the sandbox's when it leaves. Unlike holderOf it includes an
// account that someone handed over, which can be emptied and is never paid.
func (s *scene) isOwn(account *replay.Account) bool {
	return account != nil && (account.Address == s.guard.wallet || (account.IsToken && account.Owner == s.guard.wallet))
}

func (g *Guard) wrappedSOL() solana.PublicKey {
	return associatedAddress(g.wallet, baseline.Token, baseline.WrappedSOL)
}

func isAssociated(account *replay.Account) bool {
	return account.Address == associatedAddress(account.Owner, account.TokenProgram, account.Mint)
}

func associatedAddress(owner, tokenProgram, mint solana.PublicKey) solana.PublicKey {
	address, _ := policy.Derive(baseline.AssociatedToken, owner[:], tokenProgram[:], mint[:])
	return address
}
