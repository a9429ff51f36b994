package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/metrics"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs"
	"paddock/store"
)

// DefaultRate is the most RPC calls a second that an indexer spends on reconciling, on average.
const DefaultRate = 0.4

// A fleet below largeFleet gets a share of the rate, counted as smallFleet at least. That keeps an idle stack's bill low.
const (
	smallFleet = 200
	largeFleet = 4000
)

const (
	// A wallet is due again this long after a round that agreed, and after one that did not or a step that failed.
	agreedPause   = 24 * time.Hour
	differedPause = time.Hour
	stepLease     = time.Minute
	// startingDebt is in calls. It keeps an indexer that restarts often within its rate.
	startingDebt = 5
	// The wallets are counted again after the time that this many calls take.
	surveyDebt = 5
)

// Background reconciles one wallet after another, for ever. Indexers share the work.
type Background struct {
	*Reconciler
	metrics *metrics.Metrics
	logger  *slog.Logger
	rate    float64

	// wallets is how many the last survey counted.
	wallets              int
	nextStep, nextSurvey time.Time
}

// NewBackground makes one that averages at most perSecond RPC calls. With zero it does nothing.
func NewBackground(deps jobs.Deps, perSecond float64) *Background {
	deps.RPC = deps.RPC.Background()
	b := &Background{Reconciler: New(deps), metrics: deps.Metrics, logger: deps.Logger, rate: perSecond}
	b.thrifty = true
	return b
}

// Run works until ctx ends.
func (b *Background) Run(ctx context.Context) error {
	if b.rate > 0 {
		b.nextStep = b.after(startingDebt)
		periodic.Task{Name: "reconciling", Interval: time.Second, Logger: b.logger, Do: b.work}.Run(priority.WithTier(ctx, priority.Background))
	}
	return nil
}

// after gives the time at which so many calls are paid for.
func (b *Background) after(calls int) time.Time {
	rate := b.rate * float64(min(max(b.wallets, smallFleet), largeFleet)) / largeFleet
	return time.Now().Add(time.Duration(min(float64(calls)/rate, 1e9) * float64(time.Second)))
}

func (b *Background) work(ctx context.Context) (more bool, err error) {
	if time.Now().After(b.nextSurvey) {
		if err := b.survey(ctx); err != nil {
			return false, err
		}
	}
	if time.Now().Before(b.nextStep) {
		return false, nil
	}
	var (
		box    store.Sandbox
		cursor string
	)
	err = b.db.QueryRow(ctx, `
		UPDATE reconciliations r SET due_at = now() + $1::interval FROM sandboxes s
		WHERE s.id = r.sandbox_id AND r.sandbox_id = (
			SELECT sandbox_id FROM reconciliations WHERE due_at <= now() ORDER BY cursor = '', due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING s.id, s.wallet_address, r.cursor`, stepLease).Scan(&box.ID, &box.Wallet, &cursor)
	if errors.Is(err, pgx.ErrNoRows) {
		b.nextStep = b.after(1)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("claim a wallet to reconcile: %w", err)
	}
	s, err := b.take(ctx, box, cursor)
	b.nextStep = b.after(s.calls)
	if err != nil {
		if errors.Is(err, ErrBadCursor) {
			cursor = ""
		}
		_, failure := b.db.Exec(context.WithoutCancel(ctx),
			`UPDATE reconciliations SET due_at = now() + $2::interval, cursor = $3 WHERE sandbox_id = $1`, box.ID, differedPause, cursor)
		return false, errors.Join(fmt.Errorf("sandbox %s: %w", box.ID, err), failure)
	}
	return true, b.save(ctx, s)
}

func (b *Background) save(ctx context.Context, s *step) error {
	for _, found := range s.result.Findings {
		b.logger.Warn("a record and the chain disagree",
			"sandbox", found.SandboxID, "kind", found.Kind, "action", found.RecordID, "signature", found.Signature, "detail", found.Detail)
	}
	done, pause := s.Stage == finished, time.Duration(0)
	if done {
		if pause = agreedPause; s.Found {
			pause = differedPause
		}
		b.metrics.Reconciled()
	}
	_, err := b.db.Exec(ctx, `
		UPDATE reconciliations SET cursor = $2, differed = $3 OR differed AND NOT $4, due_at = now() + $5::interval WHERE sandbox_id = $1`,
		s.box.ID, s.result.NextCursor, s.Found, done, pause)
	if err != nil {
		return fmt.Errorf("save a reconciliation: %w", err)
	}
	return nil
}

// survey takes in new wallets, leaves archived ones out, and counts those that differ.
func (b *Background) survey(ctx context.Context) error {
	var differing int
	err := b.db.QueryRow(ctx, `
		WITH added AS (
			INSERT INTO reconciliations (sandbox_id, due_at) SELECT id, now() FROM sandboxes s
			WHERE wallet_address IS NOT NULL AND archived_at IS NULL AND NOT EXISTS (SELECT FROM reconciliations WHERE sandbox_id = s.id)
			ORDER BY id ON CONFLICT DO NOTHING
		), archived AS (
			DELETE FROM reconciliations WHERE sandbox_id IN (SELECT id FROM sandboxes WHERE archived_at IS NOT NULL))
		SELECT count(*), count(*) FILTER (WHERE differed) FROM reconciliations`).Scan(&b.wallets, &differing)
	if err != nil {
		return fmt.Errorf("count the wallets to reconcile: %w", err)
	}
	b.metrics.SetUnreconciled(differing)
	b.nextSurvey = b.after(surveyDebt).Add(time.Second)
	return nil
}

// recheckSoon puts first a wallet that the background found to differ, and its owner now finds in order, so that the alert ends.
func (r *Reconciler) recheckSoon(ctx context.Context, sandboxID uuid.UUID) error {
	if _, err := r.db.Exec(ctx, `UPDATE reconciliations SET due_at = '-infinity' WHERE sandbox_id = $1 AND differed AND cursor = ''`, sandboxID); err != nil {
		return fmt.Errorf("ask for a wallet to be reconciled again: %w", err)
	}
	return nil
}
