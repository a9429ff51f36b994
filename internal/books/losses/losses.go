// Package losses enforces loss limits: those in a sandbox's rules, and those of shared budgets. An indexer weighs each
// against the books every few seconds, and stops the sandboxes of one that is passed. Only the owner's resume ends a stop.
package losses

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/internal/base/database"
	"paddock/internal/books"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	cachedRevisions = 1 << 16
	cachedBudgets   = 1 << 12
	// After a resume, loss is summed from this long before it, less what that sum came to at the resume. So a landing
	// that was booked after the resume counts, even if its block is a little older.
	resumeOverlap = 10 * time.Minute
)

// Limits reads and enforces loss limits. It is safe for concurrent use, and several may share a database.
type Limits struct {
	deps  jobs.Deps
	db    database.DB
	books *books.Books
	feed  *jobs.Feed
	// parsed holds each revision's loss limit, or nil for one that has none.
	parsed *lru.Cache[revision, *sandbox.LamportLimit]
	// shown holds the losses of budgets as a status last read them.
	shown *lru.Cache[uuid.UUID, reading]
}

// New starts nothing.
func New(deps jobs.Deps) *Limits {
	parsed, _ := lru.New[revision, *sandbox.LamportLimit](cachedRevisions) // It fails only for a size below one.
	shown, _ := lru.New[uuid.UUID, reading](cachedBudgets)
	return &Limits{deps: deps, db: database.Of(deps.Store), books: books.New(deps), feed: jobs.NewFeed(deps.Redis), parsed: parsed, shown: shown}
}

// limit caps the loss of some sandboxes together.
type limit struct {
	sandbox.LamportLimit
	// id is the key in loss_resumes. budget is empty for the limit in a sandbox's rules.
	id     uuid.UUID
	budget string
	// running are the members that are neither stopped for a loss nor archived.
	members, running []uuid.UUID
	// resumedAt, unless nil, is when the owner last resumed past the limit, and forgiven the loss until then.
	resumedAt *time.Time
	forgiven  int64
	// loss is negative for a gain.
	loss int64
}

func (l *limit) isPassed() bool { return l.loss > 0 && sandbox.Amount(l.loss) > l.Lamports }

// span says from when to sum the loss, and what to take off the sum. A resume forgives for the length of one window.
func (l *limit) span(now time.Time) (since time.Time, forgiven int64) {
	start := now.Add(-time.Duration(l.WindowSeconds) * time.Second)
	if l.resumedAt != nil && l.resumedAt.After(start) {
		return l.resumedAt.Add(-resumeOverlap), l.forgiven
	}
	return start, 0
}

// weigh sets each limit's loss. Limits that sum from the same time share one reading of the books.
func (s *Limits) weigh(ctx context.Context, limits []*limit, now time.Time) error {
	bySince := map[int64][]*limit{}
	for _, l := range limits {
		since, forgiven := l.span(now)
		bySince[since.UnixMicro()], l.loss = append(bySince[since.UnixMicro()], l), -forgiven
	}
	for since, together := range bySince {
		var ids []uuid.UUID
		seen := map[uuid.UUID]bool{}
		for _, l := range together {
			for _, id := range l.members {
				if !seen[id] {
					seen[id], ids = true, append(ids, id)
				}
			}
		}
		if len(ids) == 0 {
			continue
		}
		lost, err := s.books.Losses(ctx, ids, time.UnixMicro(since))
		if err != nil {
			return fmt.Errorf("read losses: %w", err)
		}
		for _, l := range together {
			for _, id := range l.members {
				l.loss += lost[id].Total()
			}
		}
	}
	return nil
}

// Forgive has each limit that covers one of the sandboxes, and is passed, count from now. The owner's resume calls it
// first, or the next check would stop them again.
func (s *Limits) Forgive(ctx context.Context, ids []uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	limits, now, err := s.read(ctx, ids)
	if err == nil {
		err = s.weigh(ctx, limits, now)
	}
	if err != nil {
		return err
	}
	var passed []*limit
	for _, l := range limits {
		if l.isPassed() {
			l.resumedAt, l.forgiven, passed = &now, 0, append(passed, l)
		}
	}
	if err := s.weigh(ctx, passed, now); err != nil || len(passed) == 0 {
		return err
	}
	limitIDs, sums := make([]uuid.UUID, len(passed)), make([]int64, len(passed))
	for i, l := range passed {
		limitIDs[i], sums[i] = l.id, l.loss
	}
	_, err = s.db.Exec(ctx, `
		INSERT INTO loss_resumes (limit_id, resumed_at, forgiven) SELECT id, $3, loss FROM unnest($1::uuid[], $2::bigint[]) l (id, loss) ORDER BY id
		ON CONFLICT (limit_id) DO UPDATE SET resumed_at = excluded.resumed_at, forgiven = excluded.forgiven`, limitIDs, sums, now)
	if err != nil {
		return fmt.Errorf("note a resume past a loss limit: %w", err)
	}
	return nil
}
