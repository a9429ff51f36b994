// Package audit seals each owner's records and operations into a Merkle log, and reads the log and the facts for those
// who verify it. Package auditlog has the formats and the verification.
package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"paddock/internal/base/auditlog"
	"paddock/internal/base/database"
)

// row is the facts of a record or an operation, and where they belong.
type row struct {
	auditlog.AuditFacts
	id        auditlog.ID
	owner     string
	createdAt time.Time
}

// fact is a name, and the SQL for its value. Old leaves rest on both, so neither ever changes.
type fact struct {
	name, sql string
	kind      int
}

const (
	asText = iota
	// asJSON drops the spaces between tokens, as an exported file does.
	asJSON
	// asPacked is the SHA-256 of a packed value's JSON.
	asPacked
)

// table says which facts the rows, named a, of a table have. Each also has createdAt.
type table struct {
	fixed, outcome []fact
	// numbered means that ids are numbers and not UUIDs.
	numbered bool
}

var who = []fact{
	{"sandboxId", "a.sandbox_id::text", asText},
	{"agentId", "a.agent_id::text", asText},
	{"agent", "(SELECT name FROM agents WHERE id = a.agent_id)", asText},
}

var records = table{
	fixed: append([]fact{
		{"action", "a.action", asText},
		{"idempotencyKey", "a.idempotency_key", asText},
		{"request", "a.request::text", asJSON},
		{"refusal", "a.refusal::text", asJSON},
		{"guardPipeline", "a.pipeline", asText},
		{"rulesRevision", "a.rules_revision::text", asText},
		{"worstCase", "a.worst_case::text", asJSON},
		{"signature", "a.signature", asText},
		{"approvalSignature", "(SELECT signature FROM approvals WHERE action_id = a.id)", asText},
	}, who...),
	outcome: []fact{
		{"status", "a.status", asText},
		{"slot", "a.slot::text", asText},
		{"networkFeeLamports", "a.network_fee::text", asText},
		{"error", "a.error", asText},
		{"violation", "a.violation::text", asJSON},
		{"source", "CASE WHEN a.action = 'external' AND a.raw IS NULL THEN 'file' END", asText},
		{"effectsSha256", "a.effects", asPacked},
	},
}

var operations = table{
	numbered: true,
	fixed:    append([]fact{{"actor", "a.actor", asText}, {"operation", "a.operation", asText}, {"detail", "a.detail", asText}}, who...),
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// read selects the rows that the rest of a query, from FROM on, gives. hidden is SQL for the fact of that name.
func (t table) read(ctx context.Context, db database.DB, on querier, hidden, rest string, args ...any) ([]row, error) {
	var (
		r      row
		number int64
		sql    = "SELECT a.id, a.owner_address, a.created_at, " + hidden
		into   = []any{(*[16]byte)(&r.id), &r.owner, &r.createdAt, &r.Hidden}
	)
	if t.numbered {
		into[0] = &number
	}
	// Each value is read from the driver's own buffer, which saves a copy.
	fixedAt := len(into)
	for _, facts := range [][]fact{t.fixed, t.outcome} {
		for _, f := range facts {
			sql, into = sql+", "+f.sql, append(into, nil)
		}
	}
	rows, _ := on.Query(ctx, sql+" "+rest, args...)
	return pgx.CollectRows(rows, func(scanned pgx.CollectableRow) (row, error) {
		if err := scanned.Scan(into...); err != nil {
			return r, err
		}
		if t.numbered {
			r.id = auditlog.OperationID(number)
		}
		values := scanned.RawValues()[fixedAt:]
		r.ID, r.Fixed, r.Outcome = r.id.String(), valuesOf(db, t.fixed, values), valuesOf(db, t.outcome, values[len(t.fixed):])
		r.Fixed["createdAt"] = r.createdAt.UTC().Format(time.RFC3339Nano)
		return r, nil
	})
}

func valuesOf(db database.DB, facts []fact, values [][]byte) map[string]string {
	named := make(map[string]string, len(facts)+1)
	for i, f := range facts {
		value := values[i]
		if len(value) == 0 {
			continue
		}
		switch f.kind {
		case asJSON:
			var compact bytes.Buffer
			if json.Compact(&compact, value) == nil {
				value = compact.Bytes()
			}
		case asPacked:
			// A value that does not unpack is sealed as it is stored.
			if text, err := db.Unpack(value); err == nil {
				value = text
			}
			sum := sha256.Sum256(value)
			value = hex.AppendEncode(nil, sum[:])
		}
		named[f.name] = string(value)
	}
	return named
}

func factsOf(rows []row) []auditlog.AuditFacts {
	facts := make([]auditlog.AuditFacts, len(rows))
	for i, r := range rows {
		facts[i] = r.AuditFacts
	}
	return facts
}
