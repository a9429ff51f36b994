package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/metrics"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// Fetching stops in time to record the landings without their transactions.
const fetchTimeout = 8 * time.Second

// land records flights that are on chain, each with its transaction if that can be read yet.
func (ix *Indexer) land(ctx context.Context, looks []*look) error {
	looks, err := ix.lease(ctx, looks)
	if len(looks) == 0 {
		return err
	}
	ix.fetch(ctx, looks)
	slices.SortStableFunc(looks, func(a, b *look) int { return cmp.Compare(a.status.Slot, b.status.Slot) })
	landings := make([]store.Landing, len(looks))
	for i, l := range looks {
		landings[i] = store.Landing{ID: l.ID, SandboxID: l.SandboxID, Slot: l.status.Slot, Error: ix.Registry.ErrorText(&chain.Trace{Err: l.status.Err})}
		if l.raw == nil {
			continue
		}
		started := time.Now()
		if err := ix.read(ctx, l, &landings[i]); err != nil {
			ix.Metrics.StageError(metrics.StageDecode)
			ix.Logger.Warn("landing not read", "action", l.ID, "error", err)
		}
		ix.Metrics.Stage(metrics.StageDecode, time.Since(started))
	}
	return ix.record(ctx, looks, landings)
}

// lease gives the looks that no other indexer is reading.
func (ix *Indexer) lease(ctx context.Context, looks []*look) ([]*look, error) {
	if len(looks) == 0 {
		return nil, nil
	}
	ids := make([]uuid.UUID, len(looks))
	for i, l := range looks {
		ids[i] = l.ID
	}
	leased, err := ix.Store.LeaseFlights(ctx, ids, lease)
	for _, l := range looks {
		l.SignedUnder, l.leased = leased[l.ID]
	}
	return where(looks, func(l *look) bool { return l.leased }), err
}

// fetch gets the looks' transactions. For one that stays unknown it also tries each node, since one may have pruned it.
func (ix *Indexer) fetch(ctx context.Context, looks []*look) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	ask := func(node *rpc.Client, wanted []*look) {
		if len(wanted) == 0 {
			return
		}
		raws, errs := node.Transactions(ctx, signaturesOf(wanted))
		for i, l := range wanted {
			l.raw, l.unreadable = raws[i], errs[i] == nil || errors.Is(errs[i], rpc.ErrMalformed)
			if errs[i] != nil {
				ix.Metrics.StageError(metrics.StageLand)
			}
		}
	}
	ask(ix.RPC, where(looks, func(l *look) bool { return l.raw == nil }))
	if nodes := ix.RPC.Endpoints(); len(nodes) > 1 {
		for _, node := range nodes {
			ask(node, where(looks, func(l *look) bool { return l.raw == nil && l.Age > eagerAge }))
		}
	}
}

// read decodes a transaction, and judges it by the rules that it was signed under.
func (ix *Indexer) read(ctx context.Context, l *look, landing *store.Landing) (err error) {
	defer func() {
		// Whatever the chain holds, one transaction must not stop the others from being read.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("decoding panicked: %v", cause)
		}
	}()
	trace, err := chain.ParseTransaction(l.raw)
	if err != nil {
		return err
	}
	if trace.Signature != l.Signature || trace.Slot != l.status.Slot {
		return errors.New("the node's transaction does not match the status")
	}
	wallet, err := solana.PublicKeyFromBase58(l.Terms.Wallet)
	if err != nil {
		return fmt.Errorf("the sandbox's wallet: %w", err)
	}
	reading := &store.Reading{Effects: ix.Registry.Describe(trace, wallet), Raw: l.raw}

	rules, err := ix.guards.Open(ctx, l.SandboxID, l.Terms)
	if refusal, unverified := errors.AsType[*sandbox.Refusal](err); unverified {
		// The rules were good at signing and no longer are. The record is kept, at its worst-case cost.
		reading.Violation = refusal
	} else if err != nil {
		return err
	} else {
		verdict := rules.Judge(trace, l.Withdrawal)
		_, reading.Mints = rules.Needs(verdict)
		reading.Bought, reading.Disposed, reading.Kept = verdict.Bought, verdict.Disposed, verdict.Kept
		reading.Settle = func(acquired map[string]sandbox.Amount) sandbox.Charges { return rules.Settle(verdict, acquired) }
		if trace.Err == nil {
			reading.Violation = verdict.Refusal
		}
	}
	landing.Error, landing.Reading = ix.Registry.ErrorText(trace), reading
	return nil
}

func (ix *Indexer) record(ctx context.Context, looks []*look, landings []store.Landing) error {
	results, err := ix.Store.Land(ctx, landings)
	if store.IsBadRow(err) && len(looks) > 1 {
		half := len(looks) / 2
		return errors.Join(ix.record(ctx, looks[:half], landings[:half]), ix.record(ctx, looks[half:], landings[half:]))
	}
	if store.IsBadRow(err) && landings[0].Reading != nil {
		// The outcome still shows, without the details that Postgres refused.
		landings[0].Reading = nil
		return errors.Join(fmt.Errorf("action %s: %w", looks[0].ID, err), ix.record(ctx, looks, landings))
	}
	if err != nil {
		ix.Metrics.StageError(metrics.StageLand)
		return err
	}
	var updates []jobs.Update
	for i, l := range looks {
		l.LandedSlot, l.Settled, l.moved = landings[i].Slot, results[i].Read, results[i].Read
		if results[i].Seen || results[i].Read {
			updates = append(updates, ix.report(l, landings[i], results[i])...)
		}
	}
	ix.feed.Publish(ctx, updates...)
	return nil
}

// report counts and logs what recording a landing changed, and gives the updates to publish.
func (ix *Indexer) report(l *look, landing store.Landing, result store.Landed) []jobs.Update {
	status := sandbox.StatusLanded
	if landing.Error != "" {
		status = sandbox.StatusFailed
	}
	updates := []jobs.Update{{SandboxID: l.SandboxID, ActionID: l.ID, Status: status, Done: result.Read}}
	if result.Seen {
		ix.Metrics.Action(string(status))
		ix.Metrics.Stage(metrics.StageLand, l.Age)
		ix.Logger.Info("action "+string(status), "action", l.ID, "slot", landing.Slot)
	}
	if !result.Read {
		return updates
	}
	ix.Metrics.FeesPaid(uint64(*landing.Reading.Effects.NetworkFeeLamports))
	for _, event := range landing.Reading.Effects.Events {
		if event.Error != "" && event.Fields == nil {
			ix.Metrics.DecodeFailure()
		}
	}
	if violation := landing.Reading.Violation; violation != nil {
		ix.Metrics.LandingViolation()
		ix.Logger.Error("landing broke the rules: sandbox paused", "action", l.ID, "sandbox", l.SandboxID, "code", violation.Code)
		updates = append(updates, jobs.Update{SandboxID: l.SandboxID})
	}
	return updates
}
