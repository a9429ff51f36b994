package store

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

// hold locks the sandbox and its queued actions from another session, as a worker that froze while signing would.
func (p *pen) hold() (release func()) {
	conn, err := pgx.Connect(p.t.Context(), p.pool.Config().ConnString())
	require.NoError(p.t, err)
	_, err = conn.Exec(p.t.Context(), `BEGIN; SELECT FROM sandboxes s JOIN actions a ON a.sandbox_id = s.id WHERE s.id = '`+p.SandboxID.String()+`' FOR NO KEY UPDATE`)
	require.NoError(p.t, err)
	return func() {
		_, err := conn.Exec(p.t.Context(), `ROLLBACK`)
		require.NoError(p.t, err)
		require.NoError(p.t, conn.Close(p.t.Context()))
	}
}

func TestStore_SignUnlessLocked_SkipsALockedSandboxUntilItIsFree(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	stuck, free := newPen(t, s), newPen(t, s)
	waiting := stuck.queue()
	sign := func() []int {
		other := free.queue()
		skipped, err := s.SignUnlessLocked(t.Context(), []Candidate{stuck.candidate(waiting, 0), free.candidate(other, 0)}, func(int, Locked) *Signing { return signingOf(7) })
		require.NoError(t, err)
		require.Equal(t, sandbox.StatusSent, free.status(other))
		return skipped
	}

	release := stuck.hold()
	for range 2 {
		require.Equal(t, []int{0}, sign())
		require.Equal(t, sandbox.StatusQueued, stuck.status(waiting))
	}
	release()
	require.Empty(t, sign())
	require.Equal(t, sandbox.StatusSent, stuck.status(waiting))
	stuck.requireOutflow(0, 7)
	free.requireOutflow(0, 21)
}

func TestStore_LandAndExpire_SkipALockedSandboxUntilItIsFree(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	stuck, free := newPen(t, s), newPen(t, s)
	landings := []Landing{stuck.landing(stuck.send(10), 5, 3), free.landing(free.send(10), 5, 4)}
	lost := append(stuck.flight(stuck.send(100)), free.flight(free.send(100))...)
	step := func(wantLanded []Landed, wantExpired []Flight) {
		landed, err := s.Land(t.Context(), landings)
		require.NoError(t, err)
		require.Equal(t, wantLanded, landed)
		expired, err := s.Expire(t.Context(), lost)
		require.NoError(t, err)
		require.Equal(t, wantExpired, expired)
	}

	release := stuck.hold()
	step([]Landed{{Skipped: true}, {Seen: true, Read: true}}, lost[1:])
	stuck.requireOutflow(0, 110)
	free.requireOutflow(4, 0)
	release()
	step([]Landed{{Seen: true, Read: true}, {}}, lost[:1])
	stuck.requireOutflow(3, 0)
}
