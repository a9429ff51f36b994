package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/process"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A terminal runs the built programs from a folder outside the checkout.
type terminal struct {
	t        *testing.T
	bin, dir string
	env      []string
}

// An outcome is what a command printed, and its exit code.
type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) String() string { return o.stdout + o.stderr }

func newTerminal(t *testing.T) terminal {
	t.Helper()
	teststack.NeedMachine(t, false)
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "A4_") })
	return terminal{t: t, bin: teststack.Binaries(t), dir: t.TempDir(), env: env}
}

// with returns a terminal that has further NAME=value settings.
func (term terminal) with(settings ...string) terminal {
	term.env = slices.Concat(term.env, settings)
	return term
}

// in returns the terminal for use in a subtest.
func (term terminal) in(t *testing.T) terminal {
	term.t = t
	return term
}

func (term terminal) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(teststack.Context(term.t), program, args...)
	cmd.Dir, cmd.Env = term.dir, term.env
	return cmd
}

func (term terminal) finish(cmd *exec.Cmd) outcome {
	term.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(term.t, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// try runs a4 with this input, whatever comes of it.
func (term terminal) try(stdin string, args ...string) outcome {
	term.t.Helper()
	cmd := term.command(filepath.Join(term.bin, "a4"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	return term.finish(cmd)
}

// a4 requires that the command succeeds, and returns its output.
func (term terminal) a4(args ...string) string {
	term.t.Helper()
	result := term.try("", args...)
	require.Zero(term.t, result.code, "a4 %s\n%s", strings.Join(args, " "), result)
	return result.stdout
}

// a4JSON requires that the command succeeds with --json, and decodes its output.
func a4JSON[T any](term terminal, args ...string) T {
	term.t.Helper()
	return decodeJSON[T](term.t, term.a4(append(args, "--json")...))
}

func decodeJSON[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// A devRun is a running `a4 dev`. Its terminal has sourced the env file.
type devRun struct {
	terminal
	dev.Info
	folder string

	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// startDev runs `a4 dev` on free ports and the default folder, until it is ready.
func (term terminal) startDev(args ...string) *devRun {
	term.t.Helper()
	if !slices.Contains(args, "--rpc-url") {
		args = append(args, "--slot-time", "100ms")
	}
	return term.awaitDev(exec.Command(filepath.Join(term.bin, "a4"), append([]string{"dev", "--port", "0"}, args...)...))
}

func (term terminal) awaitDev(cmd *exec.Cmd) *devRun {
	t := term.t
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "dev-*.log")
	require.NoError(t, err)
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = term.dir, term.env, log, log
	require.NoError(t, cmd.Start())

	run := &devRun{terminal: term, folder: filepath.Join(term.dir, ".paddock"), cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(run.exited)
	}()
	t.Cleanup(run.cleanUp)
	testenv.Eventually(t, "a4 dev to be ready", func() bool {
		select {
		case <-run.exited:
			t.Fatal("a4 dev ended before it was ready")
		default:
		}
		return strings.Contains(run.output(), "Paddock is ready")
	})
	run.Info, err = dev.ReadInfo(run.folder)
	require.NoError(t, err)
	run.terminal = term.with(run.Environ()...)
	return run
}

func (run *devRun) output() string {
	text, _ := os.ReadFile(run.log)
	return string(text)
}

// end signals `a4 dev` and waits for it. It returns the exit code, and every process that was beneath it.
func (run *devRun) end(signal syscall.Signal) (code int, family []int) {
	family = process.Descendants(run.cmd.Process.Pid)
	_ = run.cmd.Process.Signal(signal)
	<-run.exited
	return run.cmd.ProcessState.ExitCode(), family
}

func (run *devRun) cleanUp() {
	_ = run.cmd.Process.Signal(syscall.SIGTERM)
	<-run.exited
	if !run.t.Failed() {
		return
	}
	run.t.Logf("a4 dev printed:\n%s", run.output())
	for _, service := range []string{dev.API, dev.Worker, dev.Indexer} {
		log, _ := os.ReadFile(filepath.Join(run.folder, "logs", service+".log"))
		run.t.Logf("The log of %s ends:\n%s", service, log[max(0, len(log)-3000):])
	}
}
