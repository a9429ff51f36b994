package store

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func errorOf[T any](_ T, err error) error { return err }

func TestChangesOfTerms_WaitForTheSigningLock(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	for name, change := range map[string]func(*pen) error{
		"pause":  func(p *pen) error { return errorOf(s.SetPaused(ctx, "owner", []uuid.UUID{p.SandboxID}, true)) },
		"revoke": func(p *pen) error { return s.RevokeGrant(ctx, p.SandboxID, p.AgentID) },
		"grant":  func(p *pen) error { return errorOf(s.SetGrant(ctx, p.SandboxID, p.AgentID, sandbox.GrantTerms{})) },
		"rules":  func(p *pen) error { return errorOf(s.AddRules(ctx, p.SandboxID, sandbox.SignedRules{Revision: 2})) },
		"rotate": func(p *pen) error { return errorOf(s.RotateKey(ctx, p.AgentID, [32]byte{1}, &sandbox.Refusal{})) },
	} {
		p := newPen(t, s)
		signing, err := s.pool.Begin(ctx)
		require.NoError(t, err)
		_, err = signing.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0`)
		require.NoError(t, err)
		require.NoError(t, lockSandboxes(ctx, signing, p.SandboxID))

		returned := make(chan error, 1)
		go func() { returned <- change(p) }()
		testenv.Eventually(t, name+" to wait for the lock", func() (waiting bool) {
			require.Empty(t, returned, "%s returned while a worker was signing", name)
			require.NoError(t, s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid)))`,
				signing.Conn().PgConn().PID()).Scan(&waiting))
			return waiting
		})
		require.NoError(t, signing.Commit(ctx))
		require.NoError(t, <-returned, name)
	}
}
