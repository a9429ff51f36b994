package operations

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/process"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

const (
	withdrawal = `{"action": "withdraw", "args": {"lamports": "1000"}}`
	// toStranger pays an address that no rules allow.
	toStranger = `{"action": "invoke", "args": {"instructions": [{"program": "System", "instruction": "transfer",
		"args": {"lamports": "10000000"}, "accounts": {"to": "4vJ9JU1bJJE96FWSJKvHsmmFADCg4gpZQff4P3bkLKi"}}]}}`
)

func TestMain(m *testing.M) { testenv.Main(m) }

func inRepository(t *testing.T, path string) string { return filepath.Join(testenv.Root(t), path) }

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := process.FreePort()
	require.NoError(t, err)
	return process.Loopback(port)
}

// get gives status 0 when nothing answers.
func get(url string) (status int, body string) {
	response, err := (&http.Client{Timeout: testenv.Patience}).Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

// succeed runs a tool in a folder, with no A4_ variable but those given, and gives what it prints.
func succeed(t *testing.T, dir string, env []string, tool string, args ...string) string {
	t.Helper()
	cmd := exec.Command(tool, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "A4_") }), env...)
	output, err := cmd.Output()
	require.NoError(t, err, "%s%s", output, &stderr)
	return string(output)
}

// runToExit runs one of our programs with no other variables than those given.
func runToExit(t *testing.T, env []string, name string, args ...string) (exitCode int, output string) {
	t.Helper()
	binary := filepath.Join(teststack.Binaries(t), name) // The build does not count against the deadline.
	cmd := exec.CommandContext(teststack.Context(t), binary, args...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	printed, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(printed)
}

// startServer runs a program until the test ends, and waits until ready holds.
func startServer(t *testing.T, ready func() error, env []string, path string, args ...string) *process.Process {
	t.Helper()
	dir := t.TempDir()
	server := process.New(process.Spec{
		Name: filepath.Base(path), LogFile: filepath.Join(dir, "log"),
		Command: func() *exec.Cmd {
			cmd := exec.Command(path, args...)
			cmd.Dir, cmd.Env = dir, append([]string{"LC_ALL=C"}, env...)
			return cmd
		},
		Ready: func(context.Context, int) error { return ready() },
	})
	require.NoError(t, server.Start(teststack.Context(t)))
	t.Cleanup(server.Kill)
	return server
}

type notReady string

func (n notReady) Error() string { return string(n) }

func answersOK(url string) func() error {
	return func() error {
		if status, body := get(url); status != http.StatusOK {
			return notReady(body)
		}
		return nil
	}
}

func awaitReadiness(t *testing.T, service *dev.Service, status int, says string) {
	t.Helper()
	testenv.Eventually(t, service.Name()+" to say "+says, func() bool {
		gotStatus, body := get(service.MetricsURL + "/readyz")
		return gotStatus == status && strings.Contains(body, says)
	})
}
