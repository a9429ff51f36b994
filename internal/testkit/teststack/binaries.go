package teststack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
)

var build struct {
	once sync.Once
	err  error
}

// Binaries returns a folder with a4, api, worker and indexer, built from this checkout.
// Go's test cache does not see their sources, so run tests that use them with -count=1.
func Binaries(t testing.TB) string {
	t.Helper()
	root := testenv.Root(t)
	dir := filepath.Join(root, "bin")
	build.once.Do(func() { build.err = buildInto(root, dir) })
	require.NoError(t, build.err)
	return dir
}

// buildInto does what `make build` does, so binaries that are up to date are not linked again.
// The lock keeps one package's tests from running a file that another's are still writing.
func buildInto(root, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-o", dir+"/", "./cmd/...")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	return nil
}
