package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// The rule transfer-allowlist has three parts: whom the calls name, where value flows, and who is credited with no call.

// checkRoles holds even when nothing moves yet: a position opened for a stranger pays out later.
func checkRoles(e *evidence) *sandbox.Refusal {
	for _, step := range e.Steps {
		if step.CreatesAssociatedAccount() && !mayOpenFor(e.scene, step) {
			return misdirected(e.scene, step, step.Named("owner"), "opens a token account for")
		}
		p := e.frame(step).policy
		if p == nil {
			continue
		}
		if refusal := checkMarket(e.scene, step, p); refusal != nil {
			return refusal
		}
		if ref, address := beneficiaryBelow(e.scene, partyAllowed, step); ref != nil {
			return misdirected(e.scene, step, address, "names as its "+ref.Name)
		}
		for _, address := range step.Accounts[min(len(p.Accounts), len(step.Accounts)):] {
			account := e.At(address, step)
			if account != nil && account.Writable && !e.hasRole(step, address, protocolRole) && e.namedParty(step, address) == partyStranger {
				return misdirected(e.scene, step, address, "is given, as a writable remaining account with no role,")
			}
		}
	}
	return nil
}

// mayOpenFor judges a create of an associated account whether or not it had anything to do in this trace.
func mayOpenFor(s *scene, create *replay.Step) bool {
	account := create.Named("account")
	return s.partyAt(create.Named("owner")) != partyStranger ||
		(create.Parent != nil && (create.Named("payer") != s.guard.wallet || s.partyAt(account) != partyStranger || s.hasRole(create, account, protocolRole)))
}

func checkMarket(s *scene, step *replay.Step, p *policy.Instruction) *sandbox.Refusal {
	for _, pin := range p.Pins {
		given, found := pin.Account.Resolve(step.Accounts, step.Data)
		if pinned, derived := pin.To.Resolve(step.Accounts, step.Data); !found || !derived || given != pinned {
			return misdirected(s, step, given, "names as its "+pin.Account.Name).WithHint("Use %s as the %s.", pinned, pin.Account.Name)
		}
	}
	if p.Market == nil {
		return nil
	}
	markets := s.frame(step).permit.markets
	if given, found := p.Market.Resolve(step.Accounts, step.Data); !found || !slices.Contains(markets, given) {
		return misdirected(s, step, given, "names as its "+p.Market.Name).
			WithHint("%s", marketsHint(markets))
	}
	return nil
}

// beneficiaryBelow gives a call's first beneficiary that is further from the sandbox than the party least, if any.
func beneficiaryBelow(s *scene, least party, step *replay.Step) (*policy.Ref, solana.PublicKey) {
	isBelow := func(address solana.PublicKey) bool {
		return !isOnlyEmptied(s, step, address) && s.namedParty(step, address) < least
	}
	beneficiaries := s.frame(step).policy.Beneficiaries
	for i := range beneficiaries {
		ref := &beneficiaries[i]
		if ref.Kind == policy.RefAllRemaining {
			remaining := ref.Remaining(step.Accounts)
			if at := slices.IndexFunc(remaining, isBelow); at >= 0 {
				return ref, remaining[at]
			}
			continue
		}
		address, found := ref.Resolve(step.Accounts, step.Data)
		if !isNobody(ref, step, address, found) && (!found || isBelow(address)) {
			return ref, address
		}
	}
	return nil, solana.PublicKey{}
}

func isNobody(ref *policy.Ref, step *replay.Step, address solana.PublicKey, found bool) bool {
	switch ref.Kind {
	case policy.RefRemaining:
		return !found
	case policy.RefArg:
		return found && ref.Optional && address.IsZero()
	default:
		return found && ref.Optional && address == step.Program
	}
}

// isOnlyEmptied reports whether an address is where a sale takes its tokens from. A sale pays nothing into that
// account, so it may be one that was handed over.
func isOnlyEmptied(s *scene, step *replay.Step, address solana.PublicKey) bool {
	account := s.At(address, step)
	if account == nil || !account.IsToken || (s.trace.Simulated && !s.isOwn(account)) {
		return false
	}
	if mint, found := soldBy(s, step); !found || mint != account.Mint || account.IsWrappedSOL() {
		return false
	}
	// A failed trial may have stopped before the transfer.
	return s.failed() || slices.ContainsFunc(s.Flows, func(flow replay.Flow) bool {
		return flow.Step.Root == step.Root && flow.From == account && flow.WalletSigned
	})
}

// checkFlows follows the value, whatever the instruction is called.
func checkFlows(e *evidence) *sandbox.Refusal {
	for i := range e.Flows {
		if flow := &e.Flows[i]; !isAllowedFlow(e.scene, flow) {
			return misdirectedFlow(e.scene, flow)
		}
	}
	return nil
}

// isAllowedFlow lets a burn through: it pays nobody, and the limits count it.
func isAllowedFlow(s *scene, flow *replay.Flow) bool {
	return flow.To == nil || s.hasRole(flow.Step, flow.To.Address, protocolRole) || s.recipient(flow) != partyStranger
}

// checkDirectCredits finds lamports that a program moved out of its own accounts, which takes no call.
func checkDirectCredits(e *evidence) *sandbox.Refusal {
	for _, first := range e.Accounts {
		account := first.Last()
		gain := account.After.Minus(account.Before.Plus(account.Received))
		if gain == 0 || slices.ContainsFunc(e.Steps, func(step *replay.Step) bool { return e.hasRole(step, account.Address, protocolRole) }) ||
			e.holderOf(account) != partyStranger {
			continue
		}
		refusal := sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "The action credits %d lamports to %s, which the rules do not allow.",
			gain, account.Address).WithHint("%s", destinationHint(e.scene))
		refusal.Destination, refusal.Attempted = account.Address.String(), &gain
		return refusal
	}
	return nil
}
