package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/metrics"
	"paddock/sandbox"
)

var errBlockhashUnusable = errors.New("the node does not know the blockhash, or it is too old")

// rehearse settles the trial's compute budget, and its amount when that is "all", and leaves the last simulation in it.
func (r *trials) rehearse(ctx context.Context, t *trial, unitPrice uint64) error {
	if lamports := t.action.Args.Lamports; lamports == nil || !lamports.All {
		return r.simulateWithinBudget(ctx, t, unitPrice)
	}
	// Withdrawing nothing shows what is left after the fee, as the chain counts it.
	if err := r.build(ctx, t, 0); err != nil {
		return err
	}
	if err := r.simulateWithinBudget(ctx, t, unitPrice); err != nil || t.trace.Err != nil {
		return err
	}
	if err := r.build(ctx, t, t.trace.Keys[0].After); err != nil {
		return err
	}
	return r.simulate(ctx, t)
}

func (r *trials) simulateWithinBudget(ctx context.Context, t *trial, unitPrice uint64) error {
	args, shape := &t.action.Args, shapeOf(t.instructions)
	simulateAs := func(known measure) error {
		t.unitLimit, t.unitPrice = cmp.Or(args.ComputeUnitLimit, known.unitLimit), unitPrice
		if args.ComputeUnitPriceMicroLamports == nil {
			t.unitPrice = affordablePrice(unitPrice, t.unitLimit, t.guard.MaxNetworkFee().Minus(sandbox.Amount(known.baseFee)))
		}
		return r.simulate(ctx, t)
	}
	if known, found := r.budgets.measured(shape); found {
		if err := simulateAs(known); err != nil || args.ComputeUnitLimit > 0 || !tooTight(t.trace, t.unitLimit) {
			return err
		}
	}
	t.unitLimit, t.unitPrice = maxUnitLimit, 0
	if err := r.simulate(ctx, t); err != nil || t.trace.Err != nil {
		return err
	}
	return simulateAs(r.budgets.learn(shape, t.trace))
}

// simulate runs the trial's instructions under the shared blockhash, and once more if that has gone stale.
func (r *trials) simulate(ctx context.Context, t *trial) error {
	started := time.Now()
	err := r.simulateOnce(ctx, t)
	if errors.Is(err, errBlockhashUnusable) {
		err = r.simulateOnce(ctx, t)
	}
	r.Metrics.Stage(metrics.StageSimulate, time.Since(started))
	return r.failed(metrics.StageSimulate, err)
}

func (r *trials) simulateOnce(ctx context.Context, t *trial) (err error) {
	if t.blockhash, err = r.blockhashes.get(ctx); err != nil {
		return err
	}
	t.unsigned, err = chain.Compile(t.instructions, chain.Envelope{
		Payer: t.wallet, Blockhash: t.blockhash.Hash, Memo: Memo(t.id),
		UnitLimit: t.unitLimit, UnitPrice: t.unitPrice, Format: t.action.Args.TransactionFormat,
	})
	if err != nil {
		return err
	}
	wire, minSlot := t.unsigned.Wire(solana.Signature{}), max(t.minSlot, t.blockhash.Slot)
	t.simulatedAt = time.Now()
	result, err := r.RPC.Simulate(ctx, wire, t.unsigned.Writable, minSlot)
	if err != nil {
		return err
	}
	if t.trace, err = chain.ParseSimulation(wire, result); err != nil {
		return err
	}
	// These say nothing about the action, only about the node or the moment.
	switch string(t.trace.Err) {
	case `"BlockhashNotFound"`:
		r.blockhashes.discard(t.blockhash)
		return errBlockhashUnusable
	case `"AlreadyProcessed"`, `"AccountInUse"`, `"ClusterMaintenance"`:
		return errors.New("the node could not run the trial: " + string(t.trace.Err))
	}
	if t.trace.Slot < minSlot {
		return errors.New("the node answered from an older slot than was asked for")
	}
	if !r.blockhashes.stillGood(ctx, t.blockhash, t.trace.Slot) {
		return errBlockhashUnusable
	}
	return nil
}
