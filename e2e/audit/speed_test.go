package audit

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/audit"
	"paddock/internal/base/database"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// BenchmarkSealAndVerify takes b.N copies of a real transfer through the log. Run it with -benchtime 100000x.
func BenchmarkSealAndVerify(b *testing.B) {
	stack, ctx := teststack.Start(b, teststack.Options{Workers: teststack.None, Indexers: teststack.None}), b.Context()
	stopWorker, stopIndexer := stack.StartWorker(), stack.StartIndexer()
	box, db := stack.NewSandbox(b, teststack.BaselineRules, teststack.SOL), database.Of(stack.Store)
	model := box.Land(b, teststack.Transfer(box.Owner.Address, 1000))
	stopWorker()
	stopIndexer()
	const copied = `sandbox_id, agent_id, owner_address, action, status, signature, slot, network_fee, request, worst_case, effects, raw`
	must(db.Exec(ctx, `
		INSERT INTO history (id, created_at, `+copied+`)
		SELECT overlay(gen_random_uuid()::text PLACING left(id::text, 9) || lpad(to_hex(n / 1000), 4, '0') FROM 1)::uuid,
			created_at + n * interval '1 microsecond', `+copied+`
		FROM history, generate_series(1, $2::integer) n WHERE id = $1;`, model.ID, b.N))(b)
	must(db.Exec(ctx, `SELECT seal_afresh(NULL)`))(b)

	b.ResetTimer()
	sealing, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = audit.NewSealer(stack.Deps, stack.Keys).Run(sealing) }()
	testenv.Eventually(b, "all to be sealed", func() (done bool) {
		require.NoError(b, db.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM unsealed)`).Scan(&done))
		return done
	})
	b.StopTimer()

	began := time.Now()
	require.Empty(b, must(box.Owner.Verify(ctx, box.Owner.Address.String(), sandbox.AuditPin{}))(b).Findings)
	b.ReportMetric(float64(b.N)/time.Since(began).Seconds(), "verified/s")
	var size float64
	require.NoError(b, db.QueryRow(ctx, `SELECT pg_total_relation_size('audit_leaves')`).Scan(&size))
	b.ReportMetric(size/float64(b.N), "stored-B/op")
}
