package guard

import (
	"math"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// Verdict is what the guard makes of one trace.
type Verdict struct {
	// Refusal is nil when the trace keeps to the rules. For a landing it is a violation.
	Refusal *sandbox.Refusal
	// Exit is set for an action that only sells or unwraps what the sandbox holds. SOL limits do not stop it.
	Exit bool
	// Debits is the most that the action takes from each of the sandbox's balances. Its keys are for [Guard.Admit] to read.
	Debits sandbox.Debits
	// Bought is what the sandbox received of each mint that it bought, and Disposed what left it of each mint.
	Bought, Disposed map[string]sandbox.Amount
	// MaxOutflow is the most SOL that the action's arguments let it cost, fee and rent included.
	MaxOutflow sandbox.Amount
	// Worst is the most that the action can cost the sandbox in any state, by mint and under [sandbox.SOL]. It is the
	// largest amount where nothing bounds that. Keep a trial's with its signature, for [Verdict.Overrun] of the landing.
	Worst sandbox.Debits
	// Kept is set for a withdrawal, which takes deposited units before bought ones. For each mint of Disposed it is
	// how many bought units the sandbox can still have.
	Kept map[string]sandbox.Amount
	// RentLocked goes into accounts that stay open. RentUnrecoverable is the part that never comes back.
	RentLocked, RentUnrecoverable sandbox.Amount

	withdrawal, failed bool
	// reserve is what to hold on each meter until the landing, and spent what the trace used. Token meters are left
	// out: they depend on usage.
	reserve, spent sandbox.Charges
	// reserveTokens is the most that the arguments let the action spend of each mint.
	reserveTokens map[string]sandbox.Amount
	// boundSOL is the same for SOL, fee and rent aside.
	boundSOL sandbox.Amount
	// cost is what the trace took from the sandbox, keyed like Worst.
	cost sandbox.Debits
	// balances is what the trial saw of each key of Debits.
	balances sandbox.Debits
	wallet   walletOutcome
	yield    yield
	trades   tradeTerms
	// amendment is set for a trial that lacks only the bounds that follow from it.
	amendment *amendment
}

// unbounded stands in Worst for a cost that no argument bounds.
const unbounded = sandbox.Amount(math.MaxUint64)

// feeVerdict charges the fee alone.
func feeVerdict(s *scene) Verdict {
	v := Verdict{
		withdrawal: s.withdrawal, MaxOutflow: s.fee(), reserve: sandbox.Charges{}, spent: sandbox.Charges{},
		Worst: sandbox.Debits{sandbox.SOL: s.fee()}, cost: sandbox.Debits{sandbox.SOL: s.fee()},
	}
	for _, charges := range [...]sandbox.Charges{v.reserve, v.spent} {
		add(charges, sandbox.MeterOutflow, s.fee())
		add(charges, sandbox.MeterPriorityFees, s.priorityFee())
	}
	return v
}

func failedLandingVerdict(s *scene) Verdict {
	v := feeVerdict(s)
	v.failed = true
	if s.guard.limitsSOL() && (s.withdrawal || hasExitShape(s)) {
		add(v.spent, meterWastedFees, s.fee()-s.priorityFee())
	}
	return v
}

// verdictOf turns the outlay into charges. A withdrawal returns funds to their owner, so it uses up only its fee.
func verdictOf(e *evidence) Verdict {
	v, o := feeVerdict(e.scene), &e.outlay
	v.Exit, v.RentLocked, v.RentUnrecoverable = e.exit, o.rentLocked, o.rentUnrecoverable
	for i := range o.calls {
		v.addTokens(&o.calls[i])
		v.addSOL(&o.calls[i])
	}
	for _, bought := range o.bought {
		v.Bought = add(v.Bought, bought.key.String(), received(e, bought))
	}
	if !e.withdrawal {
		for _, program := range o.programs {
			add(v.spent, sandbox.ProgramMeter(program.key.String()), program.amount)
		}
	}
	if !e.failed() {
		lost := unexplainedLoss(e.scene, replay.SOL)
		add(v.spent, sandbox.MeterOutflow, lost)
		add(v.cost, sandbox.SOL, lost)
	}
	for i := range e.Flows {
		// The mint's issuer sets the fee on a move between two of the sandbox's own accounts, up to the whole amount.
		if flow := &e.Flows[i]; mayBearFee(flow) && flow.From != flow.To && e.isOwn(flow.From) && e.isKept(flow) {
			add(v.Worst, flow.Asset.String(), flow.Amount)
		}
	}
	v.Debits, v.balances = debitsOf(e, v.reserveTokens)
	v.wallet, v.trades = walletOutcomeOf(e), tradeTermsOf(e)
	if e.withdrawal {
		v.Kept = keptOf(e.scene, v.Disposed)
	}
	if e.guard.limitsSOL() && (e.exit || e.withdrawal) {
		v.yield = yieldOf(e)
		v.yield.addWaste(v.spent)
	}
	return v
}

func (v *Verdict) addTokens(call *callOutlay) {
	for _, cost := range call.costs {
		if mint := cost.key; mint != replay.SOL {
			v.Disposed = add(v.Disposed, mint.String(), cost.amount)
			add(v.cost, mint.String(), cost.amount)
		}
	}
	for _, mint := range call.tokens() {
		v.reserveTokens = add(v.reserveTokens, mint.String(), call.worst(mint))
		add(v.Worst, mint.String(), call.worst(mint))
		if !call.isBounded(mint) {
			v.Worst[mint.String()] = unbounded
		}
	}
}

func (v *Verdict) addSOL(call *callOutlay) {
	worst, cost := call.worst(replay.SOL), call.costs.of(replay.SOL)
	withRent := worst.Plus(call.worstRent())
	v.MaxOutflow, v.boundSOL = v.MaxOutflow.Plus(withRent), v.boundSOL.Plus(worst)
	add(v.cost, sandbox.SOL, cost.Plus(call.rent))
	add(v.Worst, sandbox.SOL, withRent)
	if !call.isBounded(replay.SOL) {
		v.Worst[sandbox.SOL] = unbounded
	}
	if v.withdrawal {
		return
	}
	add(v.reserve, sandbox.MeterOutflow, withRent)
	add(v.spent, sandbox.MeterOutflow, cost.Plus(call.rent))
	// How a call splits its spend among the programs beneath it is not signed, so each reserves all of it.
	for _, program := range call.programs {
		add(v.reserve, sandbox.ProgramMeter(program.String()), withRent)
	}
	for _, mint := range call.buys {
		add(v.reserve, sandbox.BuyMeter(mint.String()), worst)
		add(v.spent, sandbox.BuyMeter(mint.String()), cost)
	}
}

// received is what arrived of a purchase, which a transfer fee can make less than was sent.
func received(e *evidence, bought tallyEntry) sandbox.Amount {
	before, after := holding(e.scene, bought.key)
	for i := range e.outlay.calls {
		after = after.Plus(e.outlay.calls[i].costs.of(bought.key))
	}
	return min(bought.amount, after.Minus(before))
}

// keptOf goes by the wallet's associated accounts, since a purchase can be paid into no other.
// A withdrawal that does not draw on one takes nothing that was bought.
func keptOf(s *scene, disposed map[string]sandbox.Amount) map[string]sandbox.Amount {
	if len(disposed) == 0 {
		return nil
	}
	kept := make(map[string]sandbox.Amount, len(disposed))
	for mint := range disposed {
		kept[mint] = unbounded
	}
	for _, first := range s.Accounts {
		if _, withdrawn := kept[first.Mint.String()]; withdrawn && first.IsToken && s.isOwn(first) && isAssociated(first) {
			kept[first.Mint.String()] = first.Last().TokensAfter
		}
	}
	return kept
}
