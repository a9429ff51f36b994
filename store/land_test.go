package store

import (
	"math"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/sandbox"
)

func TestStore_Land_KeepsTheReservationUntilRead(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(100)
	require.Equal(t, Landed{Seen: true}, p.land(Landing{ID: id, SandboxID: p.SandboxID, Slot: 5}))
	require.Equal(t, sandbox.StatusLanded, p.status(id))
	p.requireOutflow(0, 100)

	require.Equal(t, Landed{Read: true}, p.land(p.landing(id, 5, 60)))
	require.Equal(t, Landed{}, p.land(p.landing(id, 5, 60)))
	p.requireOutflow(60, 0)
}

func TestStore_Land_AViolationPauses(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	landing := p.landing(p.send(1), 5, 1)
	landing.Reading.Violation = sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "A stranger was paid.")
	p.land(landing)
	require.True(t, p.locked(5).Paused)
}

func TestStore_Unland_RestoresReservationAndAcquiredTokens(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(100)
	buy := p.landing(id, 5, 60)
	buy.Reading.Bought = map[string]sandbox.Amount{"coin": math.MaxUint64}
	buy.Reading.Effects.TokenDeltas = []sandbox.TokenDelta{{Mint: "coin"}}
	p.land(buy)
	usage, err := p.Usage(t.Context(), p.SandboxID, nil, []string{"coin"})
	require.NoError(t, err)
	require.EqualValues(t, uint64(math.MaxUint64), usage.Acquired["coin"])

	_, err = p.Unland(t.Context(), p.flight(id))
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusSent, p.status(id))
	p.requireOutflow(0, 100)
	mints, err := p.AcquiredMints(t.Context(), p.SandboxID)
	require.NoError(t, err)
	require.Empty(t, mints)
	moved, _, err := p.History(t.Context(), HistoryQuery{HistoryScope: HistoryScope{SandboxID: p.SandboxID}, Mint: "coin", Limit: 1})
	require.NoError(t, err)
	require.Empty(t, moved)
	require.Zero(t, p.count("history_index"))
}

func TestStore_Expire_PassesOverALandingSeenSinceTheLease(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(100)
	leased := p.flight(id)
	p.land(p.landing(id, 5, 60))
	expired, err := p.Expire(t.Context(), leased)
	require.NoError(t, err)
	require.Empty(t, expired)
	require.Equal(t, sandbox.StatusLanded, p.status(id))
}

func TestStore_CompactUsage_KeepsSumsAndRoundsAgainstTheAgent(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	p.exec(`
		INSERT INTO usage_buckets SELECT $1, 'outflow', date_trunc('second', now()) - age * interval '20 seconds', 1, 1
		FROM generate_series(0, 8999) age`, p.SandboxID)
	before, _ := p.outflow()
	require.NoError(t, p.CompactUsage(t.Context()))

	after, _ := p.outflow()
	require.GreaterOrEqual(t, after, before-1)
	require.LessOrEqual(t, after, before+3, "at most a minute's spend stays too long")
	var buckets, total int
	require.NoError(t, p.pool.QueryRow(t.Context(), `SELECT count(*), sum(amount) FROM usage_buckets`).Scan(&buckets, &total))
	require.Equal(t, 9000, total)
	require.Less(t, buckets, 1600)

	week, err := p.Usage(t.Context(), p.SandboxID, []sandbox.Window{{Meter: sandbox.MeterOutflow, Seconds: 7 * 86400}}, nil)
	require.NoError(t, err)
	require.EqualValues(t, 9000, week.Settled[sandbox.MeterOutflow], "seconds, minutes and hours all count")
}

// Whatever order landings, forks, expiries and repeats come in, each action counts once: as reserved or as settled.
func TestStore_Usage_MatchesAModel(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	type modelled struct {
		id              uuid.UUID
		reserved, spent sandbox.Amount
		seen, read      bool
		ended           bool
	}
	rapid.Check(t, func(r *rapid.T) {
		p := newPen(t, s)
		actions := make([]*modelled, 2)
		for i := range actions {
			reserved := rapid.Uint64Range(1, 1000).Draw(r, "reserved")
			actions[i] = &modelled{id: p.send(sandbox.Amount(reserved)), reserved: sandbox.Amount(reserved), spent: sandbox.Amount(rapid.Uint64Max(reserved).Draw(r, "spent"))}
		}
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"see", "read", "fork", "end"}), 1, 6).Draw(r, "steps") {
			a := rapid.SampledFrom(actions).Draw(r, "action")
			var err error
			switch {
			case step == "see":
				p.land(Landing{ID: a.id, SandboxID: p.SandboxID, Slot: 7})
				a.seen = a.seen || !a.ended
			case step == "read":
				p.land(p.landing(a.id, 7, a.spent))
				a.seen, a.read = a.seen || !a.ended, a.read || !a.ended
			case a.ended:
			case step == "fork":
				_, err = p.Unland(t.Context(), p.flight(a.id))
				a.seen, a.read = false, false
			case a.seen:
				_, err = p.Finalize(t.Context(), p.flight(a.id))
				a.ended = true
			default:
				_, err = p.Expire(t.Context(), p.flight(a.id))
				a.ended = true
			}
			require.NoError(r, err)
		}
		var wantSettled, wantReserved sandbox.Amount
		for _, a := range actions {
			switch {
			case a.read:
				wantSettled += a.spent
			case !a.ended:
				wantReserved += a.reserved
			case a.seen:
				wantSettled += a.reserved
			}
		}
		settled, reserved := p.outflow()
		require.Equal(r, [2]sandbox.Amount{wantSettled, wantReserved}, [2]sandbox.Amount{settled, reserved})
	})
}

func TestStore_Land_AWithdrawalTakesDepositedUnitsFirst(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	coins := func(amount sandbox.Amount) map[string]sandbox.Amount {
		return map[string]sandbox.Amount{"coin": amount}
	}
	require.False(t, p.locked(5).Usage.HoldsBought)
	for _, step := range []struct {
		bought, disposed, kept map[string]sandbox.Amount
		want                   sandbox.Amount
	}{
		{bought: coins(100), want: 100},
		{disposed: coins(50), kept: coins(120), want: 100},
		{disposed: coins(50), kept: coins(70), want: 70},
		{disposed: coins(10), want: 60},
		{disposed: coins(90), kept: coins(0), want: 0},
	} {
		landing := p.landing(p.send(1), 5, 1)
		landing.Reading.Bought, landing.Reading.Disposed, landing.Reading.Kept = step.bought, step.disposed, step.kept
		p.land(landing)
		usage, err := p.Usage(t.Context(), p.SandboxID, nil, []string{"coin"})
		require.NoError(t, err)
		require.Equal(t, step.want, usage.Acquired["coin"])
		require.Equal(t, step.want > 0, usage.HoldsBought)
		require.Equal(t, step.want > 0, p.locked(5).Usage.HoldsBought, "a decision that names no mint sees it too")
	}
}

func TestStore_Finalize_KeepsTheWarnings(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id, signing := p.queue(), signingOf(1)
	signing.Warnings = []string{"Too little SOL is left to sell."}
	require.NoError(t, p.Sign(t.Context(), []Candidate{p.candidate(id, 0)}, func(int, Locked) *Signing { return signing }))
	p.land(p.landing(id, 5, 1))
	_, err := p.Finalize(t.Context(), p.flight(id))
	require.NoError(t, err)
	records, err := p.Records(t.Context(), []uuid.UUID{id}, false)
	require.NoError(t, err)
	require.Equal(t, signing.Warnings, records[id].Warnings)
}

func TestStore_Land_ChargesATokensMeterOnlyBeyondWhatWasBought(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	buy, sale := p.landing(p.send(1), 5, 1), p.landing(p.send(1), 6, 1)
	buy.Reading.Bought = map[string]sandbox.Amount{"coin": 100}
	meter := sandbox.TokenMeter("coin")
	sale.Reading.Disposed, sale.Reading.Spent = map[string]sandbox.Amount{"coin": 130}, sandbox.Charges{meter: 130}
	_, err := p.Land(t.Context(), []Landing{buy, sale})
	require.NoError(t, err)
	usage, err := p.Usage(t.Context(), p.SandboxID, []sandbox.Window{{Meter: meter, Seconds: 60}}, nil)
	require.NoError(t, err)
	require.EqualValues(t, 30, usage.Settled[meter])
}

func TestStore_Land_AnUndecodedReadingIsSettledAndLeftForBackfill(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.send(100)
	landing := p.landing(id, 5, 60)
	landing.Reading.Undecoded, landing.Reading.Violation = true, sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "A stranger was paid.")
	p.land(landing)
	p.requireOutflow(60, 0)
	_, err := p.Finalize(t.Context(), p.flight(id))
	require.NoError(t, err)
	incomplete, err := p.StoredLandings(t.Context(), LandingFilter{Incomplete: true}, uuid.Nil, 10)
	require.NoError(t, err)
	require.Len(t, incomplete, 1)
	require.True(t, incomplete[0].HasViolation)
}
