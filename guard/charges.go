package guard

import (
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/sandbox"
)

// fee is the network fee, if the wallet pays it.
func (j *judgement) fee() sandbox.Amount {
	if len(j.trace.Keys) == 0 || j.trace.Keys[0].Address != j.wallet {
		return 0
	}
	return sandbox.Amount(j.trace.Fee)
}

func (j *judgement) priorityFee() sandbox.Amount {
	return min(j.fee(), sandbox.Amount(j.trace.PriorityFee))
}

// feeVerdict charges the fee alone.
func (j *judgement) feeVerdict() Verdict {
	v := Verdict{withdrawal: j.withdrawal, MaxOutflow: j.fee(), worst: sandbox.Charges{}, actual: sandbox.Charges{}}
	v.Worst, v.cost = sandbox.Debits{sandbox.SOL: j.fee()}, sandbox.Debits{sandbox.SOL: j.fee()}
	for _, charges := range [...]sandbox.Charges{v.worst, v.actual} {
		add(charges, sandbox.MeterOutflow, j.fee())
		add(charges, sandbox.MeterPriorityFees, j.priorityFee())
	}
	return v
}

// verdict turns the outlay into charges. A withdrawal returns funds to their owner, so it uses up only its fee.
func (j *judgement) verdict() Verdict {
	v := j.feeVerdict()
	v.Exit, v.RentLocked, v.RentUnrecoverable = j.exit, j.outlay.rentLocked, j.outlay.rentUnrecoverable
	for i := range j.outlay.calls {
		j.chargeCall(&v, &j.outlay.calls[i])
	}
	for _, program := range j.outlay.programs {
		add(v.actual, sandbox.ProgramMeter(program.key.String()), program.amount)
	}
	for _, bought := range j.outlay.bought {
		v.Bought = add(v.Bought, bought.key.String(), j.received(bought))
	}
	if j.trace.Err == nil {
		add(v.actual, sandbox.MeterOutflow, j.unexplainedLoss(ledger.SOL))
	}
	j.debit(&v)
	for mint, amount := range v.worstTokens {
		v.Worst[mint], v.cost[mint] = amount, v.Disposed[mint]
	}
	v.Worst[sandbox.SOL], v.cost[sandbox.SOL] = v.MaxOutflow, v.actual[sandbox.MeterOutflow]
	return v
}

func (j *judgement) chargeCall(v *Verdict, call *callOutlay) {
	for _, cost := range call.costs {
		if cost.key != ledger.SOL {
			v.Disposed = add(v.Disposed, cost.key.String(), cost.amount)
			v.worstTokens = add(v.worstTokens, cost.key.String(), cost.amount)
		}
	}
	for _, bound := range call.bounds {
		if bound.key != ledger.SOL {
			v.worstTokens = add(v.worstTokens, bound.key.String(), bound.amount.Minus(call.costs.of(bound.key)))
		}
	}
	worst, cost := call.worst(ledger.SOL), call.costs.of(ledger.SOL)
	v.MaxOutflow = v.MaxOutflow.Plus(worst).Plus(call.rent)
	if j.withdrawal {
		return
	}
	add(v.worst, sandbox.MeterOutflow, worst.Plus(call.rent))
	add(v.actual, sandbox.MeterOutflow, cost.Plus(call.rent))
	// How a call splits its spend among the programs beneath it is not signed, so each reserves all of it.
	for _, program := range call.programs {
		add(v.worst, sandbox.ProgramMeter(program.String()), worst.Plus(call.rent))
	}
	for _, mint := range call.buys {
		add(v.worst, sandbox.BuyMeter(mint.String()), worst)
		add(v.actual, sandbox.BuyMeter(mint.String()), cost)
	}
}

// received is what arrived of a purchase, which a transfer fee can make less than was sent.
func (j *judgement) received(bought tallyEntry) sandbox.Amount {
	before, after := j.holding(bought.key)
	for i := range j.outlay.calls {
		after = after.Plus(j.outlay.calls[i].costs.of(bought.key))
	}
	return min(bought.amount, after.Minus(before))
}

// claimPrefix starts the key of a debit that stands for sole use of a token account which is not an associated one.
// Whoever made such an account may hold the key of its address. If one action closed it while another that pays it
// was in flight, the payment would be theirs.
const claimPrefix = "account:"

// debit works out the most that the action takes from each balance that it sees. It cannot take more than is there.
func (j *judgement) debit(v *Verdict) {
	v.Debits, v.balances = sandbox.Debits{}, sandbox.Debits{}
	needs := map[string]sandbox.Amount{sandbox.SOL: j.walletNeed()}
	for mint, amount := range v.worstTokens {
		needs[mint] = amount
	}
	for i := range j.ledger.Flows {
		if flow := &j.ledger.Flows[i]; j.isOwn(flow.From) && flow.From.IsWrappedSOL() {
			add(needs, flow.From.Mint.String(), flow.Amount)
		}
	}
	for _, account := range j.ledger.Accounts {
		switch {
		case account.Address == j.wallet:
			v.balances[sandbox.SOL] = account.Before
		case j.isOwn(account):
			add(v.balances, account.Mint.String(), account.TokensBefore)
			if account.Writable && account.Opened == nil && !isAssociated(account) {
				needs[claimPrefix+account.Address.String()], v.balances[claimPrefix+account.Address.String()] = 1, 1
			}
		}
	}
	for key, need := range needs {
		add(v.Debits, key, min(need, v.balances[key]))
	}
}

// walletNeed is the most that the wallet itself pays out, what it wraps and the rent that it gets back included.
func (j *judgement) walletNeed() sandbox.Amount {
	need := j.fee()
	for i := range j.ledger.Flows {
		if flow := &j.ledger.Flows[i]; flow.From != nil && flow.From.Address == j.wallet && flow.To != flow.From {
			need = need.Plus(flow.Amount)
		}
	}
	for i := range j.outlay.calls {
		if call := &j.outlay.calls[i]; !call.paysWrapped {
			need = need.Plus(call.bounds.of(ledger.SOL).Minus(call.costs.of(ledger.SOL)))
		}
	}
	return need
}

// add adds to a map's entry, making the map if need be. It stores no zero.
func add[M ~map[K]sandbox.Amount, K comparable](sums M, key K, amount sandbox.Amount) M {
	if amount == 0 {
		return sums
	}
	if sums == nil {
		sums = M{}
	}
	sums[key] = sums[key].Plus(amount)
	return sums
}

func assetName(asset solana.PublicKey) string {
	if asset == ledger.SOL {
		return sandbox.SOL
	}
	return asset.String()
}

func quantity(amount sandbox.Amount, mint string) string {
	if mint == sandbox.SOL {
		return fmt.Sprintf("%d lamports", amount)
	}
	return fmt.Sprintf("%d units of %s", amount, mint)
}
