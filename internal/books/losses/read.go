package losses

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

type revision struct {
	sandboxID uuid.UUID
	number    int
}

const isRunningSQL = `s.loss_stop = '' AND s.archived_at IS NULL`

// read gives the limits that cover any of the sandboxes or, for nil, every limit, and the database's time.
// An archived sandbox stays in a budget's sum, or archiving it would hide its loss.
func (s *Limits) read(ctx context.Context, ids []uuid.UUID) (limits []*limit, now time.Time, err error) {
	ofSandbox, ofBudget, args := `true`, `true`, []any(nil)
	if ids != nil {
		ofSandbox, args = `s.id = ANY($1)`, []any{ids}
		ofBudget = `b.id IN (SELECT c.id FROM sandboxes s JOIN budgets c ON c.owner_address = s.owner_address AND s.labels @> c.labels WHERE s.id = ANY($1))`
	}
	var revisions []revision
	batch := &pgx.Batch{}
	batch.Queue(`SELECT now()`).QueryRow(func(row pgx.Row) error { return row.Scan(&now) })
	batch.Queue(`
		SELECT s.id, r.revision, `+isRunningSQL+`, l.resumed_at, coalesce(l.forgiven, 0)
		FROM rule_revisions r JOIN sandboxes s ON s.id = r.sandbox_id AND s.rules_revision = r.revision LEFT JOIN loss_resumes l ON l.limit_id = s.id
		WHERE may_limit_loss(r.document) AND `+ofSandbox, args...).Query(func(rows pgx.Rows) (err error) {
		limits, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*limit, error) {
			var number int
			var running bool
			l := &limit{}
			err := row.Scan(&l.id, &number, &running, &l.resumedAt, &l.forgiven)
			if l.members, revisions = []uuid.UUID{l.id}, append(revisions, revision{l.id, number}); running {
				l.running = l.members
			}
			return l, err
		})
		return err
	})
	batch.Queue(`
		SELECT b.usage_id, b.name, b.loss_lamports, b.window_seconds, l.resumed_at, coalesce(l.forgiven, 0), m.members, m.running
		FROM budgets b LEFT JOIN loss_resumes l ON l.limit_id = b.usage_id, LATERAL (
			SELECT array_agg(s.id) members, array_agg(s.id) FILTER (WHERE `+isRunningSQL+`) running
			FROM sandboxes s WHERE s.owner_address = b.owner_address AND s.labels @> b.labels) m
		WHERE b.loss_lamports IS NOT NULL AND `+ofBudget+` ORDER BY b.name`, args...).Query(func(rows pgx.Rows) (err error) {
		limits, err = pgx.AppendRows(limits, rows, func(row pgx.CollectableRow) (*limit, error) {
			l := &limit{}
			return l, row.Scan(&l.id, &l.budget, (*uint64)(&l.Lamports), &l.WindowSeconds, &l.resumedAt, &l.forgiven, &l.members, &l.running)
		})
		return err
	})
	if err := s.db.SendBatch(ctx, batch).Close(); err != nil {
		return nil, now, fmt.Errorf("read loss limits: %w", err)
	}
	for i, r := range revisions {
		rule, err := s.ruleOf(ctx, r)
		if err != nil {
			return nil, now, err
		}
		if rule == nil {
			limits[i] = nil
		} else {
			limits[i].LamportLimit = *rule
		}
	}
	return slices.DeleteFunc(limits, func(l *limit) bool { return l == nil }), now, nil
}

// ruleOf needs no check of the signature: under rules that do not verify, or do not parse, no agent's action is signed.
func (s *Limits) ruleOf(ctx context.Context, r revision) (rule *sandbox.LamportLimit, _ error) {
	if rule, cached := s.parsed.Get(r); cached {
		return rule, nil
	}
	signed, err := s.deps.Store.RulesToVerify(ctx, r.sandboxID, r.number)
	if err != nil {
		return nil, err
	}
	if rules, err := sandbox.ParseRules([]byte(signed.Document)); err == nil {
		rule = rules.Limits.Loss
	}
	s.parsed.Add(r, rule)
	return rule, nil
}
