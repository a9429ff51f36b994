package journal

import (
	"bytes"
	"maps"
	"math/big"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
)

// Read gives the lines of a landed transaction, for a wallet and its owner. They still have to be costed by
// [Positions.Apply]. Every total comes from balances. Calls only divide it, and events are never read.
func Read(trace *chain.Trace, registry *chain.Registry, wallet, owner solana.PublicKey) []*Line {
	r := reader{scene: newScene(trace, wallet), registry: registry, owner: owner}
	tokens := r.readBalances()
	if trace.Err == nil && slices.ContainsFunc(trace.Keys, func(key chain.Key) bool { return key.Signer && key.Address == wallet }) {
		r.readCalls(tokens)
	} else {
		// Whatever others do to the wallet is a flow.
		r.flow(r.change+r.overhead[NetworkFees], false)
		r.tokenFlows(tokens)
	}
	return r.finish()
}

type reader struct {
	*scene
	registry *chain.Registry
	owner    solana.PublicKey
	// change is that of the wallet and its wrapped SOL.
	change int64
	// overhead goes with the first token that moved, and flows on a line of their own.
	overhead, flows Figures
	lines           []*Line
}

// units holds a signed amount of each mint.
type units map[solana.PublicKey]*big.Int

func (u units) add(mint solana.PublicKey, amount *big.Int, negative bool) {
	if u[mint] == nil {
		u[mint] = new(big.Int)
	}
	if negative {
		u[mint].Sub(u[mint], amount)
	} else {
		u[mint].Add(u[mint], amount)
	}
}

// withSign lists, in order, the mints whose amount has a sign.
func (u units) withSign(sign int) []solana.PublicKey {
	mints := slices.SortedFunc(maps.Keys(u), func(a, b solana.PublicKey) int { return bytes.Compare(a[:], b[:]) })
	return slices.DeleteFunc(mints, func(mint solana.PublicKey) bool { return u[mint].Sign() != sign })
}

// readBalances notes the change in SOL and the fee, and gives the change in each token.
func (r *reader) readBalances() units {
	wallet := r.at(r.wallet)
	r.change = wallet.after - wallet.before
	r.overhead[Wallet], r.overhead[Landings] = r.change, 1
	if len(r.trace.Keys) > 0 && r.trace.Keys[0].Address == r.wallet {
		r.overhead[NetworkFees] = int64(r.trace.Fee)
	}
	tokens := units{}
	for side, balances := range [2][]chain.TokenBalance{r.trace.TokensBefore, r.trace.TokensAfter} {
		for _, balance := range balances {
			switch {
			case balance.Owner != r.wallet:
			case baseline.IsWrappedSOL(balance.Mint):
				r.change += int64(2*side-1) * int64(balance.Amount)
			default:
				tokens.add(balance.Mint, new(big.Int).SetUint64(balance.Amount), side == 0)
			}
		}
	}
	return tokens
}

// exchange is what one top-level call gave the sandbox and took from it.
type exchange struct {
	call     *chain.Call
	lamports int64
	tokens   units
	// toOwner and burns say where value went that a baseline call took.
	toOwner, burns bool
}

func (e *exchange) isProgram() bool { return baseline.ByID(e.call.Program) == nil }

func (r *reader) readCalls(tokens units) {
	calls := r.trace.Calls
	if tip := r.trace.Tip(r.wallet); tip.Lamports > 0 {
		r.overhead[Tips], calls = int64(tip.Lamports), calls[:len(calls)-1]
	}
	r.follow(calls)
	r.overhead[Rent] = r.ownRent() + r.takeRent(r.registry)

	exchanges := make([]*exchange, len(calls))
	for i, call := range calls {
		exchanges[i] = &exchange{call: call, tokens: units{}}
	}
	// A program pays from its own accounts without a call, so that shows only in the balances.
	direct := r.change + r.overhead.Fees() + r.overhead[Rent]
	for _, m := range r.moves {
		e := exchanges[m.root]
		if m.out {
			e.toOwner, e.burns = r.holder(m.other) == r.owner, m.other.IsZero()
		}
		if !m.mint.IsZero() {
			amount := new(big.Int).SetUint64(m.amount)
			e.tokens.add(m.mint, amount, m.out)
			tokens.add(m.mint, amount, !m.out)
			continue
		}
		lamports := int64(m.amount)
		if m.out {
			lamports = -lamports
		}
		e.lamports, direct = e.lamports+lamports, direct-lamports
	}
	refund := max(0, min(direct, r.closedRent()))
	r.overhead[Rent] -= refund
	r.divide(direct-refund, exchanges)
	r.tokenFlows(withoutTransferFees(tokens, exchanges))
	for _, e := range exchanges {
		r.book(e)
	}
	r.overhead[VenueFees] = r.venueFees(exchanges)
}

// withoutTransferFees takes what did not arrive off the call that received the mint, and gives what is still unexplained.
func withoutTransferFees(unexplained units, exchanges []*exchange) units {
	for _, e := range slices.Backward(exchanges) {
		for _, mint := range e.tokens.withSign(1) {
			if missing := unexplained[mint]; missing != nil && missing.Sign() < 0 {
				fee := lesser(new(big.Int).Neg(missing), e.tokens[mint])
				e.tokens.add(mint, fee, true)
				unexplained.add(mint, fee, false)
			}
		}
	}
	return unexplained
}

// divide gives lamports that came without a call to the sales, or else to any program, by what the accounts that each names lost.
func (r *reader) divide(lamports int64, exchanges []*exchange) {
	programs := slices.DeleteFunc(slices.Clone(exchanges), func(e *exchange) bool { return !e.isProgram() })
	if sales := slices.DeleteFunc(slices.Clone(programs), func(e *exchange) bool { return len(e.tokens.withSign(-1)) == 0 }); len(sales) > 0 {
		programs = sales
	}
	if lamports == 0 || len(programs) == 0 {
		r.flow(lamports, false)
		return
	}
	weights, total := make([]int64, len(programs)), int64(0)
	for i, e := range programs {
		for _, address := range e.call.Accounts {
			if named := r.at(address); !r.isOwn(address) {
				weights[i] += max(0, named.before+named.received-named.after)
			}
		}
		total += weights[i]
	}
	for i, e := range programs {
		part := share(lamports, big.NewInt(weights[i]), big.NewInt(total))
		if i == len(programs)-1 {
			part = lamports
		}
		e.lamports, lamports, total = e.lamports+part, lamports-part, total-weights[i]
	}
}

func (r *reader) flow(lamports int64, toOwner bool) {
	switch {
	case lamports > 0:
		r.flows[Deposits] += lamports
	case toOwner:
		r.flows[Withdrawals] -= lamports
	default:
		r.flows[Payments] -= lamports
	}
}

func (r *reader) tokenFlows(tokens units) {
	r.add(Receive, tokens, tokens.withSign(1), 0)
	r.add(Pay, tokens, tokens.withSign(-1), 0)
}

// add makes a line for each mint. Lamports are those that came in for them, and are shared evenly.
func (r *reader) add(kind Kind, tokens units, mints []solana.PublicKey, lamports int64) {
	for i, mint := range mints {
		part := lamports / int64(len(mints)-i)
		lamports -= part
		r.addLine(kind, Asset(mint.String()), tokens[mint], part)
	}
}

func (r *reader) addLine(kind Kind, asset Asset, amount *big.Int, lamports int64) {
	line := &Line{Kind: kind, Asset: asset, Units: new(big.Int).Abs(amount)}
	if line.Figures[Change] = lamports; kind.adds() {
		line.Figures[Purchases] = -lamports
	} else {
		line.Figures[Sales] = lamports
	}
	r.lines = append(r.lines, line)
}

// book tells what a call was from what went each way, so a new venue needs no code here.
func (r *reader) book(e *exchange) {
	in, out := e.tokens.withSign(1), e.tokens.withSign(-1)
	rules := policyOf(r.registry, e.call)
	gives, gets := len(out) > 0 || e.lamports < 0, len(in) > 0 || e.lamports > 0
	switch {
	case !e.isProgram():
		kind := Pay
		if e.burns {
			kind = Sell
		} else if e.toOwner {
			kind = Withdraw
		}
		r.flow(e.lamports, e.toOwner)
		r.add(Receive, e.tokens, in, 0)
		r.add(kind, e.tokens, out, 0)
	case rules != nil && len(rules.Positions) > 0 && gives != gets:
		r.bookLoan(e, in, out)
	case len(in) > 0 && len(out) > 0:
		r.add(Give, e.tokens, out, 0)
		r.add(Take, e.tokens, in, min(e.lamports, 0))
		r.flows[Income] += max(e.lamports, 0)
	case len(in) > 0 && e.lamports < 0:
		r.add(Buy, e.tokens, in, e.lamports)
	case len(out) > 0:
		r.add(Sell, e.tokens, out, e.lamports)
	default:
		r.add(Receive, e.tokens, in, 0)
		r.flows[Income] += e.lamports
	}
}

// bookLoan moves value between the wallet and a program that keeps positions for it.
func (r *reader) bookLoan(e *exchange, in, out []solana.PublicKey) {
	if e.lamports < 0 {
		r.addLine(Buy, LentSOL, big.NewInt(e.lamports), e.lamports)
	} else if e.lamports > 0 {
		r.addLine(Sell, LentSOL, big.NewInt(e.lamports), e.lamports)
	}
	for _, mint := range out {
		r.addLine(Give, Asset(mint.String()), e.tokens[mint], 0)
		r.addLine(Take, Asset(mint.String()).lent(), e.tokens[mint], 0)
	}
	for _, mint := range in {
		r.addLine(Give, Asset(mint.String()).lent(), e.tokens[mint], 0)
		r.addLine(Take, Asset(mint.String()), e.tokens[mint], 0)
	}
}

// venueFees is the SOL that a trade's accounts gained, but for the markets: those whose tokens moved.
func (r *reader) venueFees(exchanges []*exchange) (fees int64) {
	if !slices.ContainsFunc(r.lines, func(line *Line) bool { return line.Figures[Change] != 0 && !line.Asset.IsLent() }) {
		return 0
	}
	skipped := map[solana.PublicKey]bool{r.wallet: true}
	for _, after := range r.trace.TokensAfter {
		unchanged := slices.Contains(r.trace.TokensBefore, after)
		skipped[after.Owner] = skipped[after.Owner] || (!unchanged && !baseline.IsWrappedSOL(after.Mint))
	}
	for _, e := range exchanges {
		for _, address := range e.call.Accounts {
			if named := r.at(address); e.isProgram() && len(e.tokens) > 0 && !skipped[address] && !skipped[r.holder(address)] {
				fees += max(0, named.after-named.before-named.rent)
				skipped[address] = true
			}
		}
	}
	return fees
}

func (r *reader) finish() []*Line {
	if f := &r.flows; len(r.lines) == 0 || *f != (Figures{}) {
		f[Change] = f[Deposits] - f[Withdrawals] - f[Payments] + f[Income]
		r.lines = append(r.lines, &Line{Kind: Cash, Figures: *f})
	}
	first := &r.lines[0].Figures
	first.Add(&r.overhead, 1)
	// The first line's change is what the balances leave for it, so the changes add up to the chain's by themselves.
	first[Change] = r.change
	for i, line := range r.lines {
		if line.Number = i; i > 0 {
			first[Change] -= line.Figures[Change]
		}
	}
	return r.lines
}
