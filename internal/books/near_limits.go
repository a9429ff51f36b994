package books

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

// A limit is nearly used once no more than one part in nearParts is left.
const nearParts = 5

// NearLimits lists the limits in the sandboxes' rules that landed actions have nearly used. A limit on every mint is
// looked at for the tokens that are held. It takes three queries, whatever the size of the fleet, once the rules are cached.
func (b *Books) NearLimits(ctx context.Context, boxes []store.Sandbox) ([]sandbox.NearLimit, error) {
	ids := column(boxes, idOf)
	terms, err := b.deps.Store.Terms(ctx, column(ids, func(id uuid.UUID) store.Access { return store.Access{SandboxID: id} }))
	if err != nil {
		return nil, err
	}
	positions, err := readPositions(ctx, b.db, ofSandboxes+` AND bought > 0`, ids)
	if err != nil {
		return nil, fmt.Errorf("read positions: %w", err)
	}
	guards, mints := make([]*guard.Guard, len(ids)), make([][]string, len(ids))
	var windows []window
	for i, id := range ids {
		if terms[i].RulesRevision == 0 || terms[i].LastLandedSlot == 0 {
			continue
		}
		guards[i], err = b.guards.Open(ctx, id, terms[i])
		if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
			continue // Rules that no longer verify have no limits.
		} else if err != nil {
			return nil, err
		}
		for asset := range positions[id] {
			if !asset.IsLent() {
				mints[i] = append(mints[i], asset.Mint())
			}
		}
		for _, w := range guards[i].Windows(mints[i]) {
			windows = append(windows, window{id, w})
		}
	}
	used, err := b.used(ctx, windows)
	var near []sandbox.NearLimit
	for i, box := range boxes {
		if used[box.ID] == nil {
			continue
		}
		for _, limit := range guards[i].Limits(mints[i], sandbox.Usage{Settled: used[box.ID]}) {
			if limit.Used > 0 && limit.Remaining <= limit.Cap/nearParts {
				near = append(near, sandbox.NearLimit{SandboxID: box.ID.String(), SandboxName: box.Name, LimitStatus: limit})
			}
		}
	}
	return near, err
}

func idOf(box store.Sandbox) uuid.UUID { return box.ID }

type window struct {
	sandboxID uuid.UUID
	sandbox.Window
}

func (b *Books) used(ctx context.Context, windows []window) (map[uuid.UUID]sandbox.Charges, error) {
	rows, _ := b.db.Query(ctx, `
		SELECT id, name, least(amount, 18446744073709551615) FROM unnest($1::uuid[], $2::text[], $3::bigint[]) w (id, name, seconds), LATERAL (
			SELECT sum(amount) AS amount FROM usage_buckets
			WHERE sandbox_id = w.id AND meter = w.name AND span_seconds IN (1, 60, 3600) AND ends_at > now() - w.seconds * interval '1 second') u
		WHERE amount > 0`,
		column(windows, func(w window) uuid.UUID { return w.sandboxID }), column(windows, func(w window) string { return string(w.Meter) }),
		column(windows, func(w window) int64 { return w.Seconds }))
	var (
		used   = map[uuid.UUID]sandbox.Charges{}
		id     uuid.UUID
		meter  string
		amount uint64
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &meter, &amount}, func() error {
		if used[id] == nil {
			used[id] = sandbox.Charges{}
		}
		used[id][sandbox.Meter(meter)] = sandbox.Amount(amount)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the use of limits: %w", err)
	}
	return used, nil
}
