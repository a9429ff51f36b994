package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/internal/indexer/landing"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// Fetching stops in time to record the landings without their transactions.
const fetchTimeout = 8 * time.Second

// land records flights that are on chain, and returns those that it leased as they then stand.
// One whose transaction cannot be read yet shows its outcome and keeps its reservation, and the next pass tries again.
func (ix *Indexer) land(ctx context.Context, looks []look) ([]look, error) {
	looks, err := ix.lease(ctx, looks)
	if len(looks) == 0 {
		return nil, err
	}
	looks = ix.fetch(ctx, looks)
	// A sale must be settled after the buy that it sells from.
	slices.SortStableFunc(looks, func(a, b look) int { return cmp.Compare(a.status.Slot, b.status.Slot) })
	landings := ix.read(ctx, looks)
	results, err := ix.record(ctx, landings)
	for i, result := range results {
		ix.report(ctx, looks[i], landings[i], result)
		looks[i] = looks[i].after(result)
	}
	return looks, err
}

// lease gives the looks that no other indexer is reading, with what each was signed under.
func (ix *Indexer) lease(ctx context.Context, looks []look) ([]look, error) {
	if len(looks) == 0 {
		return nil, nil
	}
	ids := make([]uuid.UUID, len(looks))
	for i, l := range looks {
		ids[i] = l.ID
	}
	signedUnder, err := ix.Store.LeaseFlights(ctx, ids, leaseTime)
	var leased []look
	for _, l := range looks {
		if l.under, l.leased = signedUnder[l.ID]; l.leased {
			leased = append(leased, l)
		}
	}
	return leased, err
}

// fetch adds the looks' transactions. For one that stays unknown it also tries each node, since one may have pruned it.
func (ix *Indexer) fetch(ctx context.Context, looks []look) []look {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	looks = ix.fetchFrom(ctx, ix.RPC, looks, 0)
	if nodes := ix.RPC.Endpoints(); len(nodes) > 1 {
		for _, node := range nodes {
			looks = ix.fetchFrom(ctx, node, looks, eagerAge)
		}
	}
	return looks
}

// fetchFrom asks one client for the transactions that are still lacking and were signed at least minAge ago.
func (ix *Indexer) fetchFrom(ctx context.Context, node *rpc.Client, looks []look, minAge time.Duration) []look {
	wanted, others := split(looks, func(l look) bool { return l.raw == nil && max(l.Age, 0) >= minAge })
	if len(wanted) == 0 {
		return others
	}
	raws, errs := node.Transactions(ctx, signaturesOf(wanted))
	for i, err := range errs {
		wanted[i].raw, wanted[i].answered = raws[i], err == nil || errors.Is(err, rpc.ErrMalformed)
		if err != nil {
			ix.Metrics.StageError(metrics.StageLand)
		}
	}
	return append(wanted, others...)
}

// read gives a landing for each look. It has no reading if its transaction is lacking or could not be judged.
func (ix *Indexer) read(ctx context.Context, looks []look) []store.Landing {
	landings := make([]store.Landing, len(looks))
	for i, l := range looks {
		landings[i] = store.Landing{ID: l.ID, SandboxID: l.SandboxID, Slot: l.status.Slot, Error: ix.reader.ErrorText(&chain.Trace{Err: l.status.Err})}
		if l.raw == nil {
			continue
		}
		started := time.Now()
		if whole, err := ix.readTransaction(ctx, l); err == nil {
			landings[i] = whole
		} else {
			ix.Metrics.StageError(metrics.StageDecode)
			ix.Logger.Warn("landing not read", "action", l.ID, "error", err)
		}
		ix.Metrics.Stage(metrics.StageDecode, time.Since(started))
	}
	return landings
}

func (ix *Indexer) readTransaction(ctx context.Context, l look) (store.Landing, error) {
	trace, err := landing.Parse(l.raw, l.Signature.String())
	if err != nil {
		return store.Landing{}, err
	}
	if trace.Slot != l.status.Slot {
		return store.Landing{}, errors.New("the node's transaction and its status name different slots")
	}
	ix.prover.Remember(trace)
	return ix.reader.Read(ctx, landing.Transaction{ActionID: l.ID, SandboxID: l.SandboxID, Trace: trace, Raw: l.raw}, l.under)
}

// record commits landings, and gives what that changed for each. A landing that Postgres refuses is found by halving,
// and is then recorded with less: first without its details, which keeps its verdict, and last as its outcome alone.
func (ix *Indexer) record(ctx context.Context, landings []store.Landing) ([]store.Landed, error) {
	results, err := ix.Store.Land(ctx, landings)
	switch {
	case err == nil:
		return results, nil
	case store.IsBadRow(err) && len(landings) > 1:
		first, firstErr := ix.record(ctx, landings[:len(landings)/2])
		second, secondErr := ix.record(ctx, landings[len(landings)/2:])
		return append(first, second...), errors.Join(firstErr, secondErr)
	case store.IsBadRow(err) && landings[0].Reading != nil:
		results, retryErr := ix.record(ctx, []store.Landing{withLess(landings[0])})
		return results, errors.Join(fmt.Errorf("action %s: %w", landings[0].ID, err), retryErr)
	}
	ix.Metrics.StageError(metrics.StageLand)
	return make([]store.Landed, len(landings)), err
}

func withLess(refused store.Landing) store.Landing {
	reading := *refused.Reading
	if refused.Reading = nil; !reading.Undecoded {
		reading.Undecoded, refused.Reading = true, &reading
	}
	return refused
}

// after gives the look as recording its landing left it. Storing a reading ends the lease.
func (l look) after(result store.Landed) look {
	if result.Seen || result.Read {
		l.LandedSlot = l.status.Slot
	}
	l.Settled, l.leased = result.Read, !result.Read
	return l
}

// report counts, logs and publishes what recording a landing changed.
func (ix *Indexer) report(ctx context.Context, l look, landed store.Landing, result store.Landed) {
	if !result.Seen && !result.Read {
		return
	}
	status := sandbox.StatusLanded
	if landed.Error != "" {
		status = sandbox.StatusFailed
	}
	if result.Seen {
		ix.Metrics.Action(string(status))
		ix.Metrics.Stage(metrics.StageLand, l.Age)
		ix.Metrics.LabelOutcome(l.SandboxID, status, l.Age)
		ix.Logger.Info("action "+string(status), "action", l.ID, "slot", landed.Slot)
	}
	if result.Read {
		ix.reportReading(ctx, landed)
	}
	ix.feed.Publish(ctx, jobs.Update{SandboxID: l.SandboxID, ActionID: l.ID, Status: status, Done: result.Read})
}

func (ix *Indexer) reportReading(ctx context.Context, landed store.Landing) {
	fee := uint64(*landed.Reading.Effects.NetworkFeeLamports)
	ix.Metrics.FeesPaid(fee)
	ix.Metrics.LabelFees(landed.SandboxID, fee)
	for _, event := range landed.Reading.Effects.Events {
		if event.Error != "" && event.Fields == nil {
			ix.Metrics.DecodeFailure()
		}
	}
	if violation := landed.Reading.Violation; violation != nil {
		ix.reader.ReportViolation(landed.ID, landed.SandboxID, violation)
		ix.feed.Publish(ctx, jobs.Update{SandboxID: landed.SandboxID})
	}
}
