package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// CreateWebhook starts recording deliveries for an owner's events. The URL is kept out of the log: it may hold a secret.
func (s *Store) CreateWebhook(ctx context.Context, owner string, spec sandbox.WebhookSpec, secret string) (sandbox.Webhook, error) {
	hook := sandbox.Webhook{ID: uuid.NewString(), WebhookSpec: spec, Secret: secret}
	err := s.pool.QueryRow(ctx, `
		WITH logged AS (INSERT INTO owner_log (owner_address, actor, operation, detail) VALUES ($1, $1, 'webhook.create', $2::uuid::text))
		INSERT INTO webhooks (id, owner_address, url, events, secret, low_lamports) VALUES ($2, $1, $3, $4, $5, $6) RETURNING created_at`,
		owner, hook.ID, spec.URL, spec.Events, secret, (*uint64)(spec.LowLamports)).Scan(&hook.CreatedAt)
	if err != nil {
		return hook, fmt.Errorf("create a webhook: %w", err)
	}
	inUTC(&hook.CreatedAt)
	return hook, nil
}

// Webhooks lists an owner's webhooks without their secrets, oldest first.
func (s *Store) Webhooks(ctx context.Context, owner string) ([]sandbox.Webhook, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, url, events, created_at, last_delivered_at, last_error, low_lamports FROM webhooks WHERE owner_address = $1 ORDER BY created_at, id`, owner)
	hooks, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.Webhook, error) {
		var (
			hook sandbox.Webhook
			low  *uint64
		)
		err := row.Scan(&hook.ID, &hook.URL, &hook.Events, &hook.CreatedAt, &hook.LastDeliveredAt, &hook.LastError, &low)
		hook.LowLamports = (*sandbox.Amount)(low)
		inUTC(&hook.CreatedAt, hook.LastDeliveredAt)
		return hook, err
	})
	if err != nil {
		return nil, fmt.Errorf("list webhooks: %w", err)
	}
	return hooks, nil
}

// DeleteWebhook deletes one of an owner's webhooks, or gives ErrNotFound. What was still to be delivered never is.
func (s *Store) DeleteWebhook(ctx context.Context, owner string, id uuid.UUID) error {
	tag, err := s.pool.Exec(ctx, `
		WITH deleted AS (DELETE FROM webhooks WHERE id = $2 AND owner_address = $1 RETURNING id)
		INSERT INTO owner_log (owner_address, actor, operation, detail) SELECT $1, $1, 'webhook.delete', id::text FROM deleted`, owner, id)
	if err != nil {
		return fmt.Errorf("delete a webhook: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return ErrNotFound
	}
	return nil
}

// DeliveryClaim is one sender's right to attempt a delivery. It is void once the delivery is claimed again.
type DeliveryClaim struct {
	ID    uuid.UUID
	Claim int
}

// ClaimDeliveries hands out due deliveries, which come due again after the lease unless they are concluded.
// A webhook has at most perWebhook out at once. Those with work divide eight times that among themselves, keeping one
// part free for a newcomer. Each may always have one out, so receivers that hang cannot shut out one that answers.
func (s *Store) ClaimDeliveries(ctx context.Context, perWebhook int, lease time.Duration) ([]DeliveryClaim, error) {
	claims, err := walkIndex(ctx, s, pgx.RowToStructByPos[DeliveryClaim], `
		WITH busy AS MATERIALIZED (
			SELECT id, (SELECT count(*) FROM webhook_deliveries WHERE webhook_id = w.id AND leased AND next_attempt_at > now()) AS sending,
				(SELECT true FROM webhook_deliveries WHERE webhook_id = w.id AND next_attempt_at <= now() LIMIT 1) AS waiting
			FROM webhooks w
		), shares AS (
			SELECT least($1::int, 8 * $1 / (count(*) + 1)) AS share, (8 * $1 - sum(sending)::bigint) / nullif(count(waiting), 0) AS spare
			FROM busy WHERE sending > 0 OR waiting)
		UPDATE webhook_deliveries SET claims = claims + 1, leased = true, next_attempt_at = now() + $2::interval
		WHERE id = ANY(ARRAY(
			SELECT due.id FROM (SELECT * FROM busy WHERE waiting) w, shares, LATERAL (
				SELECT id FROM webhook_deliveries WHERE webhook_id = w.id AND next_attempt_at <= now()
				ORDER BY next_attempt_at
				LIMIT greatest(0, 1 - sending, least(share - sending, spare))
				FOR UPDATE SKIP LOCKED) due))
		RETURNING id, claims`, perWebhook, lease)
	if err != nil {
		return nil, fmt.Errorf("claim webhook deliveries: %w", err)
	}
	return claims, nil
}

// Delivery is one event for one webhook.
type Delivery struct {
	DeliveryClaim
	URL, Secret string
	Event       string
	CreatedAt   time.Time
	Failures    int
	SandboxID   uuid.UUID
	SandboxName string
	Wallet      string
	ActionID    uuid.NullUUID
	// Reason says why the sandbox was paused.
	Reason string
	// Detail is a JSON object with more of the event's data, or empty.
	Detail string
}

// ClaimedDelivery gives ErrNotFound for a void claim or a deleted webhook.
func (s *Store) ClaimedDelivery(ctx context.Context, claim DeliveryClaim) (Delivery, error) {
	d := Delivery{DeliveryClaim: claim}
	err := s.pool.QueryRow(ctx, `
		SELECT w.url, w.secret, d.event, d.created_at, d.failures, s.id, s.name, coalesce(s.wallet_address, ''), d.action_id, d.reason,
			coalesce(d.detail::text, '')
		FROM webhook_deliveries d JOIN webhooks w ON w.id = d.webhook_id JOIN sandboxes s ON s.id = d.sandbox_id
		WHERE d.id = $1 AND d.claims = $2 AND d.leased`, claim.ID, claim.Claim).
		Scan(&d.URL, &d.Secret, &d.Event, &d.CreatedAt, &d.Failures, &d.SandboxID, &d.SandboxName, &d.Wallet, &d.ActionID, &d.Reason, &d.Detail)
	if errors.Is(err, pgx.ErrNoRows) {
		return d, ErrNotFound
	}
	if err != nil {
		return d, fmt.Errorf("read a webhook delivery: %w", err)
	}
	inUTC(&d.CreatedAt)
	return d, nil
}

// DeliveryOutcome concludes one attempt.
type DeliveryOutcome struct {
	DeliveryClaim
	// Error is empty if the receiver took the event.
	Error string
	// RetryIn is zero when there is to be no other attempt.
	RetryIn time.Duration
}

// ConcludeDeliveries deletes the deliveries that are over, schedules the others, and notes the outcome on each webhook.
func (s *Store) ConcludeDeliveries(ctx context.Context, outcomes []DeliveryOutcome) error {
	batch := &pgx.Batch{}
	batch.Queue(`
		SELECT FROM webhooks WHERE id = ANY(ARRAY(SELECT webhook_id FROM webhook_deliveries WHERE id = ANY($1))) ORDER BY id FOR NO KEY UPDATE`,
		column(outcomes, func(o DeliveryOutcome) uuid.UUID { return o.ID }))
	for _, o := range outcomes {
		batch.Queue(`
			WITH ended AS (
				DELETE FROM webhook_deliveries WHERE id = $1 AND $4::interval = '0' RETURNING webhook_id
			), postponed AS (
				UPDATE webhook_deliveries SET failures = failures + 1, leased = false, next_attempt_at = now() + $4
				WHERE id = $1 AND claims = $2 AND $4 <> '0' RETURNING webhook_id
			)
			UPDATE webhooks SET last_error = $3, last_delivered_at = CASE WHEN $3 = '' THEN now() ELSE last_delivered_at END
			WHERE id = (SELECT webhook_id FROM ended UNION ALL SELECT webhook_id FROM postponed)`, o.ID, o.Claim, o.Error, o.RetryIn)
	}
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("conclude webhook deliveries: %w", err)
	}
	return nil
}

// PruneDeliveries deletes what is left of deleted webhooks.
func (s *Store) PruneDeliveries(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		WITH RECURSIVE hooks (id) AS (
			(SELECT webhook_id FROM webhook_deliveries ORDER BY webhook_id LIMIT 1)
			UNION ALL
			SELECT (SELECT webhook_id FROM webhook_deliveries WHERE webhook_id > hooks.id ORDER BY webhook_id LIMIT 1) FROM hooks WHERE id IS NOT NULL)
		DELETE FROM webhook_deliveries WHERE webhook_id = ANY(ARRAY(SELECT id FROM hooks EXCEPT SELECT id FROM webhooks))`)
	if err != nil {
		return fmt.Errorf("prune webhook deliveries: %w", err)
	}
	return nil
}
