package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/internal/policy"
	"paddock/sandbox"
)

// checkDestinations is the rule transfer-allowlist. It follows the value, whatever the instruction is called.
func (j *judgement) checkDestinations() *sandbox.Refusal {
	return j.first(j.checkRoles, j.checkFlows, j.checkDirectCredits)
}

// checkRoles holds even when nothing moves yet: a position opened for a stranger pays out later.
func (j *judgement) checkRoles() *sandbox.Refusal {
	for i, step := range j.ledger.Steps {
		if step.Parent == nil && step.CreatesAssociatedAccount() && j.partyAt(step.Named("owner")) == partyStranger {
			return j.misdirected(step, step.Named("owner"), "opens a token account for")
		}
		p := j.frames[i].policy
		if p == nil {
			continue
		}
		if refusal := j.checkMarket(step, p); refusal != nil {
			return refusal
		}
		if ref, address := j.beneficiaryBelow(partyAllowed, step, p); ref != nil {
			return j.misdirected(step, address, "names as its "+ref.Name)
		}
		for _, address := range step.Accounts[min(len(p.Accounts), len(step.Accounts)):] {
			account := j.ledger.At(address, step)
			if account != nil && account.Writable && j.partyOf(account) == partyStranger && !j.hasRole(step, address, protocolRole) {
				return j.misdirected(step, address, "is given, as a writable remaining account with no role,")
			}
		}
	}
	return nil
}

func (j *judgement) checkMarket(step *ledger.Step, p *policy.Instruction) *sandbox.Refusal {
	for _, pin := range p.Pins {
		given, found := pin.Account.Resolve(step.Accounts, step.Data)
		if pinned, derived := pin.To.Resolve(step.Accounts, step.Data); !found || !derived || given != pinned {
			return j.misdirected(step, given, "names as its "+pin.Account.Name).WithHint("Use %s as the %s.", pinned, pin.Account.Name)
		}
	}
	if p.Market == nil {
		return nil
	}
	markets := j.frames[step.Index].permit.markets
	if given, found := p.Market.Resolve(step.Accounts, step.Data); !found || !slices.Contains(markets, given) {
		return j.misdirected(step, given, "names as its "+p.Market.Name).
			WithHint("The rules allow these markets: %v. Only the owner can add one.", markets)
	}
	return nil
}

// beneficiaryBelow gives a call's first beneficiary that is further from the sandbox than the party least, if any.
func (j *judgement) beneficiaryBelow(least party, step *ledger.Step, p *policy.Instruction) (*policy.Ref, solana.PublicKey) {
	for i := range p.Beneficiaries {
		ref := &p.Beneficiaries[i]
		if ref.Kind == policy.RefAllRemaining {
			for _, address := range ref.Remaining(step.Accounts) {
				if j.beneficiary(step, address) < least {
					return ref, address
				}
			}
			continue
		}
		address, found := ref.Resolve(step.Accounts, step.Data)
		if !isNobody(ref, step, address, found) && (!found || j.beneficiary(step, address) < least) {
			return ref, address
		}
	}
	return nil, solana.PublicKey{}
}

func isNobody(ref *policy.Ref, step *ledger.Step, address solana.PublicKey, found bool) bool {
	switch ref.Kind {
	case policy.RefRemaining:
		return !found
	case policy.RefArg:
		return found && ref.Optional && address.IsZero()
	default:
		return found && ref.Optional && address == step.Program
	}
}

func (j *judgement) beneficiary(step *ledger.Step, address solana.PublicKey) party {
	account := j.ledger.At(address, step)
	if account != nil && account.IsToken {
		return j.partyOf(account)
	}
	// A trade in bare SOL still names the wallet's wrapped SOL account, which need not exist.
	if direct := j.partyAt(address); direct != partyStranger || address != j.wrappedSOLAddress() {
		return direct
	}
	return partySandbox
}

func (j *judgement) checkFlows() *sandbox.Refusal {
	for i := range j.ledger.Flows {
		if refusal := j.checkFlow(&j.ledger.Flows[i]); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (j *judgement) checkFlow(flow *ledger.Flow) *sandbox.Refusal {
	if flow.To == nil || j.recipient(flow) != partyStranger || j.hasRole(flow.Step, flow.To.Address, protocolRole) {
		return nil
	}
	to := flow.To
	refusal := j.misdirected(flow.Step, to.Address, "sends "+quantity(flow.Amount, assetName(flow.Asset))+" to")
	refusal.Attempted = new(flow.Amount)
	if flow.Asset != ledger.SOL {
		refusal.Mint = flow.Asset.String()
	}
	switch {
	case !to.IsToken:
	case j.partyAt(to.Owner) == partyStranger:
		refusal.Message += fmt.Sprintf(" It is a token account of %s.", to.Owner)
	case !j.isOwnersAlone(to):
		refusal.Message += " Someone else is that token account's delegate or close authority."
		refusal.Hint = fmt.Sprintf("Use the associated token account, %s.", associatedAddress(to.Owner, to.TokenProgram, to.Mint))
	default:
		refusal.Message += " Of all token accounts, only those of wrapped SOL take lamports."
		refusal.Hint = fmt.Sprintf("Send the SOL to the account's owner, %s.", to.Owner)
	}
	return refusal
}

// checkDirectCredits finds lamports that a program moved out of its own accounts, which takes no call.
func (j *judgement) checkDirectCredits() *sandbox.Refusal {
	for _, first := range j.ledger.Accounts {
		account := first.Last()
		if account.After <= account.Before.Plus(account.Received) || j.partyOf(account) != partyStranger {
			continue
		}
		if !slices.ContainsFunc(j.ledger.Steps, func(step *ledger.Step) bool { return j.hasRole(step, account.Address, protocolRole) }) {
			gain := account.After - account.Before - account.Received
			refusal := sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "The action credits %d lamports to %s, which the rules do not allow.",
				gain, account.Address).WithHint("%s", j.destinationHint())
			refusal.Destination, refusal.Attempted = account.Address.String(), &gain
			return refusal
		}
	}
	return nil
}

// checkPlainTransfers is as much of the rule as a failed trial can show, since it may have stopped before opening
// the token accounts that it pays. Funding the wallet would not get such a transfer through, so this comes first.
func (j *judgement) checkPlainTransfers() *sandbox.Refusal {
	if j.callsTokenProgram() {
		return nil
	}
	for i := range j.ledger.Flows {
		if flow := &j.ledger.Flows[i]; flow.Step.Parent == nil {
			if refusal := j.checkFlow(flow); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func (j *judgement) misdirected(step *ledger.Step, address solana.PublicKey, verb string) *sandbox.Refusal {
	refusal := j.refuse(step, sandbox.CodeDestinationNotAllowed, "%s %s %s, which the rules do not allow.", j.describe(step), verb, address)
	refusal.Destination = address.String()
	return refusal.WithHint("%s", j.destinationHint())
}

func (j *judgement) destinationHint() string {
	const shown = 5
	hint := fmt.Sprintf("Value may go to the sandbox (%s) or its owner (%s)", j.wallet, j.owner)
	if list := j.rules.TransferAllowlist; len(list) > 0 && !j.withdrawal {
		hint += ", or to the allowlist: " + strings.Join(list[:min(len(list), shown)], ", ")
		if len(list) > shown {
			hint += fmt.Sprintf(" and %d more", len(list)-shown)
		}
	}
	return hint + ". Only the owner can allow another address."
}
