package localnet

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFetchPump_WithoutCargo_SaysSo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	require.ErrorIs(t, fetchPump(t.Context(), t.TempDir(), io.Discard), ErrNoCargo)
}

func TestReadPinned_OtherContent_IsRefused(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pump.so")
	require.NoError(t, os.WriteFile(path, []byte("another build"), 0o600))
	_, err := readPinned(path, pumpArtifacts[0].sha256)
	require.ErrorContains(t, err, "not the pinned")
}
