package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/dev/redis"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

// The archive is packed as `make dist` packs it, from the binaries that are already built.
func TestDemo_FromAnUnpackedArchive_TellsTheStory(t *testing.T) {
	t.Parallel()
	teststack.NeedMachine(t, true)
	term := newTerminal(t)
	for _, command := range [][]string{
		{filepath.Join(testenv.Root(t), "scripts", "pack.sh"), term.bin, "paddock_test.tar.gz"},
		{"tar", "-xzf", "paddock_test.tar.gz"},
	} {
		result := term.finish(term.with("GZIP=-1").command(command[0], command[1:]...))
		require.Zero(t, result.code, result)
	}
	archive, err := os.ReadFile(filepath.Join(term.dir, "paddock_test.tar.gz"))
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(term.dir, "SHA256SUMS"))
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("%x  paddock_test.tar.gz\n", sha256.Sum256(archive)), string(sums))

	term.bin = filepath.Join(term.dir, "paddock_test")
	scratch := t.TempDir()
	story := term.with("TMPDIR=" + scratch).a4("demo")

	require.Regexp(t, `(?s)\$ a4 sandbox history\n.*`+
		`landed +\S*withdraw(.*landed +Raydium AMM\.swapBaseInV2){2}.*landed +Pump\.fun\.sell.*rejected +System\.transfer.*sandbox-guard-destination-not-allowed.*landed +Pump\.fun\.buy`, story)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestDemo_WithoutCargo_SaysSoAndRunsTheRest(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	localnettest.Start(t, localnet.Config{}) // so that the runtime is in the cache

	// A home whose cache has the runtime but not Pump.fun, and a PATH with no cargo.
	home := t.TempDir()
	link := func(target, folder string) {
		require.NoError(t, os.MkdirAll(filepath.Join(home, folder), 0o700))
		require.NoError(t, os.Symlink(target, filepath.Join(home, folder, filepath.Base(target))))
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	runtimes, err := filepath.Glob(filepath.Join(cache, "paddock", "litesvm-*"))
	require.NoError(t, err)
	for _, runtime := range runtimes {
		link(runtime, "Library/Caches/paddock")
	}
	redisServer, err := redis.Locate()
	require.NoError(t, err)
	link(redisServer, "bin")
	link(testenv.Need(t, "node"), "bin")

	story := term.with("HOME="+home, "XDG_CACHE_HOME="+home+"/Library/Caches", "PATH="+home+"/bin").a4("demo")

	require.Contains(t, story, "cargo is not installed")
	require.NotContains(t, story, "a4 sandbox buy")
	require.Regexp(t, `(?s)\$ a4 sandbox history\n.*landed +\S*withdraw.*rejected +System\.transfer`, story)
}
