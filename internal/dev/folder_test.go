package dev

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOpenFolder_WithTheUsersOwnEnvFile_LeavesItAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, EnvFile), []byte("mine"), 0o600))

	_, err := openFolder(t.Context(), dir)

	require.ErrorContains(t, err, `it has a "env" that a4 dev did not make`)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestShellWord_AnyText_ReachesTheShellUnchanged(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("01/.-=~*?#(){}[]$!'\"\\ \t\né"))).Draw(t, "text")
		echoed, err := exec.Command("sh", "-c", "printf %s "+shellWord(text)).Output()
		require.NoError(t, err)
		require.Equal(t, text, string(echoed))
	})
}

func TestFindBinaries_WithoutSiblings_SaysHowToGetThem(t *testing.T) {
	t.Parallel()
	_, err := findBinaries(t.TempDir())
	require.ErrorContains(t, err, "go install ./cmd/...")
}
