package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/panics"
	"paddock/internal/base/strictjson"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	batchPath       = "/v1/actions"
	maxBatchActions = 100
	maxBatchBytes   = 1 << 20
	// This many batches are recorded at once, each with a goroutine for every action. The others wait their turn.
	batchesAtOnce = 16
)

// actionBatch documents the body that readBatch reads.
type actionBatch struct {
	Actions []batchedAction `json:"actions" minItems:"1" maxItems:"100" doc:"They run side by side, in no order."`
}

type batchedAction struct {
	Sandbox        string         `json:"sandbox" doc:"A sandbox's id or name."`
	IdempotencyKey string         `json:"idempotencyKey" minLength:"1" maxLength:"128"`
	Request        sandbox.Action `json:"request"`
}

var actionBatchType = reflect.TypeFor[actionBatch]()

// batchEntry keeps its request as it came, so that a malformed one is refused and recorded alone.
type batchEntry struct {
	Sandbox        string          `json:"sandbox"`
	IdempotencyKey string          `json:"idempotencyKey"`
	Request        json.RawMessage `json:"request"`
}

type batchInput struct {
	Wait string `query:"wait" default:"30s" doc:"How long to wait for all the outcomes, up to 5m."`
}

type batchOutcomes struct {
	Outcomes []batchOutcome `json:"outcomes" doc:"One for each action, in the request's order."`
}

// batchOutcome is what the action would have been answered with in a request of its own.
type batchOutcome struct {
	Status  int              `json:"status" doc:"The HTTP status of this action alone. 200 and 202 come with a record, and any other with a refusal."`
	Record  *sandbox.Record  `json:"record,omitempty"`
	Refusal *sandbox.Refusal `json:"refusal,omitempty"`
}

// actMany runs each action of a batch as if it had come alone. Only a fault in the envelope refuses the whole.
func (s *Server) actMany(ctx context.Context, req *request, in *batchInput) (*batchOutcomes, error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	entries, err := readBatch(req.body)
	if err != nil {
		return nil, err
	}
	select {
	case s.batchTurns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	receipts, errs := s.submitAll(ctx, req, entries, wait)
	<-s.batchTurns

	records, err := s.awaitRecords(ctx, receipts, time.Now().Add(wait))
	if err != nil {
		return nil, fmt.Errorf("read the records of a batch: %w", err)
	}
	outcomes := make([]batchOutcome, len(entries))
	for i, err := range errs {
		var answer *reply[*sandbox.Record]
		if err == nil {
			answer, err = answerAction(records[receipts[i].ID], receipts[i].Replayed)
		}
		if err == nil {
			outcomes[i] = batchOutcome{Status: answer.Status, Record: answer.Body}
		} else {
			refusal := s.refuse(ctx, "act-many", err)
			outcomes[i] = batchOutcome{Status: refusal.status, Refusal: refusal.Refusal}
		}
	}
	return &batchOutcomes{outcomes}, nil
}

func readBatch(body []byte) ([]batchEntry, error) {
	var batch struct {
		// Each stays unread until the list is known to be short enough.
		Actions []json.RawMessage `json:"actions"`
	}
	if err := strictjson.Decode(body, &batch); err != nil {
		return nil, invalid("The body is not a batch of actions: %.300s.", err)
	}
	if count := len(batch.Actions); count == 0 || count > maxBatchActions {
		return nil, invalid("A batch has 1 to %d actions, and this one has %d.", maxBatchActions, count).WithHint("Split a longer list into several requests.")
	}
	entries := make([]batchEntry, len(batch.Actions))
	for i, entry := range batch.Actions {
		if err := strictjson.Decode(entry, &entries[i]); err != nil {
			return nil, invalid("actions[%d] is not an object with sandbox, idempotencyKey and request: %.300s.", i, err)
		}
	}
	return entries, nil
}

// submitAll submits the entries side by side, so that they share queries and commits.
func (s *Server) submitAll(ctx context.Context, batch *request, entries []batchEntry, wait time.Duration) ([]jobs.Receipt, []error) {
	receipts, errs := make([]jobs.Receipt, len(entries)), make([]error, len(entries))
	var submitting sync.WaitGroup
	for i, entry := range entries {
		submitting.Go(func() {
			receipts[i], errs[i] = panics.Value(func() (jobs.Receipt, error) { return s.submitEntry(ctx, batch, entry, wait) })
		})
	}
	submitting.Wait()
	return receipts, errs
}

func (s *Server) submitEntry(ctx context.Context, batch *request, entry batchEntry, wait time.Duration) (none jobs.Receipt, err error) {
	if err := s.actionLimit.allow(ctx, batch.holder()); err != nil {
		return none, err
	}
	if err := checkIdempotencyKey(entry.IdempotencyKey); err != nil {
		return none, invalid("Each action of a batch needs an idempotencyKey of 1 to %d characters, none of them a control character.", maxKeyLength).
			WithHint("Make one for each action, such as a UUID.")
	}
	if len(entry.Request) > maxActionBytes {
		return none, tooLarge(maxActionBytes)
	}
	req := &request{body: entry.Request, credential: batch.credential}
	req.credential.Sandbox = parseRef(entry.Sandbox)
	if req.Caller, err = s.identify(ctx, req.credential, agents); err != nil {
		return none, err
	}
	if req.Sandbox.ID == uuid.Nil {
		return none, noSuchSandbox(entry.Sandbox)
	}
	return s.submit(ctx, req, entry.IdempotencyKey, wait)
}

// awaitRecords gives the receipts' records once all are done or held, or as they stand at the deadline.
func (s *Server) awaitRecords(ctx context.Context, receipts []jobs.Receipt, deadline time.Time) (map[uuid.UUID]sandbox.Record, error) {
	var unfinished, justQueued []uuid.UUID
	for _, receipt := range receipts {
		if receipt.ID == uuid.Nil {
			continue
		}
		if unfinished = append(unfinished, receipt.ID); !receipt.Replayed && !receipt.Rejected {
			justQueued = append(justQueued, receipt.ID)
		}
	}
	records := make(map[uuid.UUID]sandbox.Record, len(unfinished))
	for awaited, patient := justQueued, true; patient && len(unfinished) > 0; awaited = unfinished {
		patient = s.awaitWakeUp(ctx, deadline, awaited...)
		read, err := s.store.Records(ctx, unfinished, false)
		if err != nil {
			return nil, err
		}
		maps.Copy(records, read)
		for _, id := range unfinished {
			if _, found := read[id]; !found {
				return nil, fmt.Errorf("action %s has no record", id)
			}
		}
		unfinished = slices.DeleteFunc(unfinished, func(id uuid.UUID) bool { return isDoneOrHeld(new(read[id])) })
	}
	return records, nil
}
