package store

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/priority"
	"paddock/internal/testkit/testenv"
)

func TestStore_EachKindOfWorkKeepsToItsShareOfConnections(t *testing.T) {
	t.Parallel()
	s, err := Connect(t.Context(), Config{URL: testenv.Postgres(t)})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	// takes expects the work to get count connections, which it keeps, and then no more.
	takes := func(tier priority.Tier, owner string, count int, timeout string) {
		t.Helper()
		ctx := priority.WithOwner(priority.WithTier(t.Context(), tier), owner)
		patient, stop := context.WithTimeout(ctx, testenv.Patience)
		defer stop()
		for range count {
			conn, err := s.pool.Acquire(patient)
			require.NoError(t, err)
			t.Cleanup(conn.Release)
			var shown string
			require.NoError(t, conn.QueryRow(ctx, `SHOW statement_timeout`).Scan(&shown))
			assert.Equal(t, timeout, shown)
		}
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, s.Ping(brief), context.DeadlineExceeded)
	}
	require.NoError(t, s.Ping(priority.WithOwner(t.Context(), "earlier")))
	takes(priority.Owner, "flooding", 3, "0")
	takes(priority.Read, "first", 3, "5s")
	takes(priority.Read, "second", 3, "5s")
	takes(priority.Read, "third", 2, "5s")
	takes(priority.Action, "", 5, "0")
}

func TestStore_KeepsConnectionsForControl(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	for range 3 {
		conn, err := s.pool.Acquire(t.Context())
		require.NoError(t, err)
		defer conn.Release()
	}
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, s.Ping(brief), context.DeadlineExceeded)
	require.NoError(t, s.Ping(priority.WithTier(t.Context(), priority.Owner)))
}

func TestStore_AfterAReadOnlySpell_WritesAgain(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	require.NoError(t, s.CheckWrites(ctx))
	admin, err := pgx.Connect(ctx, s.pool.Config().ConnString())
	require.NoError(t, err)
	defer admin.Close(ctx)
	alter := func(change string) {
		_, err := admin.Exec(ctx, `ALTER DATABASE `+pgx.Identifier{admin.Config().Database}.Sanitize()+` `+change)
		require.NoError(t, err)
	}
	alter(`SET default_transaction_read_only = on`)
	s.pool.Reset()
	require.ErrorContains(t, s.CheckWrites(ctx), "read-only")
	require.NoError(t, errorOf(s.Webhooks(ctx, "owner")), "reads go on")

	alter(`RESET default_transaction_read_only`)
	testenv.Eventually(t, "writes to work again", func() bool { return s.CheckWrites(ctx) == nil })
}

func TestCheckWrites_NeedsANewBlockEachTime(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	conn, err := s.pool.Acquire(ctx)
	require.NoError(t, err)
	defer conn.Release()
	for range 2 {
		var during, after int
		require.NoError(t, conn.QueryRow(ctx, `SELECT pg_relation_size(to_regclass('pg_temp.space_probe')) FROM probe_write()`).Scan(&during))
		require.NoError(t, conn.QueryRow(ctx, `SELECT pg_relation_size('pg_temp.space_probe')`).Scan(&after))
		assert.Positive(t, during)
		assert.Zero(t, after)
	}
}
