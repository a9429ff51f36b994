package jobs

import (
	"context"
	"time"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/sync/errgroup"

	"paddock/internal/base/metrics"
	"paddock/internal/base/panics"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/store"
)

const (
	rebroadcastInterval    = 500 * time.Millisecond
	rebroadcastSize        = 256
	rebroadcastConcurrency = 64
	// A claim checks pause and deadline, so its sends must follow it closely or not at all.
	rebroadcastTimeout = 2 * time.Second
	// With this many sends due, one call that asks which have landed is likely to save more than it costs.
	sendsWorthALook = 4
	lookTimeout     = rebroadcastTimeout / 2
)

// runRebroadcaster sends committed bytes again until they are seen on chain. The same bytes can land only once.
func (w *Worker) runRebroadcaster(ctx context.Context) {
	periodic.Task{Name: "rebroadcasting", Interval: rebroadcastInterval, Logger: w.deps.Logger, Do: w.rebroadcast}.Run(ctx)
}

func (w *Worker) rebroadcast(ctx context.Context) (more bool, err error) {
	claimed := time.Now()
	resends, err := w.deps.Store.ClaimResends(ctx, rebroadcastSize)
	if err != nil {
		return false, err
	}
	var sends errgroup.Group
	sends.SetLimit(rebroadcastConcurrency)
	for _, resend := range w.notLanded(ctx, resends) {
		sends.Go(func() error {
			ctx, cancel := context.WithDeadline(ctx, claimed.Add(min(resend.TimeLeft, rebroadcastTimeout)))
			defer cancel()
			w.deps.Metrics.Rebroadcast()
			err := panics.Catch(func() error { return w.stages.routes.Resend(ctx, resend.Bytes) })
			if err != nil {
				w.deps.Metrics.StageError(metrics.StageSend)
			}
			return err
		})
	}
	return len(resends) == rebroadcastSize, sends.Wait()
}

// notLanded leaves out the transactions that the node has confirmed. While the indexer is behind, sending those again
// would use up the calls that it needs to catch up. Nothing is recorded, so each is looked at again when next due.
func (w *Worker) notLanded(ctx context.Context, resends []store.Resend) []store.Resend {
	if len(resends) < sendsWorthALook {
		return resends
	}
	signatures := make([]solana.Signature, len(resends))
	for i, resend := range resends {
		if tx, err := solana.TransactionFromBytes(resend.Bytes); err == nil && len(tx.Signatures) > 0 {
			signatures[i] = tx.Signatures[0]
		}
	}
	ctx, cancel := context.WithTimeout(priority.WithTier(ctx, priority.Signed), lookTimeout)
	defer cancel()
	statuses, _, err := w.deps.RPC.Statuses(ctx, signatures, false)
	if err != nil {
		return resends
	}
	var due []store.Resend
	for i, status := range statuses {
		if status == nil || status.Commitment == "processed" {
			due = append(due, resends[i])
		}
	}
	return due
}
