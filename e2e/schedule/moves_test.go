package schedule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/token"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/testkit/forwarder"
)

const tokenAccountSize = 165

var errCannot = errors.New("the move cannot be made in this scene")

// A move changes the chain with no sandbox's signature, and says what it did.
type move = func(*world, scene) (string, error)

var moves = []entry[move]{
	{"open", 40, (*world).open},
	{"close", 40, (*world).close},
	{"reopen", 12, func(w *world, s scene) (string, error) {
		closed, err := w.close(s)
		if err != nil {
			return "", err
		}
		opened, _ := w.open(s)
		return closed + ", then " + opened, nil
	}},
	{"hand over", 16, func(w *world, s scene) (string, error) {
		kind, to := pick(w, token.AuthorityAccountOwner, token.AuthorityCloseAccount), w.party(s.box)
		role := map[token.AuthorityType]string{token.AuthorityAccountOwner: "owner", token.AuthorityCloseAccount: "close authority"}[kind]
		return fmt.Sprintf("%s: %s is now %s", s.spot.address, role, to), w.asOwner(s, "setAuthority", nil, int(kind), to)
	}},
	{"approve", 2, func(w *world, s scene) (string, error) {
		return fmt.Sprint(s.spot.address, " to the stranger"), w.asOwner(s, "approve", []address{w.stranger}, uint64(1000*lot))
	}},
	{"freeze", 1, (*world).freeze},
	{"demand memos", 2, (*world).demandMemos},
	{"change the hook", 1, (*world).changeHook},
	{"give SOL", 1, func(w *world, s scene) (string, error) {
		to, lamports := pick(w, s.spot.address, s.box.Wallet), w.lamports()
		_, err := w.Chain.Airdrop(to, uint64(lamports))
		return fmt.Sprint(lamports, " to ", to), err
	}},
	{"give tokens", 2, (*world).giveTokens},
	{"move the price", 1, (*world).movePrice},
	{"graduate", 1, func(w *world, s scene) (string, error) {
		if !s.mint.coin || s.mint.graduated || !w.oneIn(5) {
			return "", errCannot
		}
		s.mint.graduated = true
		return s.mint.name, w.Chain.Graduate(s.mint.address)
	}},
}

// send lands instructions at the faucet's cost, if the adversary has the keys that they need.
func (w *world) send(instructions ...solana.Instruction) error {
	faucet := w.Chain.Faucet()
	var signers []solana.PrivateKey
	for _, instruction := range instructions {
		for _, account := range instruction.Accounts() {
			if key, known := w.keys[account.PublicKey]; account.IsSigner && known {
				signers = append(signers, key)
			} else if account.IsSigner && account.PublicKey != faucet {
				return errCannot
			}
		}
	}
	if len(signers) > 0 {
		// The first signer pays, and a keyed address cannot.
		signers = slices.Insert(signers, 0, w.keys[w.stranger])
	}
	_, err := w.Chain.Send(instructions, signers...)
	return err
}

// tokenAccount gives nil if there is none at the address.
func (w *world) tokenAccount(at address) *chain.TokenAccount {
	if account := w.Chain.Account(at); account != nil {
		if state, ok := chain.ParseTokenAccount(&chain.Account{Address: at, Lamports: account.Lamports, Owner: account.Owner, Data: account.Data}); ok {
			return &state
		}
	}
	return nil
}

func closer(state *chain.TokenAccount) address {
	if state.CloseAuthority != nil {
		return *state.CloseAuthority
	}
	return state.Owner
}

func (w *world) open(s scene) (string, error) {
	at, faucet := s.spot.address, w.Chain.Faucet()
	if w.tokenAccount(at) != nil {
		return "", errCannot
	}
	if m := s.spot.mint; m != nil {
		return at.String(), w.send(forwarder.Baseline(baseline.AssociatedToken, "create", []address{faucet, at, s.spot.holder, m.address, baseline.System, m.program}))
	}
	holder := pick(w, w.stranger, s.box.partner(), s.box.partner(), w.party(s.box))
	delete(w.givenAway, at)
	size := tokenAccountSize
	if s.mint.extended {
		size = extendedAccountSize
	}
	return fmt.Sprintf("%s for %s, of %s", at, holder, s.mint.name), w.send(
		forwarder.Baseline(baseline.System, "transfer", []address{at, w.stranger}, w.Chain.Balance(at)),
		forwarder.Baseline(baseline.System, "createAccount", []address{faucet, at}, w.Chain.Rent(size), size, s.mint.program),
		forwarder.Baseline(s.mint.program, "initializeAccount3", []address{at, s.mint.address}, holder))
}

func (w *world) close(s scene) (string, error) {
	at, state := s.spot.address, w.tokenAccount(s.spot.address)
	if state == nil {
		return "", errCannot
	}
	var calls []solana.Instruction
	if state.Amount > 0 && !state.Native {
		calls = append(calls, forwarder.Baseline(state.Program, "burn", []address{at, state.Mint, state.Owner}, state.Amount))
	}
	if state.Withheld > 0 {
		calls = append(calls, harvest(state))
	}
	return at.String(), w.send(append(calls, forwarder.Baseline(state.Program, "closeAccount", []address{at, closer(state), closer(state)}))...)
}

// asOwner has the owner of the scene's account give someone a power over it.
func (w *world) asOwner(s scene, instruction string, others []address, args ...any) error {
	at, state := s.spot.address, w.tokenAccount(s.spot.address)
	if state == nil {
		return errCannot
	}
	err := w.send(forwarder.Baseline(state.Program, instruction, slices.Concat([]address{at}, others, []address{state.Owner}), args...))
	if err == nil && state.Owner == w.friend {
		w.givenAway[at] = true
	}
	return err
}

func (w *world) freeze(s scene) (string, error) {
	state := w.tokenAccount(s.spot.address)
	if state == nil || !slices.ContainsFunc(w.tokens, func(m *mint) bool { return m.address == state.Mint }) {
		return "", errCannot
	}
	instruction := "freezeAccount"
	if state.Frozen {
		instruction = "thawAccount"
	}
	return fmt.Sprint(instruction, " ", s.spot.address), w.send(forwarder.Baseline(state.Program, instruction, []address{s.spot.address, state.Mint, w.Chain.Faucet()}))
}

func (w *world) giveTokens(s scene) (string, error) {
	m, faucet, own := s.mint, w.Chain.Faucet(), s.mint.of(s.box.Wallet)
	to, units := pick(w, s.spot.address, own), uint64(w.units(m))
	var calls []solana.Instruction
	if to == own {
		calls = append(calls, forwarder.Baseline(baseline.AssociatedToken, "createIdempotent", []address{faucet, own, s.box.Wallet, m.address, baseline.System, m.program}))
	} else if w.tokenAccount(to) == nil {
		return "", errCannot
	}
	if m.wrapped() {
		calls = append(calls, forwarder.Baseline(baseline.System, "transfer", []address{faucet, to}, units), forwarder.Baseline(m.program, "syncNative", []address{to}))
	} else {
		transfer := []address{m.of(faucet), m.address, to, faucet}
		if m.extended {
			// With its list left out, the hook gets no accounts of its own.
			calls, transfer = append(calls, forwarder.Baseline(baseline.Memo, "memo", nil, "gift")), append(transfer, forwarder.ID)
		}
		calls = append(calls, forwarder.Baseline(m.program, "transferChecked", transfer, units, decimals))
	}
	return fmt.Sprintf("%d of %s to %s", units, m.name, to), w.send(calls...)
}

// movePrice has the faucet trade.
func (w *world) movePrice(s scene) (string, error) {
	if raydiumVenue.trades(s.mint) {
		return w.movePool()
	}
	if !s.mint.coin {
		return "", errCannot
	}
	action := trade{mint: s.mint, sell: w.oneIn(2)}.call(pick(w, lot, 30*lot), pick(w, sol/10, 3*sol), 5000)
	plan, err := w.builder.Plan(w.ctx, chain.PlanRequest{Action: &action, Wallet: w.Chain.Faucet(), Owner: w.stranger})
	if err != nil {
		return "", err
	}
	return action.Args.Function + " " + s.mint.name, w.send(plan...)
}
