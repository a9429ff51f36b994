package operations

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestServices_NoSettings_NameAllThatIsMissing(t *testing.T) {
	t.Parallel()
	for name, own := range map[string]string{dev.API: "A4_OWNERS", dev.Worker: "A4_MASTER_KEY_FILE", dev.Indexer: "A4_RPC_URL"} {
		code, output := runToExit(t, nil, name)
		assert.Equal(t, 2, code)
		for _, variable := range []string{"A4_DATABASE_URL", "A4_REDIS_URL", "A4_RPC_URL", own} {
			assert.Contains(t, output, name+": "+variable)
		}
	}
}

func settingsOf(t *testing.T, stack *dev.Stack) []string {
	return []string{
		"A4_DATABASE_URL=" + stack.DatabaseURL, "A4_REDIS_URL=" + stack.RedisURL, "A4_RPC_URL=" + stack.RPCURL,
		"A4_MASTER_KEY_FILE=" + stack.MasterKeyFile, "A4_OWNERS=*", "A4_LISTEN=" + freeAddress(t), "A4_METRICS_LISTEN=off", "A4_START_TIMEOUT=0s",
	}
}

func withPassword(t *testing.T, address, password string) string {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	parsed.User = url.UserPassword(parsed.User.Username(), password)
	return parsed.String()
}

func query(t *testing.T, database, sql string, into ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	if len(into) == 0 {
		_, err = conn.Exec(t.Context(), sql)
	} else {
		err = conn.QueryRow(t.Context(), sql).Scan(into...)
	}
	require.NoError(t, err)
}

func newDatabase(t *testing.T, stack *dev.Stack, name string) string {
	query(t, stack.DatabaseURL, "CREATE DATABASE "+name)
	return stack.Postgres.URL(name)
}

// The subtests share a stack and run in order; the last ones break it.
func TestServices_Start(t *testing.T) {
	t.Parallel()
	stack := teststack.Processes(t, dev.Config{NoDemo: true})
	box := teststack.NewOwnerOn(t, stack).NewSandbox(t, teststack.BaselineRules, teststack.SOL)

	t.Run("a wrong setting is named", func(t *testing.T) { wrongSettings(t, stack) })
	t.Run("a flaw is named, and stops no service", func(t *testing.T) { flawsAreNamed(t, stack) })
	t.Run("doctor changes nothing", func(t *testing.T) { doctorChangesNothing(t, stack) })
	t.Run("the API starts and accepts without Redis or a node", func(t *testing.T) { apiStartsInAnOutage(t, stack, box) })
	t.Run("SIGTERM answers a waiting request", func(t *testing.T) { sigtermAnswersWaiters(t, stack, box) })
	t.Run("with the master key wrapped by Vault", func(t *testing.T) { keyFromVault(t, stack, box) })
	t.Run("on each kind of Redis", func(t *testing.T) { eachKindOfRedis(t, stack, box) })
	t.Run("as the image and Compose start them", func(t *testing.T) { imageRunsTheStack(t, stack, box) })
}

func wrongSettings(t *testing.T, stack *dev.Stack) {
	const secret = "hunter2-hunter2"
	otherKey := filepath.Join(t.TempDir(), "other.key")
	code, output := runToExit(t, nil, dev.Worker, "keygen", otherKey)
	require.Zero(t, code, output)

	oldNode, err := stack.Chain.NewEndpoint()
	require.NoError(t, err)
	oldNode.SetFaults(localnet.Faults{OmitFromSimulation: []string{"fee", "preBalances"}})
	otherChain, err := stack.Chain.NewEndpoint()
	require.NoError(t, err)
	otherChain.Before("getGenesisHash", localnet.Always(localnet.Result(`"`+stack.OwnerAddress+`"`)))
	newer := newDatabase(t, stack, "newer")
	query(t, newer, "CREATE TABLE goose_db_version AS SELECT 9999::bigint AS version_id")

	for _, wrong := range []struct {
		service, setting, says string
		doctorToo              bool
	}{
		{dev.Worker, "A4_MASTER_KEY_FILE=" + otherKey, "not the one that the database's wallets derive from", true},
		{dev.Worker, "A4_MASTER_KEY_FILE=" + stack.OwnerKeypair, "does not hold a master key", true},
		{dev.Worker, "A4_RPC_URL=" + otherChain.URL() + "?key=" + secret, "endpoint 0: on another chain", true},
		{dev.API, "A4_RPC_URL=" + stack.RPCURL + "," + otherChain.URL(), "endpoint 1: on another chain", true},
		{dev.Worker, "A4_RPC_URL=" + stack.RPCURL + "," + oldNode.URL(), "its simulations lack fee, preBalances", true},
		{dev.Indexer, "A4_RPC_URL=http://" + freeAddress(t) + "/" + secret, "connection refused", true},
		{dev.Indexer, "A4_RPC_URL=" + secret, "not of the form", true},
		{dev.Indexer, "A4_WS_URL=" + stack.RPCURL, "not of the form ws://", true},
		{dev.Indexer, "A4_COMMITMENT=processed", "confirmed or finalized", true},
		{dev.Indexer, "A4_DATABASE_URL=" + newer, "schema version 9999", true},
		{dev.Indexer, "A4_DATABASE_URL=" + withPassword(t, stack.DatabaseURL, secret), "password authentication failed", true},
		{dev.API, "A4_DATABASE_URL=postgres://u:" + secret + "@" + freeAddress(t), "connection refused", true},
		{dev.API, "A4_REDIS_URL=" + withPassword(t, stack.RedisURL, secret), "WRONGPASS", true},
		{dev.API, "A4_PROGRAMS_DIR=" + filepath.Join(t.TempDir(), "missing"), "no such file", true},
		{dev.API, "A4_OWNERS=" + secret, "not a wallet address", false},
		{dev.API, "A4_PUBLIC_URL=paddock", "not a URL", false},
		{dev.API, "A4_RATE_LIMIT=fast", "not a number", false},
		{dev.API, "A4_LISTEN=" + strings.TrimPrefix(stack.APIURL, "http://"), "address already in use", false},
		{dev.Worker, "A4_METRICS_LISTEN=9100", "not host:port", false},
		{dev.Worker, "A4_LOG_LEVEL=loud", "not debug, info", false},
	} {
		env := append(settingsOf(t, stack), wrong.setting)
		variable, _, _ := strings.Cut(wrong.setting, "=")
		commands := [][]string{{wrong.service}, {"a4", "doctor"}}
		if !wrong.doctorToo {
			commands = commands[:1]
		}
		for _, command := range commands {
			code, output := runToExit(t, env, command[0], command[1:]...)
			assert.Positive(t, code, "%s with %s", command, variable)
			assert.Contains(t, output, variable)
			assert.Contains(t, output, wrong.says)
			assert.NotContains(t, output, secret)
		}
	}
}

func doctorChangesNothing(t *testing.T, stack *dev.Stack) {
	code, output := runToExit(t, settingsOf(t, stack), "a4", "doctor")
	require.Zero(t, code, output)
	assert.Equal(t, 2, strings.Count(output, "matches the database"), output)

	empty := newDatabase(t, stack, "untouched")
	code, output = runToExit(t, append(settingsOf(t, stack), "A4_DATABASE_URL="+empty), "a4", "doctor", "--json")
	require.Zero(t, code, output)
	var report struct {
		OK     bool
		Checks []struct{ Name, Status string }
	}
	require.NoError(t, json.Unmarshal([]byte(output), &report))
	assert.True(t, report.OK)
	assert.True(t, slices.Contains(report.Checks, struct{ Name, Status string }{"schema", "ok"}))
	var tables int
	query(t, empty, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", &tables)
	assert.Zero(t, tables)
}

func apiStartsInAnOutage(t *testing.T, stack *dev.Stack, box *teststack.Sandbox) {
	api, worker := stack.APIs[0], stack.Workers[0]
	require.NoError(t, api.Stop())
	stack.Redis.Kill()
	stack.Chain.SetFaults(localnet.Faults{Down: true})
	require.NoError(t, api.Start(teststack.Context(t)))
	awaitReadiness(t, api, http.StatusOK, `"degraded","problems":{"redis":`)
	awaitReadiness(t, api, http.StatusOK, `"rpc":`)
	awaitReadiness(t, worker, http.StatusServiceUnavailable, `"unavailable","problems":{"redis":`)

	status, body := send(t, stack, box, http.MethodPost, "/actions?wait=0s", withdrawal)
	require.Equal(t, http.StatusAccepted, status, body)

	stack.Chain.SetFaults(localnet.Faults{})
	require.NoError(t, stack.Redis.Start(teststack.Context(t)))
	awaitLanding(t, stack, box, idIn(t, body))
	for _, service := range stack.Services() {
		awaitReadiness(t, service, http.StatusOK, `{"status":"ready"}`)
	}
}

func sigtermAnswersWaiters(t *testing.T, stack *dev.Stack, box *teststack.Sandbox) {
	api := stack.APIs[0]
	stopped := make(chan error, 1)
	stop := sync.OnceFunc(func() { stopped <- api.Stop() })
	// The action cannot land before the API has exited, so its request is still waiting at the signal.
	defer stack.Chain.Before("sendTransaction", func(*localnet.Call) *localnet.Reply { stop(); return nil })()

	status, body := send(t, stack, box, http.MethodPost, "/actions?wait=60s", withdrawal)
	assert.Equal(t, http.StatusAccepted, status, body)
	require.NoError(t, <-stopped)
	require.NoError(t, api.Start(teststack.Context(t)))
	awaitLanding(t, stack, box, idIn(t, body))
}

func awaitLanding(t *testing.T, stack *dev.Stack, box *teststack.Sandbox, id string) {
	t.Helper()
	testenv.Eventually(t, "the action to land", func() bool {
		_, record := send(t, stack, box, http.MethodGet, "/actions/"+id, "")
		return strings.Contains(record, `"landed"`)
	})
}
