package holdings_test

import (
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/holdings"
	"paddock/internal/testkit/testenv"
)

// fleet makes sandboxes that hold 1 SOL each.
func (w *world) fleet(size int) []uuid.UUID {
	ids, wallets, accounts := make([]uuid.UUID, size), make([]string, size), map[solana.PublicKey]*localnet.Account{}
	for i := range size {
		wallet := newAddress()
		ids[i], wallets[i], accounts[wallet] = uuid.New(), wallet.String(), &localnet.Account{Lamports: sol}
	}
	require.NoError(w, w.chain.SetAccounts(accounts))
	w.exec(`INSERT INTO sandboxes (id, owner_address, name, wallet_address) SELECT id, 'owner', wallet, wallet FROM unnest($1::uuid[], $2::text[]) n (id, wallet)`, ids, wallets)
	return ids
}

func (w *world) awaitCovered(sandboxes int, slot uint64) {
	w.Helper()
	testenv.Eventually(w.TB, "the landings are covered", func() bool {
		return w.count(`SELECT count(*) FROM holdings WHERE covered_slot >= $1`, slot) == sandboxes
	})
}

func TestService_Run_CoalescesLandingsAcrossIndexers(t *testing.T) {
	w := newWorld(t)
	const busy, landings = 150, 20
	ids := w.fleet(busy + 50)[:busy]
	w.landed(solana.TokenProgramID, ids...)
	w.run(w.service(holdings.Config{Interval: time.Hour}))
	w.run(w.service(holdings.Config{Interval: time.Hour}))
	w.awaitCovered(busy, 1)

	var last uint64
	for range landings - 1 {
		require.NoError(t, w.chain.AdvanceSlots(1))
		last = w.landed(solana.TokenProgramID, ids...)
	}
	w.exec(`UPDATE holdings SET next_at = now(), read_at = now() - interval '3 hours'`)
	w.awaitCovered(busy, last)

	require.Equal(t, 2*2*busy, w.node.Calls()["getTokenAccountsByOwner"], "two snapshots each, and none of the idle")
	require.LessOrEqual(t, w.node.Calls()["getMultipleAccounts"], 14, "three addresses each, 100 a call")
}

func TestService_Run_SkipsTokensThatCannotHaveChanged(t *testing.T) {
	w := newWorld(t)
	b := w.sandbox(sol)
	service := w.service(holdings.Config{Interval: 20 * time.Millisecond, MaxAge: time.Hour})
	w.run(service)
	w.awaitCovered(1, w.landed(solana.SystemProgramID, b.id))

	w.node.ResetCalls()
	w.fund(b, sol)
	w.awaitCovered(1, w.landed(solana.SystemProgramID, b.id))
	require.Equal(t, 1, w.reads())

	mint := w.give(b, localnet.MintOptions{Token2022: true}, 4)
	w.awaitCovered(1, w.landed(solana.Token2022ProgramID, b.id))
	points, err := service.Balances(t.Context(), b.id, time.Time{})
	require.NoError(t, err)
	require.Len(t, points, 3)
	require.EqualValues(t, 2*sol, points[1].Sol)
	require.EqualValues(t, 4, points[2].Tokens[mint.String()])
}

func TestService_Run_OutlastsAnOutage(t *testing.T) {
	w := newWorld(t)
	b := w.sandbox(sol)
	slot := w.landed(solana.SystemProgramID, b.id)
	restore := w.node.Before("getTokenAccountsByOwner", localnet.Always(localnet.HTTPStatus(503, "down")))
	w.run(w.service(holdings.Config{Interval: 20 * time.Millisecond}))
	testenv.Eventually(t, "a snapshot fails", func() bool { return w.count(`SELECT count(*) FROM holdings WHERE sol > 0`) == 1 })
	require.Zero(t, w.count(`SELECT covered_slot FROM holdings`))

	restore()
	w.awaitCovered(1, slot)
}

// BenchmarkService_Run_CallsPerLanding has 1,000 sandboxes land 20 actions each in 30 seconds, under the defaults.
func BenchmarkService_Run_CallsPerLanding(b *testing.B) {
	const sandboxes, landings = 1000, 20
	for name, program := range map[string]solana.PublicKey{"SOL": solana.SystemProgramID, "tokens": solana.TokenProgramID} {
		b.Run(name, func(b *testing.B) {
			w := openWorld(b)
			ids := w.fleet(sandboxes)
			w.run(w.service(holdings.Config{}))
			pace := time.NewTicker(30 * time.Second / landings)
			defer pace.Stop()
			for b.Loop() {
				var last uint64
				for range landings {
					<-pace.C
					last = w.landed(program, ids...)
				}
				w.awaitCovered(sandboxes, last)
			}
			b.ReportMetric(float64(w.reads())/float64(b.N*sandboxes*landings), "calls/landing")
		})
	}
}
