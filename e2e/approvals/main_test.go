package approvals

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/cli"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	sol = teststack.SOL
	fee = 5000
	// above is the amount over which the tests' rules ask for approval.
	above = sol / 10
)

func TestMain(m *testing.M) { testenv.Main(m) }

var stack = teststack.Shared(teststack.Options{Pump: true, Workers: 3})

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func refused[T any](_ T, err error) sandbox.Code {
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		return refusal.Code
	}
	return sandbox.Code(fmt.Sprint("no refusal: ", err))
}

// rules takes further keys of approval, and of the document.
func rules(approval, others string) string {
	return fmt.Sprintf(`{"version": 3, "programs": [{"name": "Pump.fun"}], "approval": {"aboveLamports": "%d"%s}%s}`, above, approval, others)
}

func newSandbox(t *testing.T) *teststack.Sandbox {
	t.Helper()
	return stack(t).NewSandbox(t, rules("", ""), 10*sol)
}

func pay(box *teststack.Sandbox, lamports uint64) string {
	return teststack.Transfer(box.Owner.Address, lamports)
}

func ask(t *testing.T, box *teststack.Sandbox, action string) (*sandbox.Record, error) {
	return box.ActJSON(teststack.Context(t), []byte(action), client.ActOptions{ReturnHeld: true})
}

func hold(t *testing.T, box *teststack.Sandbox, action string) *sandbox.Record {
	t.Helper()
	record := must(ask(t, box, action))(t)
	require.Equal(t, sandbox.StatusHeld, record.Status)
	return record
}

func approve(t *testing.T, box *teststack.Sandbox, id string) (*sandbox.Record, error) {
	draft, err := box.Owner.DraftApproval(t.Context(), id)
	if err != nil {
		return nil, err
	}
	return box.Owner.Approve(t.Context(), draft)
}

// outcome reads as the owner, who outlasts a revoke.
func outcome(t *testing.T, box *teststack.Sandbox, id string) *sandbox.Record {
	t.Helper()
	record := must(box.Owned.Action(t.Context(), id, testenv.Patience, false))(t)
	require.True(t, record.Done(), record.Status)
	return record
}

func execSQL(t *testing.T, sql string, args ...any) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), stack(t).DatabaseURL))(t)
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), sql, args...))(t)
}

func logOf(t *testing.T, owner *teststack.Owner, prefix string) (lines []string) {
	t.Helper()
	for _, event := range must(owner.Log(t.Context(), sandbox.LogQuery{}))(t).Items {
		if strings.HasPrefix(event.Operation, prefix) {
			lines = append(lines, event.Operation+" "+event.Actor)
		}
	}
	return lines
}

// shell runs a4 in a folder of its own.
type shell struct {
	t   *testing.T
	dir string
	env map[string]string
}

func newShell(t *testing.T, name, value string) shell {
	dir := t.TempDir()
	return shell{t, dir, map[string]string{"A4_API_URL": stack(t).APIURL, "XDG_CACHE_HOME": dir, name: value}}
}

func ownerShell(t *testing.T, owner *teststack.Owner) shell {
	s := newShell(t, "A4_OWNER_KEYPAIR", "owner.key")
	s.write("owner.key", owner.Key.String())
	return s
}

// tokenShell has a token that is named for its role.
func tokenShell(t *testing.T, owner *teststack.Owner, role sandbox.Role, labels ...string) shell {
	token := must(owner.CreateToken(t.Context(), sandbox.OwnerTokenSpec{Name: string(role), Role: role, Labels: labels}))(t)
	return newShell(t, "A4_OWNER_TOKEN", token.Token)
}

func (s shell) write(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s shell) run(wantCode int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, notes bytes.Buffer
	code := cli.Main(teststack.Context(s.t), args, cli.Env{Stdout: &out, Stderr: &notes, Dir: s.dir, Getenv: func(name string) string { return s.env[name] }})
	require.Equal(s.t, wantCode, code, "%s%s", &out, &notes)
	return out.String(), notes.String()
}

func (s shell) record(wantCode int, args ...string) (record sandbox.Record) {
	s.t.Helper()
	out, _ := s.run(wantCode, append(args, "--json")...)
	require.NoError(s.t, json.Unmarshal([]byte(out), &record), out)
	return record
}
