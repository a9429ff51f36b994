package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// HasDumps reports whether PADDOCK_DUMPS names a folder of programs that were dumped from a cluster.
func HasDumps() bool { return os.Getenv("PADDOCK_DUMPS") != "" }

// Dump returns the path of one such program. No package has these, so without the folder the test skips, under CI too.
func Dump(t testing.TB, file string) string {
	t.Helper()
	if !HasDumps() {
		t.Skipf("it runs on %s, which no package has; see `make test-dumps`", file)
	}
	path := filepath.Join(os.Getenv("PADDOCK_DUMPS"), file)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("PADDOCK_DUMPS: %v", err)
	}
	return path
}
