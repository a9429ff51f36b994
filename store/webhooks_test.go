package store

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func (p *pen) newWebhook(owner string, events ...string) uuid.UUID {
	p.t.Helper()
	hook, err := p.CreateWebhook(p.t.Context(), owner, sandbox.WebhookSpec{URL: "https://example.com", Events: events}, "secret")
	require.NoError(p.t, err)
	return uuid.MustParse(hook.ID)
}

func (p *pen) takeEvents() []string {
	p.t.Helper()
	rows, _ := p.pool.Query(p.t.Context(), `DELETE FROM webhook_deliveries RETURNING event`)
	events, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(p.t, err)
	return events
}

func TestWebhooks_EachOutcomeIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	p.newWebhook("owner", "action.completed", "landing.violation", "sandbox.paused")
	p.newWebhook("somebody else", "action.completed", "landing.violation", "sandbox.paused")

	id := p.send(1)
	p.land(Landing{ID: id, SandboxID: p.SandboxID, Slot: 9})
	assert.Empty(t, p.takeEvents(), "an action is not complete until its landing is read")
	landing := p.landing(id, 9, 1)
	landing.Reading.Violation = sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "It paid a stranger.")
	p.land(landing)
	assert.ElementsMatch(t, []string{"action.completed", "landing.violation", "sandbox.paused"}, p.takeEvents())

	p.exec(`UPDATE history SET effects = '{}'`)
	p.exec(`UPDATE sandboxes SET paused = true`)
	p.exec(`UPDATE sandboxes SET paused = false`)
	p.exec(`SELECT make_history_partitions(ARRAY[now() - interval '1 day'])`)
	p.exec(`INSERT INTO history (id, sandbox_id, owner_address, created_at, action, status, network_fee)
		VALUES (gen_random_uuid(), $1, 'owner', now() - interval '1 day', 'external', 'landed', 5000)`, p.SandboxID)
	assert.Empty(t, p.takeEvents(), "nothing new has happened")

	refused := p.newAction("refused")
	refused.Refusal = sandbox.Refuse(sandbox.CodePaused, "Paused.")
	require.NoError(t, errorOf(p.Accept(t.Context(), []NewAction{refused})))
	assert.Equal(t, []string{"action.completed"}, p.takeEvents())
}

func TestClaimDeliveries_CapsEachWebhookAndVoidsOldClaims(t *testing.T) {
	t.Parallel()
	p, ctx := newPen(t, openStore(t)), t.Context()
	p.newWebhook("owner", "sandbox.paused")
	deleted := p.newWebhook("owner", "sandbox.paused")
	for range 3 {
		p.exec(`UPDATE sandboxes SET paused = true`)
		p.exec(`UPDATE sandboxes SET paused = false`)
	}
	require.NoError(t, p.DeleteWebhook(ctx, "owner", deleted))
	claim := func() []DeliveryClaim {
		claims, err := p.ClaimDeliveries(ctx, 2, time.Hour)
		require.NoError(t, err)
		return claims
	}

	first := claim()
	require.Len(t, first, 2)
	assert.Empty(t, claim())
	require.NoError(t, p.ConcludeDeliveries(ctx, []DeliveryOutcome{{DeliveryClaim: first[0]}}))
	assert.Len(t, claim(), 1)

	p.exec(`UPDATE webhook_deliveries SET next_attempt_at = now()`)
	assert.Len(t, claim(), 2)
	require.ErrorIs(t, errorOf(p.ClaimedDelivery(ctx, first[1])), ErrNotFound)
	require.NoError(t, p.PruneDeliveries(ctx))
	assert.Len(t, p.takeEvents(), 2)
}

// BenchmarkWebhookTriggers times the update of 64 actions whose owner has no webhook.
func BenchmarkWebhookTriggers(b *testing.B) {
	p := newPen(b, openStore(b))
	p.newWebhook("somebody else", "action.completed")
	growHistory(p, 64)
	spent := map[string]time.Duration{}
	for b.Loop() {
		for _, state := range []string{"DISABLE", "ENABLE"} {
			p.exec(`ALTER TABLE history ` + state + ` TRIGGER announce_changed`)
			p.exec(`UPDATE history SET slot = 1`)
			var plans []struct {
				Milliseconds float64 `json:"Execution Time"`
			}
			require.NoError(b, p.pool.QueryRow(b.Context(), `EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) UPDATE history SET slot = 2`).Scan(&plans))
			if took := time.Duration(plans[0].Milliseconds * 1e6); spent[state] == 0 || took < spent[state] {
				spent[state] = took
			}
		}
	}
	b.ReportMetric(float64((spent["ENABLE"]-spent["DISABLE"]).Nanoseconds())/64, "added-ns/action")
}

func TestClaimDeliveries_ManyWebhooksShareTheSendersAndEachGetsOne(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	claimAfterAdding := func(hooks int) int {
		for range hooks {
			p.newWebhook("owner", "sandbox.paused")
		}
		for range 4 {
			p.exec(`UPDATE sandboxes SET paused = true`)
			p.exec(`UPDATE sandboxes SET paused = false`)
		}
		claims, err := p.ClaimDeliveries(t.Context(), 4, time.Hour)
		require.NoError(t, err)
		return len(claims)
	}
	assert.Equal(t, 9*3, claimAfterAdding(9))
	assert.Equal(t, 20, claimAfterAdding(20))
}
