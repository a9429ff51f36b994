package backfill_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/internal/dev/localnet"
	"paddock/internal/dev/process"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/teststack"
)

func (r *rig) forgetAll() { r.exec(`TRUNCATE history, history_index, signatures, idempotency_keys`) }

// fetchOnly lists and fetches the wallet's transactions with as many calls at once as an import makes.
func (r *rig) fetchOnly() {
	var pages errgroup.Group
	pages.SetLimit(backfill.PagesAtOnce)
	for entries, err := range backfill.History(r.t.Context(), r.Node, r.box.Wallet, time.Time{}) {
		require.NoError(r.t, err)
		for page := range slices.Chunk(entries, backfill.PageSize) {
			pages.Go(func() error {
				signatures := make([]solana.Signature, len(page))
				for i, entry := range page {
					signatures[i] = entry.Signature
				}
				_, errs := r.Node.Transactions(r.t.Context(), signatures)
				return errors.Join(errs...)
			})
		}
	}
	require.NoError(r.t, pages.Wait())
}

// BenchmarkImport compares an import with only fetching the same transactions, from a near and a far node.
func BenchmarkImport(b *testing.B) {
	const records = 10_000
	r := newRig(b, teststack.Start(b, teststack.Options{}), teststack.BaselineRules)
	r.deposit(records - 1)
	for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
		b.Run(fmt.Sprint("latency ", latency), func(b *testing.B) {
			r.endpoint.SetFaults(localnet.Faults{Latency: latency})
			for b.Loop() {
				r.forgetAll()
				started := time.Now()
				r.fetchOnly()
				fetching := time.Since(started).Seconds()
				summary, err := r.Import(b.Context())
				require.Equal(b, [3]int{records, 0, 0}, r.must(summary, err))
				b.ReportMetric(records/summary.Seconds, "records/s")
				b.ReportMetric(fetching/summary.Seconds, "ratio")
			}
		})
	}
}

// BenchmarkImportMemory reports the command's peak memory at two sizes.
func BenchmarkImportMemory(b *testing.B) {
	r, made := newRig(b, teststack.Start(b, teststack.Options{}), teststack.BaselineRules), 1
	for b.Loop() {
		for _, records := range []int{10_000, 100_000} {
			r.deposit(records - made)
			made = records
			r.forgetAll()
			command := exec.CommandContext(b.Context(), filepath.Join(teststack.Binaries(b), "indexer"), "backfill", "--import", "--rps", "0")
			command.Env = append(os.Environ(), "A4_DATABASE_URL="+r.stack.DatabaseURL, "A4_REDIS_URL="+r.stack.RedisServer.URL(), "A4_RPC_URL="+r.endpoint.URL())
			var output strings.Builder
			command.Stdout = &output
			b.ReportMetric(runForPeakMB(b, command), fmt.Sprintf("MB-at-%d", records))
			require.Contains(b, output.String(), fmt.Sprintf("import: %d changed", records))
		}
	}
}

// runForPeakMB samples the running command: the peak that Linux reports at its exit starts from its parent's.
func runForPeakMB(b *testing.B, command *exec.Cmd) (peak float64) {
	b.Helper()
	require.NoError(b, command.Start())
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case err := <-exited:
			require.NoError(b, err)
			return peak
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, process.PeakMemoryMB(command.Process.Pid))
		}
	}
}
