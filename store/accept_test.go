package store

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestStore_Accept_IdempotencyKeys(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	first, same, other, byOwner, keyless := p.newAction("k"), p.newAction("k"), p.newAction("k"), p.newAction("k"), p.newAction("")
	other.RequestHash = []byte("another")
	byOwner.AgentID = uuid.Nil

	accepted, err := p.Accept(t.Context(), []NewAction{first, same, other, byOwner, keyless})
	require.NoError(t, err)
	require.Equal(t, []Accepted{
		{ID: first.ID},
		{ID: first.ID, Replayed: true},
		{ID: first.ID, Replayed: true, OtherRequest: true},
		{ID: byOwner.ID},
		{ID: keyless.ID},
	}, accepted)
}

func TestStore_Accept_NamesABadRow(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	action := p.newAction("k")
	action.Request = []byte("{")
	_, err := p.Accept(t.Context(), []NewAction{action})
	require.True(t, IsBadRow(err), err)
}

func TestStore_ClaimDue_LeavesTasksThatStillWaitInTheirQueue(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	inQueue, postponed, refused := p.newAction("a"), p.newAction("b"), p.newAction("c")
	inQueue.Lease, refused.Lease, refused.Refusal = 0, 0, sandbox.Refuse(sandbox.CodePaused, "Paused.")
	_, err := p.Accept(t.Context(), []NewAction{inQueue, postponed, refused})
	require.NoError(t, err)
	require.NoError(t, p.Postpone(t.Context(), []Postponement{{ID: postponed.ID}}))
	claim := func(waits map[string]time.Duration) []Claim {
		claims, err := p.ClaimDue(t.Context(), 10, time.Hour, waits, func(uuid.UUID) string { return "next" })
		require.NoError(t, err)
		return claims
	}

	require.Equal(t, []Claim{{postponed.ID, p.SandboxID, 1, "next"}}, claim(map[string]time.Duration{"main": time.Hour}))
	require.Equal(t, []Claim{{inQueue.ID, p.SandboxID, 1, "next"}}, claim(nil), "a wiped Redis has no waiting task")
	require.Empty(t, claim(nil), "claimed actions are leased")
}
