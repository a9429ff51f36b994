package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/internal/holdings/inventory"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// sweeper empties one sandbox through ordinary owner withdrawals. It keeps no state of its own: each withdrawal's
// idempotency key holds the sweep's key, the account and the try, so any instance can carry a sweep on.
type sweeper struct {
	*Server
	box    store.Sandbox
	prefix string
	taker  *inventory.Taker
	// walletRent is the least balance that a wallet can keep.
	walletRent uint64

	records []sandbox.Record
	// tries holds the records by account, or under solTarget.
	tries map[string][]sandbox.Record
	// minSlot keeps a node that lags from showing what has been withdrawn already.
	minSlot uint64
	found   *inventory.Inventory
}

func (s *Server) sweep(ctx context.Context, req *request, in *actInput) (*sandbox.Sweep, error) {
	key := cmp.Or(in.IdempotencyKey, rand.Text())
	wait, waitErr := parseWait(in.Wait)
	if err := cmp.Or(waitErr, checkIdempotencyKey(key)); err != nil {
		return nil, err
	}
	taker, err := s.inventoryTaker(ctx, req.Sandbox)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(key))
	w := &sweeper{Server: s, box: req.Sandbox, taker: taker, prefix: fmt.Sprintf("%s%x:", store.SweepKeyPrefix, digest[:12])}
	if err := s.store.LogSweep(ctx, req.Sandbox, fmt.Sprintf("%x", digest[:12])); err != nil {
		return nil, err
	}
	return w.run(ctx, time.Now().Add(wait))
}

func (w *sweeper) run(ctx context.Context, deadline time.Time) (*sandbox.Sweep, error) {
	for {
		if err := w.load(ctx); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(w.records, func(record sandbox.Record) bool { return !record.Done() }) {
			if finished, err := w.await(ctx, deadline); err != nil || !finished {
				return &sandbox.Sweep{Actions: w.records, Remaining: []sandbox.Leftover{}}, err
			}
			continue
		}
		if err := w.look(ctx); err != nil {
			return nil, err
		}
		next := w.plan()
		if len(next) == 0 {
			remaining, err := w.leftovers(ctx)
			return &sandbox.Sweep{Done: true, Actions: w.records, Remaining: remaining}, err
		}
		if err := w.submit(ctx, next); err != nil {
			return nil, err
		}
	}
}

func (w *sweeper) load(ctx context.Context) error {
	records, err := w.store.OwnerRecordsByKeyPrefix(ctx, w.box.ID, w.prefix)
	w.records, w.tries = wholeList(records).Items, map[string][]sandbox.Record{}
	for _, record := range records {
		target, _, _ := strings.Cut(strings.TrimPrefix(record.IdempotencyKey, w.prefix), ":")
		w.tries[target] = append(w.tries[target], record)
		w.minSlot = max(w.minSlot, record.Slot)
	}
	return err
}

func (w *sweeper) await(ctx context.Context, deadline time.Time) (finished bool, err error) {
	for _, record := range w.records {
		if record.Done() {
			continue
		}
		if current, err := w.awaitRecord(ctx, uuid.MustParse(record.ID), deadline); err != nil || !current.Done() {
			return false, err
		}
	}
	return true, nil
}

func (w *sweeper) look(ctx context.Context) (err error) {
	if w.found, err = w.taker.Take(ctx, w.minSlot, w.wasTried); err != nil {
		return err
	}
	w.walletRent, err = w.taker.Rent(ctx, 0)
	return err
}

func (w *sweeper) submit(ctx context.Context, withdrawals []withdrawal) error {
	var group errgroup.Group
	for _, next := range withdrawals {
		key := fmt.Sprintf("%s%s:%d", w.prefix, next.target, len(w.tries[next.target])+1)
		group.Go(func() error {
			body, err := json.Marshal(sandbox.Action{Action: sandbox.ActionWithdraw, Args: next.args})
			if err == nil {
				_, err = w.intake.SubmitAs(ctx, store.AsOwner(), jobs.Submission{SandboxID: w.box.ID, IdempotencyKey: key, Body: body})
			}
			if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && refusal.Code == sandbox.CodeIdempotencyKeyReused {
				// Another instance carries the same sweep on, and has made this try from a slightly different balance.
				return nil
			}
			return err
		})
	}
	return group.Wait()
}
