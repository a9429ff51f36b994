package losses

import (
	"context"
	"time"

	"github.com/google/uuid"

	"paddock/sandbox"
)

// reading is a budget's loss at one time. A sum over a fleet is too costly to make for each agent that polls.
type reading struct {
	at   time.Time
	loss int64
}

func (r reading) holdsFor(l *limit, now time.Time) bool {
	return now.Sub(r.at) < checkInterval && (l.resumedAt == nil || l.resumedAt.Before(r.at))
}

// Status says how much is left of each loss limit that covers a sandbox.
func (s *Limits) Status(ctx context.Context, sandboxID uuid.UUID) (statuses []sandbox.LimitStatus, err error) {
	limits, now, err := s.read(ctx, []uuid.UUID{sandboxID})
	if err != nil {
		return nil, err
	}
	for _, l := range limits {
		if last, _ := s.shown.Get(l.id); last.holdsFor(l, now) {
			l.loss = last.loss
		} else if err := s.weigh(ctx, []*limit{l}, now); err != nil {
			return nil, err
		} else if l.budget != "" {
			s.shown.Add(l.id, reading{now, l.loss})
		}
		statuses = append(statuses, l.status())
	}
	return statuses, nil
}

func (l *limit) status() sandbox.LimitStatus {
	used := sandbox.Amount(max(l.loss, 0))
	status := sandbox.LimitStatus{Meter: "loss", Label: "loss", Cap: l.Lamports, WindowSeconds: l.WindowSeconds, Used: used, Remaining: l.Lamports.Minus(used)}
	if l.budget != "" {
		status.Meter, status.Label = sandbox.Meter("loss:"+l.budget), "loss under shared budget "+l.budget
	}
	return status
}
