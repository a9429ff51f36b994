package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/cli"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{Pump: true})

// shell runs a4 in a folder and an environment of its own.
type shell struct {
	t     *testing.T
	dir   string
	env   map[string]string
	stdin string
}

func agentShell(t *testing.T, stack *teststack.Stack, key string) shell {
	return shell{t: t, dir: t.TempDir(), env: map[string]string{"A4_API_URL": stack.APIURL, "A4_API_KEY": key}}
}

func ownerShell(t *testing.T, stack *teststack.Stack, owner *teststack.Owner) shell {
	sh := shell{t: t, dir: t.TempDir(), env: map[string]string{
		"A4_API_URL": stack.APIURL, "A4_RPC_URL": stack.Chain.URL(), "A4_OWNER_KEYPAIR": "owner.json", "XDG_CACHE_HOME": t.TempDir(),
	}}
	sh.write("owner.json", strings.ReplaceAll(fmt.Sprintf("%d", []byte(owner.Key)), " ", ","))
	return sh
}

func (s shell) with(name, value string) shell {
	s.env = maps.Clone(s.env)
	s.env[name] = value
	return s
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

func (s shell) write(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s shell) start(ctx context.Context, line string, stdout, stderr io.Writer) int {
	return cli.Main(ctx, strings.Fields(line), cli.Env{
		Stdin: strings.NewReader(s.stdin), Stdout: stdout, Stderr: stderr, Dir: s.dir, Getenv: func(name string) string { return s.env[name] },
	})
}

// exits runs a command line, split at spaces, and requires its exit code.
func (s shell) exits(code int, line string) (stdout, stderr string) {
	s.t.Helper()
	var out, notes bytes.Buffer
	require.Equal(s.t, code, s.start(teststack.Context(s.t), line, &out, &notes), "a4 %s\n%s%s", line, &out, &notes)
	return out.String(), notes.String()
}

func (s shell) ok(line string) string {
	s.t.Helper()
	stdout, _ := s.exits(0, line)
	return stdout
}

func (s shell) fails(code int, line string) (stderr string) {
	s.t.Helper()
	_, stderr = s.exits(code, line)
	return stderr
}

func asJSON[T any](s shell, code int, line string) (value T) {
	s.t.Helper()
	stdout, _ := s.exits(code, line+" --json")
	require.NoError(s.t, json.Unmarshal([]byte(stdout), &value), stdout)
	return value
}
