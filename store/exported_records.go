package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/store/internal/pack"
)

// exportPageRows is how many records an export holds at once.
const exportPageRows = 200

// exportedRecord is one line of an exported file: a row of history, whole. Files outlive releases, so a field's name
// and meaning never change.
type exportedRecord struct {
	ID             uuid.UUID       `json:"id"`
	SandboxID      uuid.UUID       `json:"sandboxId"`
	Owner          string          `json:"owner"`
	AgentID        uuid.NullUUID   `json:"agentId,omitzero"`
	CreatedAt      time.Time       `json:"createdAt"`
	Action         string          `json:"action"`
	Status         string          `json:"status"`
	IdempotencyKey *string         `json:"idempotencyKey,omitempty"`
	Signature      *string         `json:"signature,omitempty"`
	Slot           *int64          `json:"slot,omitempty"`
	NetworkFee     *int64          `json:"networkFeeLamports,omitempty,string"`
	Error          *string         `json:"error,omitempty"`
	Deadline       *time.Time      `json:"deadline,omitempty"`
	StartedAt      *time.Time      `json:"startedAt,omitempty"`
	SignedAt       *time.Time      `json:"signedAt,omitempty"`
	LandedAt       *time.Time      `json:"landedAt,omitempty"`
	ReadAt         *time.Time      `json:"readAt,omitempty"`
	Pipeline       *string         `json:"guardPipeline,omitempty"`
	RulesRevision  *int32          `json:"rulesRevision,omitempty"`
	ProgramSet     *int64          `json:"programSet,omitempty,string"`
	WorstCase      json.RawMessage `json:"worstCase,omitempty"`
	Warnings       json.RawMessage `json:"warnings,omitempty"`
	Refusal        json.RawMessage `json:"refusal,omitempty"`
	Violation      json.RawMessage `json:"violation,omitempty"`
	Request        json.RawMessage `json:"request,omitempty"`
	Decoded        bool            `json:"decoded"`
	// Tags is an array's literal, since many readers of JSON would round its numbers.
	Tags        string          `json:"tags"`
	Effects     json.RawMessage `json:"effects,omitempty"`
	Raw         json.RawMessage `json:"raw,omitempty"`
	RequestHash []byte          `json:"requestHash,omitempty"`
	// These two hold the stored bytes of a value that does not unpack to JSON.
	StoredEffects []byte `json:"storedEffects,omitempty"`
	StoredRaw     []byte `json:"storedRaw,omitempty"`
}

// exportedColumns are all of history's but tags, in the order of fields.
const exportedColumns = `id, sandbox_id, owner_address, agent_id, created_at, action, status, idempotency_key, signature, slot, network_fee, error,
	deadline, started_at, signed_at, landed_at, read_at, pipeline, rules_revision, program_set, worst_case, warnings, refusal, violation, request,
	decoded, effects, raw`

// fields points to the values of exportedColumns, then the tags and the request's hash.
func (r *exportedRecord) fields() []any {
	return []any{&r.ID, &r.SandboxID, &r.Owner, &r.AgentID, &r.CreatedAt, &r.Action, &r.Status, &r.IdempotencyKey, &r.Signature, &r.Slot, &r.NetworkFee, &r.Error,
		&r.Deadline, &r.StartedAt, &r.SignedAt, &r.LandedAt, &r.ReadAt, &r.Pipeline, &r.RulesRevision, &r.ProgramSet,
		(*[]byte)(&r.WorstCase), (*[]byte)(&r.Warnings), (*[]byte)(&r.Refusal), (*[]byte)(&r.Violation), (*[]byte)(&r.Request),
		&r.Decoded, &r.StoredEffects, &r.StoredRaw, &r.Tags, &r.RequestHash}
}

func scanExported(row pgx.CollectableRow) (*exportedRecord, error) {
	r := &exportedRecord{}
	err := row.Scan(r.fields()...)
	inUTC(&r.CreatedAt, r.Deadline, r.StartedAt, r.SignedAt, r.LandedAt, r.ReadAt)
	r.Effects, r.StoredEffects = asJSONOrStored(r.StoredEffects)
	r.Raw, r.StoredRaw = asJSONOrStored(r.StoredRaw)
	return r, err
}

func asJSONOrStored(stored []byte) (json.RawMessage, []byte) {
	if text, err := pack.Unpack(stored); err == nil && json.Valid(text) {
		return text, nil
	}
	return nil, stored
}

// exportedRecords reads a partition a page at a time. One long query would keep the live tables from being vacuumed.
func (s *Store) exportedRecords(ctx context.Context, from partition) iter.Seq2[*exportedRecord, error] {
	return func(yield func(*exportedRecord, error) bool) {
		for after := (HistoryPosition{}); ; {
			rows, _ := s.pool.Query(ctx, `
				SELECT `+exportedColumns+`, tags::text, (SELECT request_hash FROM idempotency_keys k WHERE `+keyOfRecordSQL+`)
				FROM `+from.table("history")+` h WHERE (id, created_at) > ($1, $2) ORDER BY id, created_at LIMIT $3`, after.ID, after.CreatedAt, exportPageRows)
			page, err := pgx.CollectRows(rows, scanExported)
			if err != nil {
				yield(nil, err)
			}
			if len(page) == 0 {
				return
			}
			for _, record := range page {
				if after = (HistoryPosition{record.CreatedAt, record.ID}); !yield(record, nil) {
					return
				}
			}
		}
	}
}

// keyOfRecordSQL picks the idempotency key k that the record h holds.
const keyOfRecordSQL = `k.sandbox_id = h.sandbox_id AND k.agent_id = coalesce(h.agent_id, ` + noAgentSQL + `) AND k.key = h.idempotency_key AND k.action_id = h.id`

// AddExported puts back, exactly as they were, records from a file that [Store.RetireHistory] wrote, and counts those
// that it stored. It passes over one whose id is there, or whose transaction has another record. An idempotency key that
// has been used again since stays with the newer action. It charges no limit and sends no webhook.
func (s *Store) AddExported(ctx context.Context, lines []json.RawMessage) (added int, err error) {
	records, contacts := make([]*exportedRecord, len(lines)), contactSet{}
	for i, line := range lines {
		r := &exportedRecord{}
		if err := json.Unmarshal(line, r); err != nil {
			return 0, fmt.Errorf("read an exported record: %w", err)
		}
		if r.Effects != nil {
			r.StoredEffects = pack.Pack(r.Effects)
		}
		if r.Raw != nil {
			r.StoredRaw = pack.Pack(r.Raw)
		}
		if records[i] = r; r.Signature != nil {
			contacts.add(r.SandboxID, summarize(r.Effects).effects())
		}
	}
	if err := s.makePartitionsFor(ctx, column(records, func(r *exportedRecord) time.Time { return r.CreatedAt })); err != nil {
		return 0, err
	}
	err = s.inTx(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `
			CREATE TEMPORARY TABLE IF NOT EXISTS exported ON COMMIT DELETE ROWS AS
			SELECT `+exportedColumns+`, tags::text, NULL::bytea request_hash FROM history WITH NO DATA`); err != nil {
			return err
		}
		names := strings.Fields(strings.ReplaceAll(exportedColumns+" tags request_hash", ",", ""))
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"exported"}, names, pgx.CopyFromRows(column(records, (*exportedRecord).fields))); err != nil {
			return err
		}
		batch := &pgx.Batch{}
		batch.Queue(copyingSQL)
		batch.Queue(`DELETE FROM exported e WHERE (SELECT true FROM records WHERE id = e.id LIMIT 1)`)
		batch.Queue(`
			INSERT INTO signatures SELECT signature_digest(sandbox_id, signature), id, created_at FROM exported WHERE signature IS NOT NULL ORDER BY 1
			ON CONFLICT DO NOTHING`)
		batch.Queue(`
			WITH added AS (
				INSERT INTO history (` + exportedColumns + `, tags)
				SELECT ` + exportedColumns + `, tags::bigint[] FROM exported e
				WHERE signature IS NULL OR id = (SELECT action_id FROM signatures WHERE digest = signature_digest(e.sandbox_id, e.signature))
				ORDER BY id ON CONFLICT DO NOTHING RETURNING id
			), keyed AS (
				INSERT INTO idempotency_keys (sandbox_id, agent_id, key, action_id, created_at, request_hash)
				SELECT sandbox_id, coalesce(agent_id, ` + noAgentSQL + `), idempotency_key, id, created_at, request_hash FROM exported
				WHERE idempotency_key IS NOT NULL AND id IN (SELECT id FROM added) ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING
			)
			SELECT count(*) FROM added`).QueryRow(func(row pgx.Row) error { return row.Scan(&added) })
		contacts.queue(batch)
		return tx.SendBatch(ctx, batch).Close()
	})
	if err != nil {
		return 0, fmt.Errorf("add exported records: %w", err)
	}
	return added, nil
}
