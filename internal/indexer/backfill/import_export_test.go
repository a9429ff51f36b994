package backfill_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/indexer"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestBackfill_ImportExport_PutsBackWhatRetentionDropped(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	r.box.Land(t, teststack.Transfer(r.box.Owner.Address, 1000))
	r.box.Refused(t, "{}", sandbox.CodeRequestInvalid)
	testenv.Eventually(t, "the landing to be final", func() bool { return r.history()[1].Finalized })
	r.exec(`SELECT make_history_partitions('{2021-06-15}')`)
	r.exec(`UPDATE history SET created_at = '2021-06-15' WHERE sandbox_id = $1`, r.box.ID)
	whole := r.history()

	retention := indexer.Retention{Keep: time.Since(time.Date(2021, 8, 1, 0, 0, 0, 0, time.UTC)), Dir: t.TempDir()}
	require.NoError(t, retention.Validate())
	go func() { _ = retention.Run(t.Context(), r.stack.Deps) }()
	testenv.Eventually(t, "retention to drop the month", func() bool { return len(r.history()) == 0 })
	paths, err := filepath.Glob(filepath.Join(retention.Dir, "history-2021_06-*.jsonl.gz"))
	require.NoError(t, err)
	file, err := os.ReadFile(paths[0])
	require.NoError(t, err)

	_, err = r.ImportExport(t.Context(), bytes.NewReader(file[:len(file)-3]))
	require.ErrorContains(t, err, "cut short or damaged")
	_, err = r.ImportExport(t.Context(), strings.NewReader(`{"items": []}`))
	require.ErrorContains(t, err, "expected a .jsonl.gz file")
	r.DryRun = true
	require.Equal(t, [3]int{2, 0, 0}, r.must(r.ImportExport(t.Context(), bytes.NewReader(file))))
	require.Empty(t, r.history())

	r.DryRun = false
	require.Equal(t, [3]int{2, 0, 0}, r.must(r.ImportExport(t.Context(), bytes.NewReader(file))))
	require.Equal(t, [3]int{}, r.must(r.ImportExport(t.Context(), bytes.NewReader(file))))
	require.Equal(t, whole, r.history())
	require.Empty(t, r.endpoint.Calls())
}
