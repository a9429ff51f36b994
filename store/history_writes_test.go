package store

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func (p *pen) record(id uuid.UUID) sandbox.Record {
	p.t.Helper()
	records, err := p.Records(p.t.Context(), []uuid.UUID{id}, true)
	require.NoError(p.t, err)
	require.Contains(p.t, records, id)
	return records[id]
}

func TestStore_Refusals_AreRecordedButBounded(t *testing.T) {
	t.Parallel()
	p, ctx := newPen(t, openStore(t)), t.Context()
	huge := strings.Repeat("é", sandbox.MaxActionBytes/2)
	refusal := &sandbox.Refusal{Code: sandbox.CodeGrantMissing, Message: huge, Hint: huge, Program: huge, Logs: append(slices.Repeat([]string{huge}, 9), "the cause")}
	short := sandbox.Refuse(sandbox.CodeGrantMissing, "No.")
	for way, refuse := range map[string]func(NewAction) error{
		"at the door": func(a NewAction) error { a.Refusal = refusal; return errorOf(p.Accept(ctx, []NewAction{a})) },
		"by a worker": func(a NewAction) error {
			require.NoError(t, errorOf(p.Accept(ctx, []NewAction{a})))
			return errorOf(p.Reject(ctx, []Rejection{{ID: a.ID, Refusal: refusal}}))
		},
		"by a new key": func(a NewAction) error {
			require.NoError(t, errorOf(p.Accept(ctx, []NewAction{a})))
			return errorOf(p.RotateKey(ctx, p.AgentID, [32]byte{1}, short))
		},
	} {
		action := p.newAction(way)
		action.Request = []byte(`{"mint":"coin","memo":"` + huge + `"}`)
		for range 2000 {
			action.Outline.Programs = append(action.Outline.Programs, sandbox.ProgramRef{ProgramID: uuid.NewString()})
		}
		require.NoError(t, refuse(action), way)

		record := p.record(action.ID)
		require.Equal(t, []any{sandbox.StatusRejected, sandbox.CodeGrantMissing, way}, []any{record.Status, record.Code, record.IdempotencyKey})
		require.Equal(t, []string{"The request had 65561 bytes, which is too many to keep for a refusal."}, record.Warnings, way)
		text, err := json.Marshal(record)
		require.NoError(t, err)
		require.Less(t, len(text), 6000, way)
		require.LessOrEqual(t, p.count(`history_index WHERE action_id = $1`, action.ID), 3+maxRequestTags, way)
		if way != "by a new key" {
			require.Equal(t, "the cause", record.Refusal.Logs[len(record.Refusal.Logs)-1])
		}
	}

	usual := p.newAction("usual")
	usual.Refusal, usual.Outline.Programs = short, []sandbox.ProgramRef{{ProgramID: "program"}}
	require.NoError(t, errorOf(p.Accept(ctx, []NewAction{usual})))
	record := p.record(usual.ID)
	require.Equal(t, []any{usual.Request, usual.Outline.Programs, []string(nil)}, []any{record.Request, record.Programs, record.Warnings})
}

func TestStore_AddExternal_AnyTimeFindsAPartitionAndASignatureStaysUnique(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	external := func(at time.Time, signature string) External {
		return External{ID: uuid.New(), SandboxID: p.SandboxID, Owner: "owner", Record: sandbox.Record{CreatedAt: at, Status: sandbox.StatusLanded, Signature: signature}}
	}
	march := time.Date(2023, 3, 1, 0, 0, 0, 0, time.UTC)
	records := []External{
		external(time.Time{}, "a"), external(march.Add(-time.Microsecond), "b"), external(march, "c"), external(march.AddDate(5000, 0, 0), ""),
	}
	added, err := p.AddExternal(t.Context(), records)
	require.NoError(t, err)
	require.Len(t, added, 4)
	ids, _ := allPages(t, p.Store, HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Limit: 3}, func() {})
	require.Equal(t, []string{records[3].ID.String(), records[2].ID.String(), records[1].ID.String(), records[0].ID.String()}, ids)

	sameID := external(march.AddDate(1, 0, 0), "d")
	sameID.ID = records[0].ID
	sent := p.record(p.send(1)).Signature
	added, err = p.AddExternal(t.Context(), []External{sameID, external(march.AddDate(1, 0, 0), "c"), external(march, sent)})
	require.NoError(t, err)
	require.Empty(t, added, "another month does not make an id or a signature new")
}

func TestStore_Rewrite_MovesARecordToItsNewStatus(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(1)
	p.land(p.landing(id, 5, 1))
	failed := p.landing(id, 6, 1)
	failed.Error, failed.Reading.Raw = "It failed.", nil
	require.NoError(t, p.Rewrite(t.Context(), []Landing{failed}))

	for status, want := range map[sandbox.Status][]string{sandbox.StatusLanded: nil, sandbox.StatusFailed: {id.String()}} {
		ids, _ := allPages(t, p.Store, HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Status: status, Limit: 3}, func() {})
		require.Equal(t, want, ids)
	}
	require.Equal(t, 2, p.count("history_index"), "one row for the record and one for its agent")
	require.JSONEq(t, `{}`, string(p.record(id).Raw))
	recent, err := p.ProgressSince(t.Context(), HistoryScope{SandboxID: p.SandboxID}, time.Now().Add(-time.Hour), 10)
	require.NoError(t, err)
	require.Equal(t, []Progress{{id, sandbox.StatusFailed, true}}, recent)
}
