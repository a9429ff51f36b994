package liquidation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// KeyPrefix starts the idempotency key of each sale.
const KeyPrefix = "liquidate:"

// seller liquidates one sandbox, in rounds: it looks at the chain, sells what it finds, and looks again.
type seller struct {
	*run
	sandbox.Liquidation
	box store.Sandbox
	// tries holds the records of the sales by mint.
	tries map[string][]sandbox.Record
	// unsellable says by mint why no venue makes an offer, so that none is asked twice.
	unsellable map[string]string
	// unanswered counts the searches for a route that got no answer.
	unanswered int
}

// sale is all of one token.
type sale struct {
	mint                   string
	impactBps, slippageBps int
}

func newSeller(r *run, box store.Sandbox) *seller {
	return &seller{run: r, box: box, unsellable: map[string]string{},
		Liquidation: sandbox.Liquidation{ID: box.ID.String(), Name: box.Name, Actions: []sandbox.Record{}, Remaining: []sandbox.Leftover{}}}
}

func (s *seller) keyPrefix() string { return KeyPrefix + s.Order.Name + ":" }

// sellAll returns with Done false if the deadline comes first.
func (s *seller) sellAll(ctx context.Context) error {
	for {
		next, err := s.look(ctx)
		if err != nil || s.Done {
			return err
		}
		if finished, err := s.sell(ctx, next); err != nil || !finished {
			return err
		}
	}
}

// look gives the next sales. It gives none while an earlier one is under way, or when it sets Done.
func (s *seller) look(ctx context.Context) ([]sale, error) {
	if err := s.looks.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.looks.Release(1)
	records, err := s.Store.OwnerRecordsByKeyPrefix(ctx, s.box.ID, s.keyPrefix())
	if err != nil {
		return nil, err
	}
	s.Actions, s.tries = append(s.Actions[:0], records...), map[string][]sandbox.Record{}
	for _, record := range records {
		mint, _, _ := strings.Cut(strings.TrimPrefix(record.IdempotencyKey, s.keyPrefix()), ":")
		s.tries[mint] = append(s.tries[mint], record)
	}
	if slices.ContainsFunc(records, isUnderWay) {
		return nil, nil
	}
	next, remaining, err := s.plan(ctx)
	if err == nil && len(next) == 0 {
		s.Done, s.Remaining = true, append(s.Remaining, remaining...)
	}
	return next, err
}

func isUnderWay(record sandbox.Record) bool { return !record.Done() }

// sell makes the sales, and waits for them and for any that were under way.
func (s *seller) sell(ctx context.Context, sales []sale) (finished bool, err error) {
	// The wait ends at the deadline by itself, and the record must then still be read for the report.
	following := context.WithoutCancel(ctx)
	var group errgroup.Group
	for i, record := range s.Actions {
		if isUnderWay(record) {
			group.Go(func() error { return s.follow(following, uuid.MustParse(record.ID), &s.Actions[i]) })
		}
	}
	made := make([]sandbox.Record, len(sales))
	for i, next := range sales {
		group.Go(func() error {
			leave, err := s.markets.enter(ctx, next)
			if err != nil {
				return err
			}
			id, err := s.submit(ctx, next)
			if err == nil && id != uuid.Nil {
				err = s.follow(following, id, &made[i])
			}
			// A sale that outlasts the deadline keeps its room.
			if made[i].ID == "" || made[i].Done() {
				leave()
			}
			return err
		})
	}
	err = group.Wait()
	s.Actions = append(s.Actions, slices.DeleteFunc(made, func(record sandbox.Record) bool { return record.ID == "" })...)
	return !slices.ContainsFunc(s.Actions, isUnderWay), err
}

func (s *seller) follow(ctx context.Context, id uuid.UUID, into *sandbox.Record) error {
	record, err := s.Await(ctx, id, s.Deadline)
	if err == nil {
		*into = *record
	}
	return err
}

// submit gives a nil id where another instance has made this try, under rules that have changed since.
func (s *seller) submit(ctx context.Context, next sale) (uuid.UUID, error) {
	body, err := json.Marshal(next.action())
	if err != nil {
		return uuid.Nil, err
	}
	key := fmt.Sprintf("%s%s:%d", s.keyPrefix(), next.mint, len(s.tries[next.mint])+1)
	receipt, err := s.Intake.SubmitAs(ctx, store.AsOwner(), jobs.Submission{SandboxID: s.box.ID, IdempotencyKey: key, Body: body})
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && refusal.Code == sandbox.CodeIdempotencyKeyReused {
		return uuid.Nil, nil
	}
	return receipt.ID, err
}

func (s sale) action() *sandbox.Action {
	return &sandbox.Action{Action: sandbox.ActionSwap, Args: sandbox.Args{
		From: s.mint, To: sandbox.SOL, Amount: &sandbox.Quantity{All: true}, SlippageBps: new(sandbox.Amount(s.slippageBps)),
	}}
}
