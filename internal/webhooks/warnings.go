package webhooks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/database"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/internal/books"
	"paddock/jobs"
	"paddock/sandbox"
)

// The events that a webhook gets only if it names them.
const (
	EventDepositReceived = "deposit.received"
	EventBalanceLow      = "balance.low"
	EventLimitNear       = "limit.near"
)

// NamedEvents lists the events that a webhook gets only if it names them.
func NamedEvents() []string { return []string{EventBalanceLow, EventDepositReceived, EventLimitNear} }

const (
	warningInterval = 2 * time.Second
	// limitChecksPerPass bounds the load that a busy fleet puts on Postgres. Those that have waited longest go first.
	limitChecksPerPass = 200
	// Time alone frees a limit, so one that is nearly used is looked at again after nearRecheck.
	nearRecheck = 30 * time.Second
	// A limit is nearly used once no more than one part in nearParts is left.
	nearParts = 5
)

// warnings watches balances and limits, for the owners whose webhooks ask. It costs no RPC call, and any number may run.
type warnings struct {
	db     database.DB
	limits *jobs.Previewer
	logger *slog.Logger
}

func newWarnings(deps jobs.Deps) *warnings {
	return &warnings{db: database.Of(deps.Store), limits: jobs.NewPreviewer(deps), logger: deps.Logger}
}

func (w *warnings) run(ctx context.Context) {
	periodic.Task{Name: "watching balances and limits", Interval: warningInterval, Logger: w.logger, Do: func(ctx context.Context) (bool, error) {
		return false, errors.Join(w.checkBalances(ctx), w.checkLimits(ctx))
	}}.Run(priority.WithTier(ctx, priority.Background))
}

// checkBalances goes by each wallet's newest balance point, which landings and deposits both add.
// A wallet that was never funded is not low.
func (w *warnings) checkBalances(ctx context.Context) error {
	_, err := w.db.Exec(ctx, `
		WITH wallets AS MATERIALIZED (
			SELECT w.id AS webhook_id, s.id AS sandbox_id, newest.sol, newest.sol < coalesce(w.low_lamports, $2) AS low
			FROM webhooks w JOIN sandboxes s USING (owner_address),
				LATERAL (SELECT sol FROM balance_points WHERE sandbox_id = s.id ORDER BY at DESC LIMIT 1) newest
			WHERE $1 = ANY(w.events) AND s.archived_at IS NULL
				AND (newest.sol > 0 OR (SELECT last_landed_slot > 0 FROM sandbox_activity WHERE sandbox_id = s.id))
		), passed AS (
			DELETE FROM webhook_warnings n WHERE NOT EXISTS (SELECT FROM webhooks WHERE id = n.webhook_id)
				OR meter = '' AND (webhook_id, sandbox_id) IN (SELECT webhook_id, sandbox_id FROM wallets WHERE NOT low)
		), new AS (
			INSERT INTO webhook_warnings SELECT webhook_id, sandbox_id, '' FROM wallets WHERE low ORDER BY 1, 2 ON CONFLICT DO NOTHING RETURNING *)
		INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, detail)
		SELECT webhook_id, $1, sandbox_id, json_build_object('balanceLamports', sol::text) FROM new JOIN wallets USING (webhook_id, sandbox_id)`,
		EventBalanceLow, books.LowLamports)
	if err != nil {
		return fmt.Errorf("look for low balances: %w", err)
	}
	return nil
}

func (w *warnings) checkLimits(ctx context.Context) error {
	// A check that is cut short is due again by its recheck_at.
	rows, _ := w.db.Query(ctx, `
		INSERT INTO limit_checks AS old (sandbox_id, state, recheck_at)
		SELECT id, state, now() + $3::interval FROM (
			SELECT s.id, present.state
			FROM (SELECT owner_address, max(created_at) AS newest FROM webhooks WHERE $1 = ANY(events) GROUP BY 1) w
				JOIN sandboxes s USING (owner_address) JOIN sandbox_activity a ON a.sandbox_id = s.id LEFT JOIN limit_checks c ON c.sandbox_id = s.id,
				concat_ws(' ', a.last_landed_slot, s.rules_revision, w.newest) present (state)
			WHERE s.archived_at IS NULL AND (c.state IS DISTINCT FROM present.state OR c.recheck_at <= now())
			ORDER BY c.checked_at NULLS FIRST LIMIT $2) due ORDER BY id
		ON CONFLICT (sandbox_id) DO UPDATE SET state = excluded.state, recheck_at = excluded.recheck_at, checked_at = now()
		WHERE old.state <> excluded.state OR old.recheck_at <= now()
		RETURNING sandbox_id`, EventLimitNear, limitChecksPerPass, nearRecheck)
	due, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	for _, id := range due {
		err = errors.Join(err, w.checkLimitsOf(ctx, id))
	}
	if err != nil {
		return fmt.Errorf("look for limits that are nearly used: %w", err)
	}
	return nil
}

func (w *warnings) checkLimitsOf(ctx context.Context, sandboxID uuid.UUID) error {
	limits, err := w.limits.Limits(ctx, sandboxID)
	// Rules that no longer verify have no limits.
	if _, refused := errors.AsType[*sandbox.Refusal](err); err != nil && !refused {
		return err
	}
	var (
		batch   = &pgx.Batch{}
		recheck *time.Duration
		// near is of the sandbox's own limits, and roomy of the shared ones.
		near, roomy = []sandbox.Meter{}, []sandbox.Meter{}
	)
	for _, limit := range limits {
		shared := strings.HasPrefix(string(limit.Meter), "budget:")
		if limit.Reserved > 0 {
			recheck = new(time.Duration(0)) // What is in flight is about to count.
		}
		if limit.Used == 0 || limit.Cap.Minus(limit.Used) > limit.Cap/nearParts {
			if shared {
				roomy = append(roomy, limit.Meter)
			}
			continue
		}
		if recheck == nil {
			recheck = new(nearRecheck)
		}
		subject := uuid.Nil
		if !shared {
			subject, near = sandboxID, append(near, limit.Meter)
		}
		batch.Queue(`
			WITH new AS (
				INSERT INTO webhook_warnings SELECT id, $2, $3 FROM webhooks WHERE `+ofItsOwnerSQL+` AND $4 = ANY(events) ORDER BY id
				ON CONFLICT DO NOTHING RETURNING webhook_id)
			INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, detail) SELECT webhook_id, $4, $1, $5 FROM new`,
			sandboxID, subject, limit.Meter, EventLimitNear, map[string]any{"limit": limit})
	}
	batch.Queue(`
		DELETE FROM webhook_warnings WHERE webhook_id = ANY(ARRAY(SELECT id FROM webhooks WHERE `+ofItsOwnerSQL+`))
			AND sandbox_id = ANY(ARRAY[$1, $2]::uuid[]) AND CASE WHEN sandbox_id = $1 THEN meter <> '' AND meter <> ALL($3) ELSE meter = ANY($4) END`,
		sandboxID, uuid.Nil, near, roomy)
	batch.Queue(`UPDATE limit_checks SET recheck_at = now() + $2::interval WHERE sandbox_id = $1`, sandboxID, recheck)
	return w.db.SendBatch(ctx, batch).Close()
}

// ofItsOwnerSQL picks the webhooks of the owner of sandbox $1.
const ofItsOwnerSQL = `owner_address = (SELECT owner_address FROM sandboxes WHERE id = $1)`
