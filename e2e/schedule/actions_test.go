package schedule

import (
	"encoding/json"
	"fmt"
	"slices"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

type (
	request  = sandbox.InstructionRequest
	accounts = map[string]address
)

// An order is an action, with what the oracle must know of its request.
type order struct {
	action sandbox.Action
	// spends is set once it has a part that no exit may have, and unwinds once it sells or closes.
	spends, unwinds bool
	trades          []trade
	// approved is the worst case that the owner signed.
	approved sandbox.Debits
	denied   bool
	// mustExit is set for what was asked for in exits only, or by a liquidation.
	mustExit, liquidates bool
}

func (o *order) withdrawal() bool { return o.action.Action == sandbox.ActionWithdraw }

func (o *order) add(program, instruction string, args object, given accounts) {
	r := request{Program: program, Instruction: instruction, Args: raw(args), Accounts: map[string]string{}}
	for name, account := range given {
		r.Accounts[name] = account.String()
	}
	o.action.Args.Instructions = append(o.action.Args.Instructions, r)
}

func raw(args object) map[string]json.RawMessage {
	encoded := map[string]json.RawMessage{}
	for name, value := range args {
		encoded[name] = must(json.Marshal(value))
	}
	return encoded
}

// A phrase adds to an order. It adds nothing where it makes no sense in the scene.
type phrase = func(*world, scene, *order)

// wholeActions are what an agent can ask for.
var wholeActions = []entry[phrase]{
	{"invoke", 16, (*world).invoke},
	{"call", 3, (*world).callVenue},
	{"swap", 5, (*world).swap},
	{"withdraw", 1, (*world).withdraw},
}

// phrases are the parts of an invoke.
var phrases = []entry[phrase]{
	{"pay a wallet", 1, func(w *world, s scene, o *order) { o.pay(w.party(s.box), w.lamports()) }},
	{"tip by itself", 1, func(w *world, _ scene, o *order) {
		if w.oneIn(2) {
			o.add("Memo", "memo", object{"memo": "paddock:"}, nil)
		}
		o.pay(pick(w, w.relay.TipAccounts[0], w.relay.TipAccounts[1], w.stranger), pick[int64](w, 1, relayTip))
	}},
	{"pay an account", 8, func(w *world, s scene, o *order) {
		if s.mint.wrapped() && w.likely(s.spot.address) || w.oneIn(15) {
			o.pay(s.spot.address, w.lamports())
		}
	}},
	{"wrap", 1, func(w *world, s scene, o *order) { w.wrap(s, o, w.lamports()) }},
	{"sync", 1, func(w *world, s scene, o *order) {
		if s.mint.wrapped() && w.likely(s.spot.address) {
			o.add("Token", "syncNative", nil, accounts{"account": s.spot.address})
		}
	}},
	{"open", 3, func(w *world, s scene, o *order) {
		holder := s.spot.holder
		if s.spot.keyed() {
			holder = w.party(s.box)
		}
		o.add("ATA", pick(w, "createIdempotent", "createIdempotent", "createIdempotent", "createIdempotent", "create"), nil, accounts{"mint": s.mint.address, "owner": holder})
	}},
	{"close", 8, func(w *world, s scene, o *order) {
		if state := w.tokenAccount(s.spot.address); state != nil && closer(state) == s.box.Wallet || w.oneIn(12) {
			o.close(w.programOf(s), s.spot.address, pick(w, s.box.Wallet, s.box.Wallet, w.party(s.box)))
		}
	}},
	{"send tokens", 4, func(w *world, s scene, o *order) {
		own := s.mint.of(s.box.Wallet)
		source, destination := own, pick(w, s.spot.address, s.spot.address, w.party(s.box))
		if state := w.tokenAccount(s.spot.address); state != nil && state.Owner == s.box.Wallet && w.oneIn(2) {
			source, destination = s.spot.address, pick(w, own, w.party(s.box), w.spotFor(s.box, s.mint).address)
		}
		if w.likely(source) {
			o.spends = true
			o.add("Token", "transfer", object{"amount": pick[any](w, "all", w.share(source), w.share(source))}, accounts{"source": source, "destination": destination})
		}
	}},
	{"send the extended token", 2, func(w *world, s scene, o *order) {
		o.spends = true
		o.add("Token", "transfer", object{"amount": pick(w, 1, lot/100, lot/2)}, accounts{"mint": w.extended().address, "destination": s.box.partner()})
	}},
	{"trade", 12, (*world).invokeVenue},
}

// likely mostly keeps an agent from naming an account that is not there, which a trial would only refuse.
func (w *world) likely(account address) bool { return w.tokenAccount(account) != nil || w.oneIn(12) }

// share picks an amount of what an account holds.
func (w *world) share(account address) uint64 {
	if state := w.tokenAccount(account); state != nil {
		return max(1, state.Amount/pick[uint64](w, 1, 1, 2, 10, 1000))
	}
	return 1
}

func (w *world) programOf(s scene) string {
	if account := w.Chain.Account(s.spot.address); account != nil && baseline.IsTokenProgram(account.Owner) {
		return account.Owner.String()
	}
	return s.mint.program.String()
}

func (o *order) pay(to address, lamports int64) {
	o.spends = true
	o.add("System", "transfer", object{"lamports": lamports}, accounts{"to": to})
}

func (o *order) close(program string, account, to address) {
	o.unwinds = true
	o.add(program, "closeAccount", nil, accounts{"account": account, "destination": to})
}

func (w *world) wrap(s scene, o *order, lamports int64) {
	o.add("ATA", "createIdempotent", nil, accounts{"mint": w.sol.address})
	o.pay(w.sol.of(s.box.Wallet), lamports)
	o.add("Token", "syncNative", nil, nil)
}

func (w *world) invoke(s scene, o *order) {
	o.action.Action = sandbox.ActionInvoke
	for range pick(w, 1, 1, 1, 1, 1, 2, 2, 3) {
		draw(w, phrases).do(w, s, o)
	}
	if parts := o.action.Args.Instructions; len(parts) == 0 {
		o.action.Action = ""
	} else if last := &parts[len(parts)-1]; last.Program == "System" && !w.oneIn(3) {
		// An account that is only named changes what a trial reports.
		extra := pick(w, s.mint.program, s.mint.program, s.mint.program, s.spot.address)
		last.RemainingAccounts = []sandbox.RemainingAccount{{Address: extra.String()}}
	}
}

func (w *world) withdraw(_ scene, o *order) {
	o.action.Action = sandbox.ActionWithdraw
	amount := fmt.Sprint(pick(w, 1, w.lamports()))
	if w.oneIn(30) {
		amount = "all"
	}
	o.action.Args = must(sandbox.ParseAction(must(json.Marshal(object{"action": "withdraw", "args": object{"lamports": amount}})))).Args
}

func (w *world) newOrder(s scene) *order {
	o := &order{}
	if draw(w, wholeActions).do(w, s, o); o.action.Action == "" {
		return nil
	}
	if w.oneIn(15) {
		o.action.Args.ComputeUnitPriceMicroLamports = new(pick[sandbox.Amount](w, 1000, 1_000_000))
	}
	// An action that waits for others should not outlive its scene by much.
	o.action.ValidForSeconds = 5
	return o
}

func (o *order) sells() bool {
	return slices.ContainsFunc(o.trades, func(t trade) bool { return t.sell })
}
