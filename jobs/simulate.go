package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
)

// Each of these ends a round with nothing wrong with the action. The next round uses what this one found out.
var (
	errBlockhashUnusable = errors.New("the node does not know the blockhash, or it is too old")
	errMeasured          = errors.New("the trial only measured the compute units")
	errBudgetTooTight    = errors.New("the remembered compute limit may be too low")
	errBalanceFound      = errors.New(`the trial only found how much "all" is`)
)

// trial is one simulation. What gets signed is exactly its message.
type trial struct {
	budget    budget
	blockhash rpc.Blockhash
	unsigned  *chain.Unsigned
	trace     *chain.Trace
	ranAt     time.Time
	// measured is set when the trial ran only to measure.
	measured *measure
}

// budget is what a message asks for of compute and loaded data, and what it offers in return.
type budget struct {
	unitLimit, dataLimit uint32
	unitPrice            uint64
	// relay is the one that the tip is for, or nil.
	relay *relay
	tip   chain.Tip
	// unasked is set when the price is above zero and Paddock's own choice.
	unasked bool
	// tight is set when the agent's compute limit is below what Paddock would have chosen.
	tight bool
	// probing is set when the need is unknown, and remembered when the limit is that of an earlier, like transaction.
	probing, remembered bool
}

// simulate runs a plan once. With the error of a round that only found something out, the trial is there too.
func (s *stages) simulate(ctx context.Context, o *order, p *plan, with choices) (*trial, error) {
	p = with.amended.of(p)
	shape := shapeOf(p.instructions)
	budget := s.chooseBudget(ctx, o, p, shape, with)
	started := time.Now()
	t, err := s.runTrial(ctx, o, p, budget)
	s.Metrics.Stage(metrics.StageSimulate, time.Since(started))
	switch lamports := o.action.Args.Lamports; {
	case errors.Is(err, errBlockhashUnusable) && !with.renewedBlockhash:
		return nil, err
	case err != nil:
		return nil, s.failed(metrics.StageSimulate, err)
	case budget.remembered && tooTight(t.trace, budget.unitLimit), with.measured == nil && dataTooTight(t.trace, t.budget.dataLimit):
		return t, errBudgetTooTight
	case t.trace.Err != nil:
		return t, nil
	case budget.probing:
		t.measured = new(s.budgets.learn(shape, t.trace))
		return t, errMeasured
	case lamports != nil && lamports.All && with.exactBudget == nil:
		// Withdrawing nothing shows what is left after the fee, as the chain counts it.
		return t, errBalanceFound
	}
	return t, nil
}

func (s *stages) chooseBudget(ctx context.Context, o *order, p *plan, shape string, with choices) budget {
	if with.exactBudget != nil {
		exact := *with.exactBudget
		exact.remembered = false
		return exact
	}
	known, found := s.budgets.measured(shape)
	switch {
	case with.measured != nil:
		known = *with.measured
	case !found || with.measureAgain:
		return budget{unitLimit: maxUnitLimit, probing: true}
	}
	args := &o.action.Args
	chosen := budget{unitLimit: cmp.Or(args.ComputeUnitLimit, known.unitLimit), remembered: with.measured == nil && args.ComputeUnitLimit == 0}
	// Stating a data limit takes compute, for which a tight limit may have no room.
	if chosen.tight = chosen.unitLimit < known.unitLimit; !chosen.tight {
		chosen.dataLimit = known.dataLimit
	}
	chosen = s.offer(ctx, o, p, shape+mintsNamed(o.action), chosen, known.baseFee, with)
	chosen.unasked = chosen.unitPrice > 0 && args.ComputeUnitPriceMicroLamports == nil
	return chosen
}

// compile leaves out what the agent did not ask for, a part at a time, while the transaction is too large with it.
func compile(o *order, p *plan, b budget, blockhash solana.Hash) (*chain.Unsigned, budget, error) {
	for {
		unsigned, err := chain.Compile(p.instructions, chain.Envelope{
			Payer: o.wallet, Blockhash: blockhash, Memo: Memo(o.id), Format: o.action.Args.TransactionFormat,
			UnitLimit: b.unitLimit, UnitPrice: b.unitPrice, DataLimit: b.dataLimit, Tip: b.tip,
		})
		switch {
		case err == nil:
			return unsigned, b, nil
		case b.relay != nil:
			b.relay, b.tip = nil, chain.Tip{}
		case b.dataLimit > 0:
			b.dataLimit = 0
		case b.unasked:
			b.unitPrice, b.unasked = 0, false
		default:
			return nil, b, err
		}
	}
}

func (s *stages) runTrial(ctx context.Context, o *order, p *plan, budget budget) (*trial, error) {
	blockhash, err := s.blockhashes.get(ctx)
	if err != nil {
		return nil, err
	}
	unsigned, budget, err := compile(o, p, budget, blockhash.Hash)
	if err != nil {
		return nil, err
	}
	wire, minSlot, ranAt := unsigned.Wire(solana.Signature{}), max(o.terms.LastLandedSlot, s.blockhashes.reachedSlot(blockhash)), time.Now()
	result, err := s.RPC.Simulate(ctx, wire, unsigned.Writable, minSlot)
	if err != nil {
		return nil, err
	}
	trace, err := chain.ParseSimulation(wire, result)
	if err != nil {
		return nil, err
	}
	// These say nothing about the action, only about the node or the moment.
	switch string(trace.Err) {
	case `"BlockhashNotFound"`:
		s.blockhashes.discard(blockhash)
		return nil, errBlockhashUnusable
	case `"AlreadyProcessed"`, `"AccountInUse"`, `"ClusterMaintenance"`:
		return nil, errors.New("the node could not run the trial: " + string(trace.Err))
	}
	if trace.Slot < minSlot {
		return nil, errors.New("the node answered from an older slot than was asked for")
	}
	if !s.blockhashes.stillGood(ctx, blockhash, trace.Slot) {
		return nil, errBlockhashUnusable
	}
	return &trial{budget: budget, blockhash: blockhash, unsigned: unsigned, trace: trace, ranAt: ranAt}, nil
}
