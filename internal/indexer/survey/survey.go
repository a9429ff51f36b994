// Package survey keeps the metrics of the fleet's value, profit and low wallets, and of the labels that the operator lists.
package survey

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/database"
	"paddock/internal/base/metrics"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/internal/books"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	// maxLabels bounds the series, of which a label has about 25.
	maxLabels = 100
	interval  = 5 * time.Second
	// A survey of a large fleet is followed by a rest this many times as long.
	restFactor = 50
)

// ParseLabels reads a list of labels, separated by commas.
func ParseLabels(list string) (labels []string, err error) {
	for text := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		label, err := sandbox.NormalizeName(text)
		if err != nil {
			return nil, err
		}
		labels = append(labels, label)
	}
	slices.Sort(labels)
	if labels = slices.Compact(labels); len(labels) > maxLabels {
		return nil, fmt.Errorf("it lists %d labels, and %d is the most", len(labels), maxLabels)
	}
	return labels, nil
}

// Survey reads only Postgres.
type Survey struct {
	db      database.DB
	books   *books.Books
	metrics *metrics.Metrics
	logger  *slog.Logger
	labels  []string
	next    time.Time
}

// New takes labels as ParseLabels gives them.
func New(deps jobs.Deps, labels []string) *Survey {
	for _, label := range labels {
		deps.Metrics.DeclareLabel(label)
	}
	return &Survey{db: database.Of(deps.Store), books: books.New(deps), metrics: deps.Metrics, logger: deps.Logger, labels: labels}
}

// Run surveys until ctx ends.
func (s *Survey) Run(ctx context.Context) error {
	periodic.Task{Name: "surveying the fleet", Interval: interval, Logger: s.logger, Do: s.take}.Run(priority.WithTier(ctx, priority.Background))
	return nil
}

func (s *Survey) take(ctx context.Context) (more bool, err error) {
	labelsOf, archived, err := s.sandboxes(ctx)
	if err != nil {
		return false, fmt.Errorf("read the sandboxes' labels: %w", err)
	}
	s.metrics.SetLabels(labelsOf)
	began := time.Now()
	if began.Before(s.next) {
		return false, nil
	}
	standings, err := s.books.Standings(ctx, nil)
	if err != nil {
		return false, err
	}
	s.next = began.Add(min(restFactor*time.Since(began), time.Minute))

	whole, byLabel := metrics.Worth{}, map[string]metrics.Worth{}
	for _, label := range s.labels {
		byLabel[label] = metrics.Worth{}
	}
	for id, standing := range standings {
		add := func(worth metrics.Worth) metrics.Worth {
			worth.Value, worth.Profit = worth.Value+standing.Value, worth.Profit+standing.Profit
			if standing.WalletLamports < books.LowLamports && !archived[id] {
				worth.LowWallets++
			}
			return worth
		}
		whole = add(whole)
		for _, label := range labelsOf[id] {
			byLabel[label] = add(byLabel[label])
		}
	}
	s.metrics.SetWorth(whole, byLabel)
	return false, nil
}

func (s *Survey) sandboxes(ctx context.Context) (labelsOf map[uuid.UUID][]string, archived map[uuid.UUID]bool, err error) {
	labelsOf, archived = map[uuid.UUID][]string{}, map[uuid.UUID]bool{}
	var (
		id         uuid.UUID
		labels     []string
		isArchived bool
	)
	rows, _ := s.db.Query(ctx, `
		SELECT id, ARRAY(SELECT unnest(labels) INTERSECT SELECT unnest($1::text[])), archived_at IS NOT NULL
		FROM sandboxes WHERE labels && $1 OR archived_at IS NOT NULL`, s.labels)
	_, err = pgx.ForEachRow(rows, []any{&id, &labels, &isArchived}, func() error {
		labelsOf[id], archived[id] = slices.Clone(labels), isArchived
		return nil
	})
	return labelsOf, archived, err
}
