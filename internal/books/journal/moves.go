package journal

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
)

// move is one System or token call that takes value into or out of the sandbox. Balances say how much a transaction
// moved in all. Moves say which of its top-level calls moved what.
type move struct {
	// root is the index of the top-level call, and caller the call just above the move, if any.
	root   int
	caller *chain.Call
	// other is the account outside the sandbox. It is zero for tokens that are minted or burned.
	other solana.PublicKey
	out   bool
	// mint is zero for SOL, and wrapped says that this moved as tokens.
	mint    solana.PublicKey
	wrapped bool
	amount  uint64
}

// account is what a transaction shows of one address.
type account struct {
	before, after int64
	isToken       bool
	mint, owner   solana.PublicKey
	// opened is set if the transaction creates it.
	opened bool
	// received is the lamports that calls have so far added, less those that they took.
	received int64
	// rent is what the sandbox paid towards its rent.
	rent int64
}

// scene is one transaction, as seen from one wallet.
type scene struct {
	trace    *chain.Trace
	wallet   solana.PublicKey
	accounts map[solana.PublicKey]*account
	moves    []move
}

// step is a call of a baseline program.
type step struct {
	root     int
	caller   *chain.Call
	row      *baseline.Instruction
	isToken  bool
	accounts []solana.PublicKey
	args     []baseline.Value
}

func (s step) named(name string) solana.PublicKey { return s.accounts[s.row.Position(name)] }

func (s step) lamports() uint64 {
	return s.args[slices.IndexFunc(s.row.Args, func(arg baseline.Arg) bool { return arg.Name == "lamports" })].Number
}

func newScene(trace *chain.Trace, wallet solana.PublicKey) *scene {
	s := &scene{trace: trace, wallet: wallet, accounts: make(map[solana.PublicKey]*account, len(trace.Keys))}
	for _, key := range trace.Keys {
		s.accounts[key.Address] = &account{before: int64(key.Before), after: int64(key.After)}
	}
	for _, balance := range slices.Concat(trace.TokensBefore, trace.TokensAfter) {
		s.at(balance.Account).becomeToken(balance.Mint, balance.Owner)
	}
	return s
}

func (a *account) becomeToken(mint, owner solana.PublicKey) {
	a.isToken, a.mint, a.owner = true, mint, owner
}

func (s *scene) at(address solana.PublicKey) *account {
	if s.accounts[address] == nil {
		s.accounts[address] = &account{}
	}
	return s.accounts[address]
}

// holder is the wallet that an account belongs to.
func (s *scene) holder(address solana.PublicKey) solana.PublicKey {
	if found := s.at(address); found.isToken {
		return found.owner
	}
	return address
}

func (s *scene) isOwn(address solana.PublicKey) bool { return s.holder(address) == s.wallet }

// follow lists the moves of some top-level calls. It first learns what each account becomes, since lamports can
// arrive before that, and since an account that is opened and closed again shows in no balance.
func (s *scene) follow(calls []*chain.Call) {
	var steps []step
	for root, call := range calls {
		steps = appendSteps(steps, root, nil, call)
	}
	for _, step := range steps {
		switch step.row.Name {
		case baseline.InitializeAccount:
			s.at(step.accounts[0]).becomeToken(step.named("mint"), step.named("owner"))
		case baseline.InitializeAccount2, baseline.InitializeAccount3:
			s.at(step.accounts[0]).becomeToken(step.named("mint"), step.args[0].Address)
		case baseline.CreateAccount, baseline.CreateAccountWithSeed, baseline.CreateAccountAllowPrefund:
			s.at(step.named("newAccount")).opened = true
		case baseline.Assign:
			s.at(step.accounts[0]).opened = true
		}
	}
	for _, step := range steps {
		if step.isToken {
			s.followToken(step)
		} else {
			s.followSystem(step)
		}
	}
}

func appendSteps(steps []step, root int, caller, call *chain.Call) []step {
	if isToken := baseline.IsTokenProgram(call.Program); isToken || call.Program == baseline.System {
		items := []baseline.Item{{Accounts: call.Accounts, Data: call.Data}}
		if baseline.IsBatch(call.Program, call.Data) {
			items, _ = baseline.OpenBatch(call.Accounts, call.Data)
		}
		for _, item := range items {
			row := baseline.ByID(call.Program).Match(item.Data)
			if row == nil || len(item.Accounts) < len(row.Accounts) {
				continue
			}
			if args, err := row.Decode(item.Data); err == nil {
				steps = append(steps, step{root, caller, row, isToken, item.Accounts, args})
			}
		}
	}
	for _, inner := range call.Inner {
		steps = appendSteps(steps, root, call, inner)
	}
	return steps
}

func (s *scene) followSystem(step step) {
	switch step.row.Name {
	case baseline.Transfer, baseline.TransferWithSeed:
		s.move(step, step.named("from"), step.named("to"), move{amount: step.lamports()})
	case baseline.CreateAccount, baseline.CreateAccountWithSeed, baseline.CreateAccountAllowPrefund:
		s.move(step, step.named("from"), step.named("newAccount"), move{amount: step.lamports()})
	}
}

func (s *scene) followToken(step step) {
	var nobody solana.PublicKey
	switch step.row.Name {
	case baseline.Transfer, baseline.TransferChecked, baseline.TransferCheckedWithFee:
		moved := move{mint: s.at(step.named("source")).mint, amount: step.args[0].Number}
		if baseline.IsWrappedSOL(moved.mint) {
			moved.mint, moved.wrapped = nobody, true
		}
		s.move(step, step.named("source"), step.named("destination"), moved)
	case baseline.MintTo, baseline.MintToChecked:
		s.move(step, nobody, step.named("account"), move{mint: step.named("mint"), amount: step.args[0].Number})
	case baseline.Burn, baseline.BurnChecked:
		s.move(step, step.named("account"), nobody, move{mint: step.named("mint"), amount: step.args[0].Number})
	case baseline.UnwrapLamports:
		s.move(step, step.named("source"), step.named("destination"), move{amount: step.args[0].Number})
	case baseline.CloseAccount:
		if closed := s.at(step.accounts[0]); s.isOwn(step.accounts[0]) {
			s.move(step, step.accounts[0], step.named("destination"), move{amount: uint64(max(0, closed.before+closed.received))})
		}
	}
}

func (s *scene) move(step step, from, to solana.PublicKey, m move) {
	if m.mint.IsZero() {
		s.at(from).received -= int64(m.amount)
		s.at(to).received += int64(m.amount)
	}
	if m.out = s.isOwn(from); m.out == s.isOwn(to) || m.amount == 0 {
		return
	}
	if m.root, m.caller, m.other = step.root, step.caller, from; m.out {
		m.other = to
	}
	s.moves = append(s.moves, m)
}
