package store

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

// released is a database of schema 5, with a deposit, a Pump.fun buy, a refusal and a withdrawal.
type released struct {
	t    testing.TB
	url  string
	conn *pgx.Conn
}

var releasedAccess = Access{SandboxID: uuid.MustParse("122a4d18-755c-4be9-a7d6-9de5fde177f3"), AgentID: uuid.MustParse("1eb6c7ac-0899-4c5c-9a0e-5c429a931326")}

func newReleased(t testing.TB) *released {
	dump, err := os.ReadFile("../e2e/testdata/schema-5.sql")
	require.NoError(t, err)
	r := &released{t: t, url: testenv.Postgres(t)}
	r.conn, err = pgx.Connect(t.Context(), r.url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.conn.Close(context.Background()) })
	r.exec(string(dump) + `; RESET search_path`)
	return r
}

func (r *released) exec(sql string, args ...any) {
	r.t.Helper()
	_, err := r.conn.Exec(r.t.Context(), sql, args...)
	require.NoError(r.t, err)
}

// grow adds copies of the buy and the withdrawal, half and half, over the year before them. Ids follow time, as real ones do.
func (r *released) grow(records int) {
	r.exec(`
		WITH originals AS MATERIALIZED (
			SELECT action_id, raw FROM action_transactions
		), copies AS (
			SELECT lpad(to_hex(n::bigint << 16), 32, '0')::uuid new_id, n, a.* FROM generate_series(1, $1::integer) n
			JOIN actions a ON a.status = 'landed' AND a.action = CASE n % 2 WHEN 0 THEN 'call' ELSE 'withdraw' END
		), kept AS (
			INSERT INTO action_transactions SELECT new_id, (SELECT raw FROM originals WHERE action_id = id) FROM copies
		)
		INSERT INTO actions (id, sandbox_id, owner_address, agent_id, created_at, action, idempotency_key, request_hash, request, status, signature, slot,
			guard_pipeline, effects, network_fee, deadline, started_at, signed_at, landed_at, read_at)
		SELECT new_id, sandbox_id, owner_address, agent_id, created_at - ($1 + 1 - n) * interval '1 year' / $1, action, md5(n::text), request_hash, request,
			status, n || signature, slot, guard_pipeline, effects, network_fee, deadline, started_at, signed_at, landed_at, read_at
		FROM copies`, records)
}

func (r *released) open() *pen {
	s, err := Open(r.t.Context(), Config{URL: r.url, MaxConns: 4})
	require.NoError(r.t, err)
	r.t.Cleanup(s.Close)
	return &pen{Store: s, t: r.t, Access: releasedAccess}
}

func TestOpen_ARelease_ActionsUnderWayCarryOn(t *testing.T) {
	t.Parallel()
	r, ctx := newReleased(t), t.Context()
	queued, sent, unread, unfinal := uuid.New(), uuid.New(), uuid.New(), uuid.New()
	for id, status := range map[uuid.UUID]string{queued: "queued", sent: "sent", unread: "landed", unfinal: "landed"} {
		r.exec(`
			INSERT INTO actions (id, sandbox_id, owner_address, agent_id, key_hash, created_at, action, idempotency_key, request_hash, request, status,
				deadline, next_attempt_at, signature, effects)
			SELECT $1::uuid, sandbox_id, owner_address, agent_id, key_hash, now(), action, $1::text, 'hash', request, $2, now() + interval '1 hour',
				CASE WHEN $2 = 'queued' THEN now() END, CASE WHEN $2 <> 'queued' THEN $1::text END, effects
			FROM actions WHERE id = '01a2ac30-03a0-7576-830e-f6bf0112585d'`, id, status)
	}
	r.exec(`
		INSERT INTO in_flight (action_id, sandbox_id, signature, signed_bytes, signed_at, deadline, signing_slot, last_valid_height, rules_revision,
			withdrawal, reserved_meters, reserved_amounts, resend_at, check_at, landed_slot)
		SELECT id, sandbox_id, '', 'bytes', now(), deadline, 1, 150, 1, false, '{outflow}', '{100}', now(), now(), CASE status WHEN 'landed' THEN 5 END
		FROM actions WHERE id IN ($1, $2, $3)`, sent, unread, unfinal)
	r.exec(`INSERT INTO webhooks (id, owner_address, url, events, secret, created_at) SELECT gen_random_uuid(), owner_address, '', '{action.completed}', '', '2020-01-01' FROM sandboxes`)

	p := r.open()
	require.Empty(t, p.takeEvents(), "what is only copied is not announced again")
	repeat := p.newAction(sent.String())
	replay, err := p.Accept(ctx, []NewAction{repeat})
	require.NoError(t, err)
	require.Equal(t, []Accepted{{ID: sent, Replayed: true}}, replay)
	resends, err := p.ClaimResends(ctx, 10)
	require.NoError(t, err)
	require.Equal(t, []uuid.UUID{sent}, column(resends, func(r Resend) uuid.UUID { return r.ID }))
	require.Equal(t, 1, p.count(`actions WHERE id = $1 AND next_attempt_at <= now()`, queued))

	require.NoError(t, p.Sign(ctx, []Candidate{p.candidate(queued, 1<<40), p.candidate(sent, 1<<40)}, func(i int, locked Locked) *Signing {
		require.Equal(t, []any{0, false}, []any{i, locked.KeyReplaced})
		return signingOf(100)
	}))
	require.NoError(t, errorOf(p.Unland(ctx, p.flight(unfinal))))
	require.Equal(t, sandbox.StatusSent, p.status(unfinal))
	for _, id := range []uuid.UUID{queued, sent, unread, unfinal} {
		require.Equal(t, Landed{Seen: id != unread, Read: true}, p.land(p.landing(id, 5, 1)))
		require.Equal(t, sandbox.StatusLanded, p.status(id))
	}
	require.Len(t, p.takeEvents(), 4)
	_, reserved := p.outflow()
	require.Zero(t, reserved)
}

// onLog calls a function for each line that is logged.
type onLog func()

func (f onLog) Write(line []byte) (int, error) { f(); return len(line), nil }

func TestOpen_ARelease_ResumesAfterItIsKilled(t *testing.T) {
	t.Parallel()
	const records = 2*splitPageRows + 100
	r := newReleased(t)
	r.grow(records)
	var effects, raw []byte
	last := uuid.UUID{12: records >> 8, 13: records & 0xff}
	require.NoError(t, r.conn.QueryRow(t.Context(), `SELECT effects, raw FROM actions JOIN action_transactions ON id = action_id WHERE id = $1`, last).Scan(&effects, &raw))

	ctx, kill := context.WithCancel(t.Context())
	_, err := Open(ctx, Config{URL: r.url, Logger: slog.New(slog.NewTextHandler(onLog(kill), nil))})
	require.ErrorIs(t, err, context.Canceled)
	var copied int
	require.NoError(t, r.conn.QueryRow(t.Context(), `SELECT count(*) FROM history`).Scan(&copied))
	require.Equal(t, splitPageRows, copied, "it reports its progress after the first page")

	p := r.open()
	require.Equal(t, []int{records + 4, records + 3, records + 3}, []int{p.count("history"), p.count("idempotency_keys"), p.count("signatures")})
	require.Zero(t, p.count(`pg_class WHERE relname IN ('unsplit_actions', 'action_transactions')`)+p.count("backfill_checkpoints"))
	stored, err := p.StoredLandings(t.Context(), LandingFilter{}, uuid.UUID{12: records >> 8, 13: records&0xff - 1}, 1)
	require.NoError(t, err)
	require.Equal(t, []any{last, effects, raw}, []any{stored[0].ID, stored[0].Effects, stored[0].Raw})
	incomplete, err := p.CountStoredLandings(t.Context(), LandingFilter{Incomplete: true}, uuid.Nil)
	require.NoError(t, err)
	require.Zero(t, incomplete)
	mints, err := p.RecordedMints(t.Context(), p.SandboxID)
	require.NoError(t, err)
	require.Len(t, mints, 1)
	buys, _ := allPages(t, p.Store, HistoryQuery{HistoryScope: HistoryScope{SandboxID: p.SandboxID}, Mint: mints[0], Limit: 100}, func() {})
	require.Len(t, buys, records/2+1)
}

// BenchmarkMigration times the upgrade of a released database, of which half the records are Pump.fun buys.
func BenchmarkMigration(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		r := newReleased(b)
		r.grow(*benchRecords)
		r.exec(`VACUUM ANALYZE`)
		b.StartTimer()
		started := time.Now()
		r.open()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(time.Since(started).Seconds()*1e6/float64(*benchRecords), "s/million")
		b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
	}
}
