package process_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/process"
	"paddock/internal/testkit/testenv"
)

const parentVariable = "PADDOCK_TEST_PARENT_OF"

func TestMain(m *testing.M) {
	if scratch := os.Getenv(parentVariable); scratch != "" {
		beParent(scratch)
	}
	testenv.Main(m)
}

// beParent starts a child, freezes it, prints its pid, and waits to be killed.
func beParent(scratch string) {
	spec := shell(scratch, "exec sleep 300")
	spec.Scratch = scratch
	child := process.New(spec)
	if err := child.Start(context.Background()); err != nil {
		panic(err)
	}
	child.Freeze()
	fmt.Println(child.Pid())
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(1)
}

func shell(dir, script string) process.Spec {
	return process.Spec{
		Name:    "script",
		LogFile: filepath.Join(dir, "script.log"),
		Command: func() *exec.Cmd { return exec.Command("sh", "-c", script) },
	}
}

func start(t *testing.T, spec process.Spec) *process.Process {
	t.Helper()
	p := process.New(spec)
	require.NoError(t, p.Start(t.Context()))
	t.Cleanup(p.Kill)
	return p
}

func TestProcess_ParentKilled_EndsEvenAFrozenChild(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"="+scratch)
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	var child int
	_, err = fmt.Fscan(output, &child)
	require.NoError(t, err)
	family := process.Descendants(parent.Process.Pid)
	require.Contains(t, family, child)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())

	for _, pid := range family {
		testenv.Eventually(t, "the child and its watchdog to end", func() bool { return !process.Alive(pid) })
	}
	require.NoDirExists(t, scratch)
}

func TestProcess_Respawn_ReplacesOnlyUnaskedDeaths(t *testing.T) {
	t.Parallel()
	reasons := make(chan error, 1)
	spec := shell(t.TempDir(), "exec sleep 300")
	spec.Respawn = true
	spec.OnRespawn = func(_ string, why error) { reasons <- why }
	p := start(t, spec)

	for range 2 {
		dead := p.Pid()
		require.NoError(t, syscall.Kill(dead, syscall.SIGKILL))
		require.ErrorContains(t, <-reasons, "killed")
		require.NotContains(t, []int{0, dead}, p.Pid())
	}

	last := p.Pid()
	p.Kill()
	require.Zero(t, p.Pid())
	require.False(t, process.Alive(last))
}

func TestProcess_Kill_TakesDescendants(t *testing.T) {
	t.Parallel()
	p := start(t, shell(t.TempDir(), "sleep 300 & wait"))
	testenv.Eventually(t, "a grandchild", func() bool { return len(process.Descendants(p.Pid())) == 1 })
	grandchild := process.Descendants(p.Pid())[0]

	p.Kill()

	testenv.Eventually(t, "the grandchild to end", func() bool { return !process.Alive(grandchild) })
}

func TestProcess_Start_EarlyExitQuotesTheLog(t *testing.T) {
	t.Parallel()
	spec := shell(t.TempDir(), "echo A4_LISTEN is not an address; exit 3")
	spec.Ready = func(context.Context, int) error { return errors.New("not yet") }
	require.NoError(t, os.WriteFile(spec.LogFile, []byte("an earlier run\n"), 0o600))

	err := process.New(spec).Start(t.Context())

	require.ErrorContains(t, err, "exit status 3")
	require.NotContains(t, err.Error(), "an earlier run")
	require.ErrorContains(t, err, "A4_LISTEN is not an address")
}
