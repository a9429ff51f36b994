package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/fastjson"
	"paddock/sandbox"
	"paddock/store/internal/pack"
)

// fromFileSQL holds for a record a that rests on a saved history alone: whatever is read from the chain keeps its transaction.
const fromFileSQL = `(a.action = 'external' AND a.raw IS NULL)`

const fromFileWarning = "Imported from a file. The chain has not confirmed this record, and the books leave it out."

// selectRecord reads what scanRecord takes. A transaction is shown only while it stands on chain.
func selectRecord(includeRaw string) string {
	return `
		SELECT a.id, a.sandbox_id, a.created_at, coalesce((SELECT name FROM agents WHERE id = a.agent_id), ''),
		       a.action, coalesce(a.idempotency_key, ''), a.status,
		       a.status IN ('landed', 'failed') AND (SELECT true FROM in_flight WHERE action_id = a.id) IS NULL
		           AND (a.action <> 'external' OR (SELECT true FROM unfinalized_deposits WHERE action_id = a.id) IS NULL),
		       coalesce(a.signature, ''), coalesce(a.slot, 0), a.pipeline, coalesce(a.error, ''), a.network_fee,
		       a.started_at, a.signed_at, a.landed_at, a.read_at, a.effects, a.refusal, a.violation, a.warnings, a.request,
		       CASE WHEN ` + includeRaw + ` AND a.status IN ('landed', 'failed') THEN a.raw END, ` + fromFileSQL + `, ` + approvalSQL + `
		FROM records a`
}

func scanRecord(row pgx.CollectableRow) (sandbox.Record, error) {
	record, _, err := scanSizedRecord(row)
	return record, err
}

// scanSizedRecord also gives the bytes of JSON that the record was read from.
func scanSizedRecord(row pgx.CollectableRow) (sandbox.Record, int, error) {
	var (
		r                                     sandbox.Record
		timeline                              sandbox.Timeline
		id, sandboxID                         [16]byte
		fee                                   *uint64
		effects, refusal, violation, warnings []byte
		approval                              []byte
		fromFile                              bool
	)
	err := row.Scan(&id, &sandboxID, &r.CreatedAt, &r.Agent, &r.Action, &r.IdempotencyKey, (*string)(&r.Status), &r.Finalized,
		&r.Signature, &r.Slot, &r.GuardPipeline, &r.Error, &fee,
		&timeline.StartedAt, &timeline.SignedAt, &timeline.LandedAt, &timeline.ReadAt,
		&effects, &refusal, &violation, &warnings, (*[]byte)(&r.Request), (*[]byte)(&r.Raw), &fromFile, &approval)
	if err != nil {
		return r, 0, err
	}
	effects, effectsErr := pack.Unpack(effects)
	raw, rawErr := pack.Unpack(r.Raw)
	r.Raw = raw
	r.ID, r.SandboxID = uuid.UUID(id).String(), uuid.UUID(sandboxID).String()
	inUTC(&r.CreatedAt, timeline.StartedAt, timeline.SignedAt, timeline.LandedAt, timeline.ReadAt)
	if timeline != (sandbox.Timeline{}) {
		r.Timeline = &timeline
	}
	// One record that no longer reads must not hide the rest of its page.
	if err := errors.Join(effectsErr, rawErr, readStored(effects, &r.Effects), readStored(refusal, &r.Refusal), readStored(violation, &r.Violation),
		readStored(warnings, &r.Warnings), readStored(approval, &r.Approval)); err != nil {
		r.Error = "Part of this record cannot be read: " + err.Error()
	}
	explainHold(&r)
	if fromFile {
		r.Source, r.Finalized, r.Warnings = sandbox.SourceFile, false, append(r.Warnings, fromFileWarning)
	}
	r.NetworkFeeLamports = (*sandbox.Amount)(fee)
	if r.Refusal != nil {
		r.Refusal.ActionID = r.ID
		if r.Refusal.Retryable {
			r.Refusal.RetryWith = sandbox.RetryNewKey
		}
		r.Code, r.Rule, r.Error = r.Refusal.Code, r.Refusal.Rule, r.Refusal.Message
	}
	r.Programs, r.Instructions, r.Events = neverNil(r.Programs), neverNil(r.Instructions), neverNil(r.Events)
	r.TokenDeltas, r.Accounts = neverNil(r.TokenDeltas), neverNil(r.Accounts)
	return r, len(effects) + len(refusal) + len(violation) + len(warnings) + len(approval) + len(r.Request) + len(r.Raw), nil
}

func readStored(data []byte, into any) error {
	if data == nil {
		return nil
	}
	return fastjson.Unmarshal(data, into)
}

func neverNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// inUTC is needed because the driver gives times in the machine's zone.
func inUTC(times ...*time.Time) {
	for _, t := range times {
		if t != nil {
			*t = t.UTC()
		}
	}
}

// Records reads many records in one query. It leaves out ids that it does not know.
func (s *Store) Records(ctx context.Context, ids []uuid.UUID, includeRaw bool) (map[uuid.UUID]sandbox.Record, error) {
	rows, _ := s.pool.Query(ctx, selectRecord("$2")+` WHERE a.id = ANY($1)`, ids, includeRaw)
	records, err := pgx.CollectRows(rows, scanRecord)
	if err != nil {
		return nil, fmt.Errorf("read records: %w", err)
	}
	byID := make(map[uuid.UUID]sandbox.Record, len(records))
	for _, record := range records {
		byID[uuid.MustParse(record.ID)] = record
	}
	return byID, nil
}

// selectKeyedRecord reads the records under the idempotency keys, named k, of the sandbox $1 and the agent $2.
func selectKeyedRecord(includeRaw string) string {
	return `
		SELECT r.* FROM idempotency_keys k, LATERAL (` + selectRecord(includeRaw) + ` WHERE a.id = k.action_id AND a.created_at = k.created_at OFFSET 0) r
		WHERE k.sandbox_id = $1 AND k.agent_id = $2`
}

// RecordByKey finds the action that an agent, or the owner for a zero agentID, sent under an idempotency key.
func (s *Store) RecordByKey(ctx context.Context, sandboxID, agentID uuid.UUID, key string, includeRaw bool) (sandbox.Record, error) {
	rows, _ := s.pool.Query(ctx, selectKeyedRecord("$4")+` AND k.key = $3`,
		sandboxID, agentID, key, includeRaw)
	record, err := pgx.CollectOneRow(rows, scanRecord)
	if errors.Is(err, pgx.ErrNoRows) {
		return record, ErrNotFound
	}
	if err != nil {
		return record, fmt.Errorf("find a record by its key: %w", err)
	}
	return record, nil
}

// OwnerRecordsByKeyPrefix returns the owner's actions on a sandbox whose idempotency keys start with a prefix of ASCII, oldest first.
func (s *Store) OwnerRecordsByKeyPrefix(ctx context.Context, sandboxID uuid.UUID, prefix string) ([]sandbox.Record, error) {
	rows, _ := s.pool.Query(ctx, selectKeyedRecord("false")+` AND k.key >= $3 AND k.key < $4 ORDER BY k.created_at, k.action_id`, sandboxID, uuid.Nil, prefix, prefix+"\x7f")
	records, err := pgx.CollectRows(rows, scanRecord)
	if err != nil {
		return nil, fmt.Errorf("find records by their keys: %w", err)
	}
	return records, nil
}
