package store

import (
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func openStore(t testing.TB) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{URL: testenv.Postgres(t), MaxConns: 4})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// pen is one sandbox with a granted agent, and short ways to move its actions on.
type pen struct {
	*Store
	Access
	t testing.TB
}

var dayOfOutflow = []sandbox.Window{{Meter: sandbox.MeterOutflow, Seconds: 86400}}

func newPen(t testing.TB, s *Store) *pen {
	t.Helper()
	p := &pen{Store: s, t: t, Access: Access{SandboxID: uuid.New(), AgentID: uuid.New()}}
	p.exec(`INSERT INTO sandboxes (id, owner_address, name, wallet_address, rules_revision) VALUES ($1, 'owner', $2, $2, 1)`, p.SandboxID, p.SandboxID.String())
	p.exec(`INSERT INTO agents (id, owner_address, name, key_hash) VALUES ($1, 'owner', $2, $3)`, p.AgentID, p.AgentID.String(), p.AgentID[:])
	p.exec(`INSERT INTO grants (sandbox_id, agent_id, actions) VALUES ($1, $2, '{invoke}')`, p.SandboxID, p.AgentID)
	return p
}

func (p *pen) exec(sql string, args ...any) {
	p.t.Helper()
	_, err := p.pool.Exec(p.t.Context(), sql, args...)
	require.NoError(p.t, err)
}

// count counts the rows of a table, which may be followed by a condition.
func (p *pen) count(from string, args ...any) (rows int) {
	p.t.Helper()
	require.NoError(p.t, p.pool.QueryRow(p.t.Context(), `SELECT count(*) FROM `+from, args...).Scan(&rows))
	return rows
}

func (p *pen) newAction(key string) NewAction {
	return NewAction{
		ID: uuid.Must(uuid.NewV7()), Access: p.Access, KeyHash: p.AgentID[:], Owner: "owner", Action: sandbox.ActionInvoke, IdempotencyKey: key,
		RequestHash: []byte("hash"), Request: []byte(`{}`), ValidFor: time.Hour, Lease: time.Hour, Queue: "main",
	}
}

func (p *pen) queue() uuid.UUID {
	p.t.Helper()
	accepted, err := p.Accept(p.t.Context(), []NewAction{p.newAction("")})
	require.NoError(p.t, err)
	return accepted[0].ID
}

func (p *pen) candidate(id uuid.UUID, trialSlot uint64) Candidate {
	return Candidate{ID: id, UsageQuery: UsageQuery{SandboxID: p.SandboxID, Windows: dayOfOutflow, TrialSlot: trialSlot}}
}

func signingOf(lamports sandbox.Amount) *Signing {
	nonce := uuid.New()
	return &Signing{
		Signature: solana.SignatureFromBytes(nonce[:]), Bytes: nonce[:], RulesRevision: 1, LastValidHeight: 150, StartedAt: time.Now(),
		Charges: sandbox.Charges{sandbox.MeterOutflow: lamports}, Debits: sandbox.Debits{sandbox.SOL: lamports},
	}
}

// send queues an action and signs it under a reservation.
func (p *pen) send(lamports sandbox.Amount) uuid.UUID {
	p.t.Helper()
	id := p.queue()
	require.NoError(p.t, p.Sign(p.t.Context(), []Candidate{p.candidate(id, 0)}, func(int, Locked) *Signing { return signingOf(lamports) }))
	return id
}

// locked is what signing would see after a trial at a slot.
func (p *pen) locked(trialSlot uint64) (seen Locked) {
	p.t.Helper()
	require.NoError(p.t, p.Sign(p.t.Context(), []Candidate{p.candidate(p.queue(), trialSlot)}, func(_ int, locked Locked) *Signing {
		seen = locked
		return nil
	}))
	return seen
}

func (p *pen) landing(id uuid.UUID, slot uint64, spent sandbox.Amount) Landing {
	return Landing{ID: id, SandboxID: p.SandboxID, Slot: slot, Reading: &Reading{
		Effects: sandbox.Effects{NetworkFeeLamports: new(sandbox.Amount(5000))}, Raw: []byte(`{}`),
		Settle: func(map[string]sandbox.Amount) sandbox.Charges { return sandbox.Charges{sandbox.MeterOutflow: spent} },
	}}
}

func (p *pen) land(landing Landing) Landed {
	p.t.Helper()
	results, err := p.Land(p.t.Context(), []Landing{landing})
	require.NoError(p.t, err)
	return results[0]
}

// flight reads one action as it stands.
func (p *pen) flight(id uuid.UUID) []Flight {
	p.t.Helper()
	flights, err := p.DueFlights(p.t.Context(), uuid.Nil, 10_000, 1<<40)
	require.NoError(p.t, err)
	flights = slices.DeleteFunc(flights, func(f Flight) bool { return f.ID != id })
	require.Len(p.t, flights, 1)
	return flights
}

func (p *pen) status(id uuid.UUID) (status sandbox.Status) {
	p.t.Helper()
	require.NoError(p.t, p.pool.QueryRow(p.t.Context(), `SELECT status FROM records WHERE id = $1`, id).Scan(&status))
	return status
}

func (p *pen) outflow() (settled, reserved sandbox.Amount) {
	p.t.Helper()
	usage, err := p.Usage(p.t.Context(), p.SandboxID, dayOfOutflow, nil)
	require.NoError(p.t, err)
	return usage.Settled[sandbox.MeterOutflow], usage.Reserved[sandbox.MeterOutflow]
}

func (p *pen) requireOutflow(wantSettled, wantReserved sandbox.Amount) {
	p.t.Helper()
	settled, reserved := p.outflow()
	require.Equal(p.t, [2]sandbox.Amount{wantSettled, wantReserved}, [2]sandbox.Amount{settled, reserved}, "settled and reserved")
}
