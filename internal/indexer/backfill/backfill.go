// Package backfill brings the records into step with the chain: it completes old ones, decodes them again, imports
// what Paddock did not send, records new deposits, and recovers what a restored backup lacks.
package backfill

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/internal/indexer/landing"
	"paddock/store"
)

// pageSize is how many records are held, fetched and committed together.
const pageSize = 250

// Scope says which records a job covers.
type Scope struct {
	// Sandbox is an id, a name or a wallet's address. Empty is all.
	Sandbox string
	// A zero time is no bound. Until is exclusive.
	Since, Until time.Time
	// Key is the scope as it was typed. A job resumes where one with the same key stopped.
	Key string
}

func (s Scope) covers(t time.Time) bool {
	return !t.Before(s.Since) && (s.Until.IsZero() || t.Before(s.Until))
}

// Backfill runs jobs. Only Restore, and the correction of a false expiry, charge a limit. Each can run beside live traffic, and again.
type Backfill struct {
	Store    *store.Store
	Node     *rpc.Client
	Registry *chain.Registry
	// Cluster is the chain's genesis hash, which signed rules name.
	Cluster string
	// Metrics and Logger may be nil.
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	Scope   Scope
	// DryRun reads and counts, and writes nothing.
	DryRun bool
	// Restart ignores where an interrupted job stopped.
	Restart bool
	// Progress takes lines for a person. It may be nil.
	Progress io.Writer

	// onAdded, if set, is told of each external record that is stored.
	onAdded func(context.Context, store.External)
	// onCorrected, if set, is told of each expired action that turns out to have landed.
	onCorrected func(context.Context, store.External)

	makeReader sync.Once
	landings   *landing.Reader
}

func (b *Backfill) say(format string, args ...any) {
	_, _ = fmt.Fprintf(cmp.Or(b.Progress, io.Discard), format+"\n", args...)
}

// onlySandbox gives the sandbox that the scope names, or the zero one when it covers all.
func (b *Backfill) onlySandbox(ctx context.Context) (store.Sandbox, error) {
	if b.Scope.Sandbox == "" {
		return store.Sandbox{}, nil
	}
	matches, _, err := b.Store.AllSandboxes(ctx, b.Scope.Sandbox, uuid.Nil, 2)
	switch {
	case err != nil:
		return store.Sandbox{}, err
	case len(matches) == 0:
		return store.Sandbox{}, fmt.Errorf("--sandbox: no sandbox with a wallet has the id, name or address %.80q", b.Scope.Sandbox)
	case len(matches) > 1:
		return store.Sandbox{}, fmt.Errorf("--sandbox: several owners have a sandbox named %.80q; give its id", b.Scope.Sandbox)
	}
	return matches[0], nil
}

// resume gives the last id that an interrupted run of the job had done.
func (b *Backfill) resume(ctx context.Context, job string) (uuid.UUID, error) {
	if b.Restart || b.DryRun {
		return uuid.Nil, nil
	}
	last, err := b.Store.Checkpoint(ctx, job+" "+b.Scope.Key)
	if last != uuid.Nil {
		b.say("Resuming an interrupted %s; --restart starts it over.", job)
	}
	return last, err
}

// checkpoint notes the last id that is done. Nil says that the job has finished.
func (b *Backfill) checkpoint(ctx context.Context, job string, last uuid.UUID) error {
	if b.DryRun {
		return nil
	}
	return b.Store.SetCheckpoint(ctx, job+" "+b.Scope.Key, last)
}

// eachSandbox visits the sandboxes in scope, from where an interrupted run stopped.
func (b *Backfill) eachSandbox(ctx context.Context, t *tally, visit func(store.Sandbox) error) error {
	if _, err := b.onlySandbox(ctx); err != nil {
		return err
	}
	last, err := b.resume(ctx, t.Job)
	if err != nil {
		return err
	}
	for {
		page, remaining, err := b.Store.AllSandboxes(ctx, b.Scope.Sandbox, last, pageSize)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			return b.checkpoint(ctx, t.Job, uuid.Nil)
		}
		for i, box := range page {
			t.expectSandboxes(remaining - i)
			if err := visit(box); err != nil {
				return fmt.Errorf("sandbox %s: %w", box.ID, err)
			}
			// A later run has to come back to a sandbox with anything missing.
			if last = box.ID; t.Missing+t.Failed > 0 {
				continue
			}
			if err := b.checkpoint(ctx, t.Job, last); err != nil {
				return err
			}
		}
	}
}
