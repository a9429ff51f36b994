package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"paddock/internal/api/liquidation"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	maxWait      = 5 * time.Minute
	maxKeyLength = 128
	// Each waiting request holds a connection and its memory. Once this many actions are waited for, another is taken
	// only if it will soon be done.
	crowdOfWaiters = 2048
	crowdedMaxWait = 2 * time.Second
)

var actionType = reflect.TypeFor[sandbox.Action]()

// parseWait reads a duration such as 30s or 500ms, or a bare number of seconds.
func parseWait(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 {
		return 0, invalid("wait: %.40q is not a length of time.", text).WithHint("Use 30s, 500ms or 0s.")
	}
	return min(wait, maxWait), nil
}

func checkIdempotencyKey(key string) error {
	if key == "" || !utf8.ValidString(key) || utf8.RuneCountInString(key) > maxKeyLength || strings.ContainsFunc(key, unicode.IsControl) {
		return invalid("An idempotency key has 1 to %d characters, none of them a control character.", maxKeyLength).
			WithHint("Set the Idempotency-Key header to a value that you make for this one request, such as a UUID.")
	}
	return nil
}

// isReservedKey tells the keys under which a withdrawal would pass for part of a sweep, which the log does not list, or of a liquidation.
func isReservedKey(key string) bool {
	return strings.HasPrefix(key, store.SweepKeyPrefix) || strings.HasPrefix(key, liquidation.KeyPrefix)
}

func (r *request) submission(key string) jobs.Submission {
	submission := jobs.Submission{SandboxID: r.Sandbox.ID, IdempotencyKey: key, Body: r.body}
	if !r.byOwner() {
		submission.KeyHash = r.credential.TokenHash[:]
	}
	return submission
}

type actInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"1 to 128 characters. The same request under the same key runs once; without a key, a retry runs again."`
	Wait           string `query:"wait" default:"30s" doc:"How long to wait for the outcome, up to 5m."`
}

func (s *Server) act(ctx context.Context, req *request, in *actInput) (*reply[*sandbox.Record], error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	if req.Token != nil && isReservedKey(in.IdempotencyKey) {
		return nil, invalid("Idempotency keys that start with %q or %q are Paddock's own.", store.SweepKeyPrefix, liquidation.KeyPrefix).WithHint("Choose another key, such as a UUID.")
	}
	if !req.byOwner() {
		if err := s.actionLimit.allow(ctx, req.holder()); err != nil {
			return nil, err
		}
	}
	receipt, err := s.submit(ctx, req, in.IdempotencyKey, wait)
	if req.leaveDoor != nil {
		req.leaveDoor(err)
	}
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(wait)
	if !receipt.Replayed && !receipt.Rejected {
		s.awaitWakeUp(ctx, deadline, receipt.ID)
	}
	record, err := s.awaitRecordUntil(ctx, receipt.ID, deadline, isDoneOrHeld)
	if err != nil {
		return nil, fmt.Errorf("action %s is accepted: %w", receipt.ID, err)
	}
	return answerAction(*req.shown(s.withLeftovers(ctx, req, record)), receipt.Replayed)
}

// submit hands an action to the intake, for a caller who will then wait that long for it.
func (s *Server) submit(ctx context.Context, req *request, key string, wait time.Duration) (jobs.Receipt, error) {
	if err := s.limits.allowRecord(ctx, req); err != nil {
		return jobs.Receipt{}, err
	}
	submission := req.submission(key)
	if wait > 0 && s.waiters.count() >= crowdOfWaiters {
		submission.MaxWait = crowdedMaxWait
	}
	receipt, err := s.intake.SubmitAs(ctx, req.Principal, submission)
	if err == nil {
		s.log.InfoContext(ctx, "action received", "action", receipt.ID, "sandbox", req.Sandbox.ID, "replayed", receipt.Replayed, "rejected", receipt.Rejected)
	}
	return receipt, err
}

func answerAction(record sandbox.Record, replayed bool) (*reply[*sandbox.Record], error) {
	if record.Status == sandbox.StatusRejected && record.Refusal != nil {
		refusal := *record.Refusal
		refusal.Replayed = replayed
		return nil, &refusal
	}
	record.Replayed = replayed
	if !record.Done() {
		return &reply[*sandbox.Record]{Status: http.StatusAccepted, Body: &record}, nil
	}
	return &reply[*sandbox.Record]{Status: http.StatusOK, Body: &record}, nil
}

// awaitWakeUp waits to hear that all the actions are done, and reports whether it is worth waiting again.
func (s *Server) awaitWakeUp(ctx context.Context, deadline time.Time, ids ...uuid.UUID) bool {
	if !time.Now().Before(deadline) {
		return false
	}
	wakeUps := make([]<-chan struct{}, len(ids))
	for i, id := range ids {
		woken, leave := s.waiters.join(id)
		defer leave()
		wakeUps[i] = woken
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for _, woken := range wakeUps {
		select {
		case <-woken:
			continue
		case <-timer.C:
		case <-s.stopping:
		case <-ctx.Done():
		}
		return false
	}
	return true
}

// awaitRecord returns the record once it is done, or as it stands at the deadline. Others may share it.
func (s *Server) awaitRecord(ctx context.Context, id uuid.UUID, deadline time.Time) (*sandbox.Record, error) {
	return s.awaitRecordUntil(ctx, id, deadline, (*sandbox.Record).Done)
}

// isDoneOrHeld ends the wait of the request that sent an action, so that its agent learns at once that it is held.
func isDoneOrHeld(record *sandbox.Record) bool {
	return record.Done() || record.Status == sandbox.StatusHeld
}

func (s *Server) awaitRecordUntil(ctx context.Context, id uuid.UUID, deadline time.Time, reached func(*sandbox.Record) bool) (*sandbox.Record, error) {
	for patient := time.Now().Before(deadline); ; patient = s.awaitWakeUp(ctx, deadline, id) {
		record, err := s.records.Do(ctx, id)
		if err == nil && record == nil {
			err = noSuchAction()
		}
		if err != nil || reached(record) || !patient {
			return record, err
		}
	}
}

func (s *Server) loadRecords(ctx context.Context, ids []uuid.UUID) ([]*sandbox.Record, error) {
	byID, err := s.store.Records(ctx, ids, false)
	return mapped(ids, func(id uuid.UUID) *sandbox.Record {
		if record, ok := byID[id]; ok {
			return &record
		}
		return nil
	}), err
}

func noSuchAction() error {
	return notFound("This sandbox has no such action.").WithHint("Give an id from its history, or look the action up by its idempotency key.")
}

type actionInput struct {
	ID         string `path:"id"`
	Wait       string `query:"wait" default:"0s" doc:"How long to wait for the outcome, up to 5m."`
	IncludeRaw bool   `query:"includeRaw" doc:"Add the landed transaction as the node gave it."`
}

func (s *Server) action(ctx context.Context, req *request, in *actionInput) (*sandbox.Record, error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	id := parseRef(in.ID).ID
	record, err := s.records.Do(ctx, id)
	if err != nil || record == nil || record.SandboxID != req.Sandbox.ID.String() {
		return nil, cmp.Or(err, noSuchAction())
	}
	if !record.Done() && wait > 0 {
		if record, err = s.awaitRecord(ctx, id, time.Now().Add(wait)); err != nil {
			return nil, err
		}
	}
	if !in.IncludeRaw {
		return req.shown(s.withLeftovers(ctx, req, record)), nil
	}
	withRaw, err := s.store.Records(ctx, []uuid.UUID{id}, true)
	return req.shown(s.withLeftovers(ctx, req, new(spellRaw(withRaw[id])))), err
}

func (s *Server) preview(ctx context.Context, req *request, _ *none) (*sandbox.Preview, error) {
	if err := s.limitChainReads(ctx, req); err != nil {
		return nil, err
	}
	preview, err := s.previewer.PreviewAs(ctx, req.Principal, req.submission(""))
	if err == nil {
		s.addLeftovers(ctx, req, preview)
	}
	return preview, err
}
