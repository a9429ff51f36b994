package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/internal/policy"
	"paddock/sandbox"
)

// outlay is what an action takes from the sandbox. It is gross: nothing that comes back earns a credit.
type outlay struct {
	// calls has an entry for each top-level call. Only its arguments are signed, so only they can bound a landing.
	calls             []callOutlay
	bought            tally
	rentLocked        sandbox.Amount
	rentUnrecoverable sandbox.Amount
	// programs is the SOL that left beneath each program.
	programs tally
}

// callOutlay is what one top-level call takes, with all the calls beneath it.
type callOutlay struct {
	root *ledger.Step
	// costs is what left, rent aside, and bounds the most that the arguments allow.
	costs, bounds tally
	rent          sandbox.Amount
	// mayBeRent is the part of the SOL cost that went where a top-up of rent could also have gone.
	mayBeRent sandbox.Amount
	// paysWrapped is set when the SOL cost comes from a token account, and not from the wallet.
	paysWrapped bool
	// emptiesWrapped is set when a wrapped SOL account's whole balance leaves, which other actions may raise meanwhile.
	emptiesWrapped bool
	// isSale is set when the call takes nothing but a mint that it sells, with all the proceeds to the sandbox.
	isSale bool
	// programs and buys list the programs that the call reaches, and the mints that it buys.
	programs, buys []solana.PublicKey
}

// worst is the most that the call can take of an asset, rent aside.
func (c *callOutlay) worst(asset solana.PublicKey) sandbox.Amount {
	return max(c.costs.of(asset), c.bounds.of(asset))
}

// tally sums amounts by address. Its few entries keep their order, so that refusals do not vary between runs.
type tally []tallyEntry

type tallyEntry struct {
	key    solana.PublicKey
	amount sandbox.Amount
}

func (t *tally) add(key solana.PublicKey, amount sandbox.Amount) {
	if amount == 0 {
		return
	}
	for i := range *t {
		if entry := &(*t)[i]; entry.key == key {
			entry.amount = entry.amount.Plus(amount)
			return
		}
	}
	*t = append(*t, tallyEntry{key, amount})
}

func (t *tally) of(key solana.PublicKey) sandbox.Amount {
	for _, entry := range *t {
		if entry.key == key {
			return entry.amount
		}
	}
	return 0
}

func (t *tally) total() (sum sandbox.Amount) {
	for _, entry := range *t {
		sum = sum.Plus(entry.amount)
	}
	return sum
}

func (j *judgement) measure() {
	for _, step := range j.ledger.Steps {
		if step.Parent == nil {
			j.outlay.calls = append(j.outlay.calls, callOutlay{root: step, bounds: j.bounds(step)})
		}
		call, f := &j.outlay.calls[len(j.outlay.calls)-1], j.frames[step.Index]
		if f.kind == frameProgram && !slices.Contains(call.programs, step.Program) {
			call.programs = append(call.programs, step.Program)
		}
		if mint, ok := j.boughtBy(step); ok && !slices.Contains(call.buys, mint) {
			call.buys = append(call.buys, mint)
		}
	}
	for i := range j.ledger.Flows {
		j.measureFlow(i)
	}
	for i := range j.outlay.calls {
		j.outlay.calls[i].isSale = j.isSale(&j.outlay.calls[i])
	}
}

func (j *judgement) bounds(step *ledger.Step) (bounds tally) {
	p := j.frames[step.Index].policy
	if p == nil {
		return nil
	}
	for _, spend := range p.Spends {
		mint, found := ledger.SOL, true
		if spend.Mint != nil {
			mint, found = spend.Mint.Resolve(step.Accounts, step.Data)
		}
		if most, readable := spend.Max(step.Data); found && readable {
			bounds.add(ledger.AssetOf(mint), sandbox.Amount(most))
		}
	}
	return bounds
}

func (j *judgement) boughtBy(step *ledger.Step) (solana.PublicKey, bool) {
	if p := j.frames[step.Index].policy; p != nil && p.Buys != nil {
		mint, found := p.Buys.Resolve(step.Accounts, step.Data)
		return mint, found && ledger.AssetOf(mint) != ledger.SOL
	}
	return solana.PublicKey{}, false
}

func (j *judgement) callOf(step *ledger.Step) *callOutlay {
	return &j.outlay.calls[slices.IndexFunc(j.outlay.calls, func(call callOutlay) bool { return call.root == step.Root })]
}

func (j *judgement) measureFlow(index int) {
	flow := &j.ledger.Flows[index]
	call, stays := j.callOf(flow.Step), j.recipient(flow) == partySandbox
	if !j.isOwn(flow.From) && !flow.WalletSigned {
		if stays && slices.Contains(call.buys, flow.Asset) {
			j.outlay.bought.add(flow.Asset, flow.Amount)
		}
		return
	}
	rent := j.rentIn(index)
	if stays {
		if flow.To.Closed == nil {
			j.chargeRent(flow, call, rent, true)
		}
		call.costs.add(flow.Asset, j.transferFee(flow))
		return
	}
	if rent > 0 {
		j.chargeRent(flow, call, rent, j.hasRole(flow.Step, flow.To.Address, refundedRole))
	}
	cost := flow.Amount - rent
	call.costs.add(flow.Asset, cost)
	if flow.Asset != ledger.SOL {
		return
	}
	j.chargePrograms(flow.Step, cost)
	if flow.From != nil && flow.From.IsWrappedSOL() {
		call.paysWrapped, call.emptiesWrapped = true, call.emptiesWrapped || flow.WholeBalance
	}
	if j.callerOf(flow.Step) == call.root && j.mayTopUp(flow) {
		call.mayBeRent = call.mayBeRent.Plus(cost)
	}
}

// transferFee is what a move between two of the sandbox's own accounts loses to the mint, as far as balances show.
func (j *judgement) transferFee(flow *ledger.Flow) sandbox.Amount {
	if !j.mayBearFee(flow) || flow.From == flow.To || j.trace.Err != nil {
		return 0
	}
	before, after := j.holding(flow.Asset)
	return min(flow.Amount, before.Minus(after))
}

// rentIn is the part of a flow that is rent.
func (j *judgement) rentIn(index int) sandbox.Amount {
	flow := &j.ledger.Flows[index]
	switch {
	case flow.Prefunds() && flow.To.IsWrappedSOL() && flow.To.Closed == nil && j.trace.Err == nil:
		return min(flow.Amount, flow.To.After.Minus(flow.To.TokensAfter))
	case flow.Opens():
		return flow.Amount
	case !j.mayTopUp(flow):
		return 0
	}
	if j.isPayment(index) {
		return 0
	}
	return flow.Amount
}

// isPayment tells a payment from a top-up of rent, which looks the same. A call that pays SOL from the wallet pays
// each account once, and any other transfer to that account is a top-up.
func (j *judgement) isPayment(index int) bool {
	flow := &j.ledger.Flows[index]
	bounds := j.bounds(j.callerOf(flow.Step))
	if bounds.of(ledger.SOL) == 0 {
		return false
	}
	payment := -1
	for i := range j.ledger.Flows {
		other := &j.ledger.Flows[i]
		switch {
		case other.Step.Parent != flow.Step.Parent || other.Asset != ledger.SOL || !j.isOwn(other.From) || other.Opens():
		case other.AsTokens:
			return false
		case other.To != flow.To:
		// An empty account needs its rent first, however small the payment. For any other, the payment is the largest.
		case payment < 0 || (flow.To.Before == 0 && flow.To.Opened == nil) || other.Amount > j.ledger.Flows[payment].Amount:
			payment = i
		}
	}
	return payment == index
}

// callerOf gives the nearest call above a step that has a policy, or nil.
func (j *judgement) callerOf(step *ledger.Step) *ledger.Step {
	for step != nil && j.frames[step.Index].policy == nil {
		step = step.Parent
	}
	return step
}

func (j *judgement) mayTopUp(flow *ledger.Flow) bool {
	caller := j.callerOf(flow.Step)
	return caller != nil && !flow.AsTokens && flow.To != nil &&
		policy.Covers(j.frames[caller.Index].policy.TopUps, caller.Accounts, caller.Data, flow.To.Address)
}

// chargeRent charges a token account that a top-level call opens to the program call that needed it.
func (j *judgement) chargeRent(flow *ledger.Flow, call *callOutlay, rent sandbox.Amount, refunded bool) {
	if rent == 0 {
		return
	}
	charged := flow.Step
	if call.root.Base != nil {
		for i := range j.outlay.calls {
			if user := &j.outlay.calls[i]; user.root.Base == nil && user.root.Index > charged.Index && slices.Contains(user.root.Accounts, flow.To.Address) {
				call, charged = user, user.root
				break
			}
		}
	}
	call.rent = call.rent.Plus(rent)
	j.chargePrograms(charged, rent)
	if flow.To.Closed == nil {
		j.outlay.rentLocked = j.outlay.rentLocked.Plus(rent)
		if !refunded {
			j.outlay.rentUnrecoverable = j.outlay.rentUnrecoverable.Plus(rent)
		}
	}
}

// chargePrograms charges each program on a step's call path, once however often it is there.
func (j *judgement) chargePrograms(step *ledger.Step, lamports sandbox.Amount) {
	var buffer [4]solana.PublicKey
	for charged := buffer[:0]; step != nil; step = step.Parent {
		if j.frames[step.Index].kind == frameProgram && !slices.Contains(charged, step.Program) {
			charged = append(charged, step.Program)
			j.outlay.programs.add(step.Program, lamports)
		}
	}
}

func (j *judgement) isSale(call *callOutlay) bool {
	p := j.frames[call.root.Index].policy
	if p == nil || p.Sells == nil || len(call.buys) > 0 {
		return false
	}
	if ref, _ := j.beneficiaryBelow(partySandbox, call.root, p); ref != nil {
		return false
	}
	mint, found := p.Sells.Resolve(call.root.Accounts, call.root.Data)
	return found && ledger.AssetOf(mint) != ledger.SOL && call.costs.of(mint) == call.costs.total() && call.costs.of(mint) <= call.bounds.of(mint)
}
