// Package testenv gives tests real Postgres and Redis servers, the tools and data that they need,
// and a way to wait. It imports none of the product, so every package's tests can use it.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because it passes only when a test fails.
const Patience = 90 * time.Second

var (
	exitMu    sync.Mutex
	exitHooks []func()
)

// Main runs a package's tests, stops what they shared, and exits. Call it from TestMain.
func Main(m *testing.M) {
	os.Exit(Run(m))
}

// Run is Main for a TestMain that has more to do afterwards. It returns the exit code.
func Run(m *testing.M) int {
	code := m.Run()
	exitMu.Lock()
	defer exitMu.Unlock()
	for i := len(exitHooks) - 1; i >= 0; i-- {
		exitHooks[i]()
	}
	return code
}

// AtExit has Main call hook after the last test, in reverse order of registration.
func AtExit(hook func()) {
	exitMu.Lock()
	defer exitMu.Unlock()
	exitHooks = append(exitHooks, hook)
}

// Missing skips the test for want of a dependency. Under CI, which installs them all, it fails.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if ci := os.Getenv("CI"); ci != "" && ci != "false" && ci != "0" {
		t.Fatalf("%s, and CI is set", reason)
	}
	t.Skipf("%s; `make test` installs what it can", reason)
}

// Need returns the path of a tool that is on PATH or that `make test` installed, or calls Missing.
// Further names are alternatives.
func Need(t testing.TB, tool string, otherNames ...string) string {
	t.Helper()
	for _, name := range append([]string{tool}, otherNames...) {
		for _, dir := range []string{filepath.Join(Root(t), ".tools", "bin"), ""} {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	Missing(t, tool+" is not installed")
	return ""
}

// Node returns the path of Node.js, once sure that the repository's npm packages are installed.
func Node(t testing.TB) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(Root(t), "node_modules", "litesvm")); err != nil {
		Missing(t, "the npm packages are not installed")
	}
	return Need(t, "node")
}

// startDir is read before any test can change it.
var startDir, _ = os.Getwd()

// Root returns the repository's top folder.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatalf("no go.mod above %s", startDir)
		}
	}
}

// Corpus returns the folder of recorded mainnet data. That data is not in the repository, so
// without it the test skips, under CI too.
func Corpus(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("PADDOCK_CORPUS")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "corpus")
	}
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no corpus of mainnet data at %s; set PADDOCK_CORPUS", dir)
	}
	return dir
}

// Eventually waits until condition holds, and fails the test if it does not within Patience.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}
