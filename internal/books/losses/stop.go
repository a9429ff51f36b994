package losses

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/internal/wording"
	"paddock/jobs"
	"paddock/sandbox"
)

const checkInterval = 2 * time.Second

// Run checks every limit until ctx ends.
func (s *Limits) Run(ctx context.Context) {
	// A stop must not wait for a connection behind the trading that it is to stop.
	ctx = priority.WithTier(ctx, priority.Signed)
	periodic.Task{Name: "checking loss limits", Interval: checkInterval, Logger: s.deps.Logger,
		Do: func(ctx context.Context) (bool, error) { return false, s.Check(ctx) }}.Run(ctx)
}

// Check stops the sandboxes of each limit that is passed.
func (s *Limits) Check(ctx context.Context) error {
	limits, now, err := s.read(ctx, nil)
	if err != nil {
		return err
	}
	limits = slices.DeleteFunc(limits, func(l *limit) bool { return len(l.running) == 0 })
	if err := s.weigh(ctx, limits, now); err != nil {
		return err
	}
	for _, l := range limits {
		if l.isPassed() {
			err = errors.Join(err, s.stop(ctx, l))
		}
	}
	if err == nil {
		s.deps.Metrics.LossLimitsChecked()
	}
	return err
}

func (l *limit) reason() string {
	whose := "its rules"
	if l.budget != "" {
		whose = fmt.Sprintf("the shared budget %q", l.budget)
	}
	return fmt.Sprintf("A loss of %s passed the limit of %s, which is %s in %s.",
		wording.SOL(sandbox.Amount(l.loss)), whose, wording.SOL(l.Lamports), wording.Span(l.WindowSeconds))
}

// stop takes each sandbox's signing lock, and one in a full pause stays in it. A batch of signings holds a lock for a
// moment, so it waits; a frozen process may hold one for long, so it then stops the rest and leaves that to the next check.
func (s *Limits) stop(ctx context.Context, l *limit) error {
	stopped, err := s.stopLocking(ctx, l, "")
	if err != nil && ctx.Err() == nil {
		stopped, err = s.stopLocking(ctx, l, "SKIP LOCKED")
	}
	if err != nil || len(stopped) == 0 {
		return err
	}
	updates := make([]jobs.Update, len(stopped))
	for i, id := range stopped {
		updates[i] = jobs.Update{SandboxID: id}
	}
	s.feed.Publish(ctx, updates...)
	s.deps.Metrics.LossStops(len(stopped))
	s.deps.Logger.Error("loss limit passed: sandboxes stopped", "sandboxes", len(stopped), "first", stopped[0], "loss", l.loss, "limit", l.Lamports)
	return nil
}

// stopLocking does nothing if the owner has resumed past the limit since it was read.
func (s *Limits) stopLocking(ctx context.Context, l *limit, skipping string) (stopped []uuid.UUID, err error) {
	err = pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '500ms'`); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `SELECT id FROM sandboxes WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE `+skipping, l.running)
		locked, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
		if err != nil {
			return err
		}
		rows, _ = tx.Query(ctx, `
			WITH stopped AS (
				UPDATE sandboxes s SET paused = true, exits_only = exits_only OR NOT paused, loss_stop = $2, paused_reason = ltrim(paused_reason || ' ' || $2)
				WHERE id = ANY($1) AND `+isRunningSQL+` AND (SELECT resumed_at FROM loss_resumes WHERE limit_id = $3) IS NOT DISTINCT FROM $4
				RETURNING id, owner_address
			), announced AS (
				INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, reason)
				SELECT w.id, 'loss.exceeded', stopped.id, $2 FROM stopped JOIN webhooks w USING (owner_address) WHERE 'loss.exceeded' = ANY(w.events))
			INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail) SELECT owner_address, id, 'guard', 'sandbox.loss-stop', $2 FROM stopped
			RETURNING sandbox_id`, locked, l.reason(), l.id, l.resumedAt)
		stopped, err = pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("stop sandboxes for a loss: %w", err)
	}
	return stopped, nil
}
