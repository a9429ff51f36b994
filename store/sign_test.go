package store

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/sandbox"
)

func TestStore_Sign_OncePerAction(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	candidate := p.candidate(p.queue(), 0)
	var (
		signings atomic.Int32
		workers  errgroup.Group
	)
	for range 8 {
		workers.Go(func() error {
			return p.Sign(t.Context(), []Candidate{candidate, candidate}, func(int, Locked) *Signing {
				signings.Add(1)
				return signingOf(7)
			})
		})
	}
	require.NoError(t, workers.Wait())
	require.EqualValues(t, 1, signings.Load())
	p.requireOutflow(0, 7)

	rejected, err := p.Reject(t.Context(), []Rejection{{ID: candidate.ID, Refusal: sandbox.Refuse(sandbox.CodeActionStale, "Late.")}})
	require.NoError(t, err)
	require.Equal(t, []bool{false}, rejected)
	require.Equal(t, sandbox.StatusSent, p.status(candidate.ID))
}

func TestStore_Sign_NeverARejectedAction(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.queue()
	_, err := p.Reject(t.Context(), []Rejection{{ID: id, Refusal: sandbox.Refuse(sandbox.CodeActionStale, "Late.")}})
	require.NoError(t, err)
	require.NoError(t, p.Sign(t.Context(), []Candidate{p.candidate(id, 0)}, func(int, Locked) *Signing { return signingOf(1) }))
	require.Equal(t, sandbox.StatusRejected, p.status(id))
}

func TestStore_Sign_EachDecisionSeesEveryEarlierReservation(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	var workers errgroup.Group
	for range 10 {
		candidates := []Candidate{p.candidate(p.queue(), 0), p.candidate(p.queue(), 0), p.candidate(p.queue(), 0)}
		workers.Go(func() error {
			return p.Sign(t.Context(), candidates, func(_ int, locked Locked) *Signing {
				if locked.Usage.Reserved[sandbox.MeterOutflow]+10 > 100 {
					return nil
				}
				return signingOf(10)
			})
		})
	}
	require.NoError(t, workers.Wait())
	p.requireOutflow(0, 100)
}

func TestStore_Sign_CountsLandingsThatTheTrialMissed(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(100)
	p.land(p.landing(id, 50, 60))
	require.EqualValues(t, 100, p.locked(49).Usage.InFlight[sandbox.SOL])
	require.Zero(t, p.locked(49).Usage.Reserved[sandbox.MeterOutflow])
	require.Zero(t, p.locked(50).Usage.InFlight[sandbox.SOL])

	_, err := p.Finalize(t.Context(), p.flight(id))
	require.NoError(t, err)
	require.True(t, p.locked(49).TrialOutdated)
	require.False(t, p.locked(50).TrialOutdated)
}

func TestStore_Sign_SeesARotatedKeyAndAnExpiredGrant(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	require.False(t, p.locked(0).KeyReplaced)
	require.Equal(t, []string{"invoke"}, p.locked(0).Granted)

	p.exec(`UPDATE grants SET actions = '{}'`)
	require.Equal(t, []string{}, p.locked(0).Granted)

	p.exec(`UPDATE agents SET key_hash = 'new'`)
	p.exec(`UPDATE grants SET expires_at = now()`)
	locked := p.locked(0)
	require.True(t, locked.KeyReplaced)
	require.True(t, locked.EverGranted)
	require.Nil(t, locked.Granted)
}

func TestStore_ClaimResends_HoldsBackPausedLateAndLanded(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	running, paused := newPen(t, s), newPen(t, s)
	due, late, landed, byOwner := running.send(1), running.send(1), running.send(1), paused.send(1)
	paused.send(1)
	running.land(Landing{ID: landed, SandboxID: running.SandboxID, Slot: 9})
	running.exec(`UPDATE sandboxes SET paused = true WHERE id = $1`, paused.SandboxID)
	running.exec(`UPDATE in_flight SET deadline = now() WHERE action_id = $1`, late)
	running.exec(`UPDATE in_flight SET rules_revision = 0 WHERE action_id = $1`, byOwner)
	running.exec(`UPDATE in_flight SET resend_at = now()`)

	resends, err := s.ClaimResends(t.Context(), 10)
	require.NoError(t, err)
	require.ElementsMatch(t, []any{due, byOwner}, column(resends, func(r Resend) any { return r.ID }))
}

func TestStore_Sign_AFlightOfUnknownFateHoldsLimitsButNotLaterBalances(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	require.NoError(t, p.ReleaseFlights(t.Context(), []NextLook{{ID: p.send(100), DeadSlot: 200}}))
	require.EqualValues(t, 100, p.locked(199).Usage.InFlight[sandbox.SOL])
	require.Zero(t, p.locked(200).Usage.InFlight[sandbox.SOL])
	p.requireOutflow(0, 100)
}
