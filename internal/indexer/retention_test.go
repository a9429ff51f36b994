package indexer_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/indexer"
)

func TestRetention_Validate_RefusesWhatCouldNotBeExported(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	require.NoError(t, indexer.Retention{}.Validate())
	for cause, retention := range map[string]indexer.Retention{
		"at least 7d":                {Keep: time.Hour, Dir: t.TempDir()},
		"needs --history-export-dir": {Keep: year},
		"can write to":               {Keep: year, Dir: filepath.Join(t.TempDir(), "missing")},
	} {
		require.ErrorContains(t, retention.Validate(), cause)
	}
}
