package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/exportfile"
	"paddock/sandbox"
)

var oldMonth = time.Date(2024, 5, 17, 0, 0, 0, 0, time.UTC)

const month = 30 * 24 * time.Hour

// sendLongAgo signs an action that was accepted in oldMonth.
func (p *pen) sendLongAgo(key string) uuid.UUID {
	action := p.newAction(key)
	action.Request = []byte(`{"memo":"a zero \u0000 and <b>"}`)
	require.NoError(p.t, errorOf(p.Accept(p.t.Context(), []NewAction{action})))
	require.NoError(p.t, p.makePartitionsFor(p.t.Context(), []time.Time{oldMonth}))
	p.exec(`WITH keyed AS (UPDATE idempotency_keys SET created_at = $2 WHERE action_id = $1) UPDATE actions SET created_at = $2 WHERE id = $1`, action.ID, oldMonth)
	require.NoError(p.t, p.Sign(p.t.Context(), []Candidate{p.candidate(action.ID, 0)}, func(int, Locked) *Signing {
		signing := signingOf(1)
		signing.Worst, signing.Warnings, signing.Pipeline = signing.Debits, []string{"Mind."}, "guard"
		return signing
	}))
	return action.ID
}

func (p *pen) landLongAgo(key string) uuid.UUID {
	id := p.sendLongAgo(key)
	p.land(p.landing(id, 5, 1))
	require.NoError(p.t, errorOf(p.Finalize(p.t.Context(), p.flight(id))))
	p.keepBooks()
	return id
}

// keepBooks stands in for the indexer, which takes each landing off the books' queue.
func (p *pen) keepBooks() { p.exec(`DELETE FROM book_queue`) }

// dump gives every column of every row that makes up history.
func (p *pen) dump() []string {
	rows, _ := p.pool.Query(p.t.Context(), `
		SELECT h::text FROM history h UNION ALL SELECT i::text FROM history_index i UNION ALL SELECT k::text FROM idempotency_keys k
		UNION ALL SELECT s::text FROM signatures s ORDER BY 1`)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(p.t, err)
	return lines
}

func exportsIn(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return files
}

func (p *pen) readBack(path string) int {
	file, err := os.Open(path)
	require.NoError(p.t, err)
	defer file.Close()
	var lines []json.RawMessage
	for line, err := range exportfile.Read(file) {
		require.NoError(p.t, err)
		lines = append(lines, line)
	}
	added, err := p.AddExported(p.t.Context(), lines)
	require.NoError(p.t, err)
	return added
}

func TestStore_RetireHistory_ExportsAMonthThatReadsBackWhole(t *testing.T) {
	t.Parallel()
	p, ctx, dir := newPen(t, openStore(t)), t.Context(), t.TempDir()
	p.newWebhook("owner", "action.completed")
	require.NoError(t, errorOf(p.Accept(ctx, []NewAction{p.newAction("recent")})))
	landed, damaged := p.landLongAgo("landed"), p.landLongAgo("damaged")
	p.exec(`UPDATE history SET raw = '\x28b52ffd00', violation = '{}', error = 'Odd.', program_set = -1 WHERE id = $1`, damaged)
	deposits := make([]External, exportPageRows+1)
	for i := range deposits {
		deposits[i] = External{ID: uuid.New(), SandboxID: p.SandboxID, Owner: "owner",
			Record: sandbox.Record{CreatedAt: oldMonth, Status: sandbox.StatusRejected, Refusal: &sandbox.Refusal{Code: sandbox.CodePaused}}}
	}
	require.NoError(t, errorOf(p.AddExternal(ctx, deposits)))
	signature, before := p.record(landed).Signature, p.dump()
	p.takeEvents()
	p.keepBooks()

	require.NoError(t, p.RetireHistory(ctx, month, dir))
	require.Equal(t, []int{0, 0, 1}, []int{p.count("history"), p.count("history_index"), p.count("idempotency_keys")})
	again, err := p.Recover(ctx, []Recovered{{Landing: p.landing(landed, 5, 1), Owner: "owner", Signature: signature, Action: "invoke", BlockTime: oldMonth}})
	require.NoError(t, err)
	require.Zero(t, again, "an exported transaction is not counted a second time")

	files := exportsIn(t, dir)
	require.Len(t, files, 1)
	require.Equal(t, len(deposits)+2, p.readBack(files[0]))
	require.Zero(t, p.readBack(files[0]))
	require.Equal(t, before, p.dump())
	require.Empty(t, p.takeEvents())
	p.keepBooks()

	require.NoError(t, p.RetireHistory(ctx, month, dir))
	require.Equal(t, before, p.dump(), "a month that was read back stays for a while")
	p.exec(`UPDATE history_exports SET exported_at = now() - interval '9 days'`)
	p.exec(`UPDATE history_partitions SET made_at = now() - interval '8 days'`)
	require.NoError(t, p.RetireHistory(ctx, month, dir))
	require.Zero(t, p.count("history"))
	require.Len(t, exportsIn(t, dir), 2)

	newer, err := p.Accept(ctx, []NewAction{p.newAction("landed")})
	require.NoError(t, err)
	require.False(t, newer[0].Replayed, "a key goes with its record")
	p.readBack(files[0])
	holder, err := p.RecordByKey(ctx, p.SandboxID, p.AgentID, "landed", false)
	require.NoError(t, err)
	require.Equal(t, newer[0].ID.String(), holder.ID)
}

func TestStore_RetireHistory_DropsNothingThatIsUnderWayOrUnsaved(t *testing.T) {
	t.Parallel()
	p, ctx, dir := newPen(t, openStore(t)), t.Context(), t.TempDir()
	p.landLongAgo("first")
	requireKept := func(records int, why string) {
		require.Equal(t, []int{records, records}, []int{p.count("records"), p.count("idempotency_keys")}, why)
		require.Empty(t, exportsIn(t, dir), why)
	}
	require.NoError(t, p.RetireHistory(ctx, time.Since(oldMonth), dir))
	requireKept(1, "the month has not been over for long enough")
	require.ErrorIs(t, p.RetireHistory(ctx, month, filepath.Join(dir, "missing")), os.ErrNotExist)
	requireKept(1, "the file could not be written")

	id := p.sendLongAgo("second")
	require.NoError(t, p.RetireHistory(ctx, month, dir))
	requireKept(2, "an action is sent")
	p.land(p.landing(id, 5, 1))
	p.keepBooks()
	require.NoError(t, p.RetireHistory(ctx, month, dir))
	requireKept(2, "a landing is not final")
	p.exec(`UPDATE history SET slot = slot`)
	require.NoError(t, errorOf(p.Finalize(ctx, p.flight(id))))
	require.NoError(t, p.RetireHistory(ctx, month, dir))
	requireKept(2, "a landing is not in the books")
}

func TestStore_RetireHistory_AfterACrashTrustsAFileOnlyWhileItIsWhole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile      func(p *pen, path string)
		files, records int
	}{
		"nothing happened":  {func(*pen, string) {}, 1, 1},
		"a record came":     {func(p *pen, _ string) { p.landLongAgo("late") }, 2, 2},
		"a record changed":  {func(p *pen, _ string) { p.exec(`UPDATE history SET slot = 6`) }, 2, 1},
		"the file is short": {func(p *pen, path string) { require.NoError(p.t, os.Truncate(path, 100)) }, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, ctx, dir := newPen(t, openStore(t)), t.Context(), t.TempDir()
			p.landLongAgo("first")
			crashed := partition{Name: "2024_05", ExportFile: "a-first-try"}
			require.NoError(t, p.export(ctx, crashed, dir))
			c.meanwhile(p, filepath.Join(dir, crashed.ExportFile))
			p.keepBooks()
			if strings.HasPrefix(name, "a record") {
				require.ErrorIs(t, p.dropPartition(ctx, crashed), errChanged)
			}
			before := p.count("history")

			require.NoError(t, p.RetireHistory(ctx, month, dir))
			files := exportsIn(t, dir)
			require.Equal(t, []int{c.files, 0, c.records}, []int{len(files), p.count("history"), before})
			require.Equal(t, c.records, p.readBack(files[len(files)-1]))
		})
	}
}
