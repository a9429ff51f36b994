package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// bracket is what the chain must assert across the action's instructions from one index up to another.
type bracket struct {
	lighthouse.Bracket
	from, to int
}

// bracketsOf encloses each run of program calls. Baseline calls do just what their bytes say, and stay outside: the
// accounts that they open and close then exist throughout, and what they bring in gives a program no more to take.
// An action with no program call is enclosed whole.
func bracketsOf(e *evidence) (brackets []bracket, refusal *sandbox.Refusal) {
	if !e.guard.asserts() || e.withdrawal {
		return nil, nil
	}
	calls := e.outlay.calls[budgetCalls(e.scene):]
	if last := len(calls) - 1; last >= 0 && calls[last].root.Program == baseline.Memo {
		calls = calls[:last]
	}
	for i := range calls {
		switch last := len(brackets) - 1; {
		case calls[i].root.Base != nil:
		case last >= 0 && brackets[last].to == i:
			brackets[last].to++
		default:
			brackets = append(brackets, bracket{from: i, to: i + 1})
		}
	}
	if brackets == nil && len(calls) > 0 {
		brackets = []bracket{{to: len(calls)}}
	}
	for i := range brackets {
		b := &brackets[i]
		if b.Bracket, refusal = assertionsOver(e, calls[b.from:b.to]); refusal != nil {
			return nil, refusal
		}
	}
	return brackets, nil
}

// assertionsOver covers every account of the sandbox that the calls are given and can change.
func assertionsOver(e *evidence, calls []callOutlay) (lighthouse.Bracket, *sandbox.Refusal) {
	first, last := calls[0].root, calls[len(calls)-1].root
	byProgram := first.Base == nil
	b := lighthouse.Bracket{Wallet: e.guard.wallet}
	watched := []*replay.Account{e.First(e.guard.wallet)}
	for _, address := range writableIn(e.scene, calls) {
		account := e.At(address, first)
		opens := account.Opened != nil && account.Opened.Index >= first.Index
		closes := account.Closed != nil && account.Closed.Root.Index <= last.Index
		switch {
		case !e.isOwn(account):
			if byProgram && mayBecomeAssociated(e.scene, account) {
				b.Unopened = append(b.Unopened, address)
			}
		case !byProgram && (opens || closes):
		case closes && (!opens || e.isOwn(account.Next)):
			return b, refuseStep(e.scene, account.Closed, sandbox.CodeGuardInstructionNotAllowlisted,
				"The action calls %s on %s, and no assertion can bound an account that a program closes.", describe(e.scene, account.Closed), address).
				WithHint("Close the account with the token program's own instruction.")
		case !opens:
			b.Tokens, watched = append(b.Tokens, watchedToken(e.scene, account)), append(watched, account)
		case isPaidBefore(e.scene, account, first):
			return b, refuseStep(e.scene, first, sandbox.CodeGuardInstructionNotAllowlisted,
				"The action pays %s before it is opened, and no assertion can keep those lamports from %s.", address, describe(e.scene, first)).
				WithHint("Open the account first, and then pay it.")
		default:
			b.Unopened = append(b.Unopened, address)
			if !closes && account.Opened.Root.Index <= last.Index {
				token := watchedToken(e.scene, account)
				token.Opens = true
				b.Tokens, watched = append(b.Tokens, token), append(watched, account)
			}
		}
	}
	floors := floorsOf(e, calls)
	if byProgram {
		floors.holdToReserved(watched, calls)
	}
	b.Least = floors.least(e.guard.wallet)
	for i := range b.Tokens {
		b.Tokens[i].Least = floors.least(b.Tokens[i].Address)
	}
	return b, nil
}

func isPaidBefore(s *scene, account *replay.Account, step *replay.Step) bool {
	return slices.ContainsFunc(s.Flows, func(flow replay.Flow) bool { return flow.To == account && flow.Step.Index < step.Index })
}

// writableIn lists the writable accounts that the calls are given, but for the wallet.
func writableIn(s *scene, calls []callOutlay) (addresses []solana.PublicKey) {
	for i := range calls {
		for _, address := range calls[i].root.Accounts {
			if account := s.First(address); account != nil && account.Writable && address != s.guard.wallet && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// mayBecomeAssociated reports whether an address is empty in the trial, and could by the landing be an associated
// account of the wallet with tokens in it. The message need not name the mint, so any derived address could.
func mayBecomeAssociated(s *scene, account *replay.Account) bool {
	state := s.trace.After[account.Address]
	isEmpty := account.Before == 0
	if state != nil {
		isEmpty = len(state.Data) == 0
	}
	return isEmpty && !account.IsToken && account.Opened == nil && !account.Address.IsOnCurve()
}

func watchedToken(s *scene, account *replay.Account) lighthouse.Token {
	token := lighthouse.Token{Address: account.Address, Native: account.IsWrappedSOL()}
	// The guard has found that the trial changed neither, so these are the authorities from before it.
	if state, open := chain.ParseTokenAccount(s.trace.After[account.Address]); open && account.Closed == nil {
		token.Delegate, token.CloseAuthority, token.DelegatedAmount = state.Delegate, state.CloseAuthority, state.DelegatedAmount
	}
	if !isAssociated(account) {
		token.Mint, token.Program = account.Mint, account.TokenProgram
	}
	return token
}

// memoryRent is the most that the wallet lends to the memory. Each bracket returns it before the next opens.
func memoryRent(brackets []bracket) (most sandbox.Amount) {
	for i := range brackets {
		most = max(most, highestRent(brackets[i].MemorySize()))
	}
	return most
}
