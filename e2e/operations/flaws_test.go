package operations

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/service"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

// throughPgBouncer gives the URL of a pooler in front of the database.
func throughPgBouncer(t *testing.T, database, settings string) string {
	pgbouncer, err := exec.LookPath("/usr/sbin/pgbouncer") // Debian's folder for it is not on a user's PATH.
	if err != nil {
		pgbouncer = testenv.Need(t, "pgbouncer")
	}
	target, err := url.Parse(database)
	require.NoError(t, err)
	password, _ := target.User.Password()
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	if os.Getuid() == 0 {
		settings += "\nuser = nobody" // It refuses to run as root.
	}
	config := writeFile(t, filepath.Join(t.TempDir(), "pgbouncer.ini"), fmt.Sprintf(
		"[databases]\n* = host=%s port=%s user=%s password=%s\n[pgbouncer]\nlisten_addr = %s\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\n%s\n",
		target.Hostname(), target.Port(), target.User.Username(), password, host, port, settings))
	startServer(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}, nil, pgbouncer, config)
	target.Host = address
	return target.String()
}

func TestDatabaseFlaws_OnlyAPoolerThatSharesSessions(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	assert.Empty(t, service.DatabaseFlaws(t.Context(), database+"&pool_max_conns=3"))
	for settings, flaws := range map[string]int{
		"pool_mode = session": 0, "pool_mode = transaction": 1, "pool_mode = statement": 1,
		"pool_mode = transaction\ndefault_pool_size = 1": 1, "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2": 1,
	} {
		assert.Len(t, service.DatabaseFlaws(t.Context(), throughPgBouncer(t, database, settings)), flaws, settings)
	}
}

// redisWithout gives the URL of a server whose user may not run a command.
func redisWithout(t *testing.T, command string) string {
	address := testenv.Redis(t)
	options, err := redis.ParseURL(address)
	require.NoError(t, err)
	admin := redis.NewClient(options)
	defer admin.Close()
	require.NoError(t, admin.Do(t.Context(), "ACL", "SETUSER", "default", "-"+command).Err())
	return address
}

func flawsAreNamed(t *testing.T, stack *dev.Stack) {
	node := func(method string, reply *localnet.Reply) string {
		endpoint, err := stack.Chain.NewEndpoint()
		require.NoError(t, err)
		endpoint.Before(method, localnet.Always(reply))
		return "A4_RPC_URL=" + endpoint.URL()
	}
	noHistory := node("getSignaturesForAddress", localnet.Error(-32011, "Transaction history is not available from this node"))
	// Before 1.21, PgBouncer loses prepared statements too, so a deployment behind it asks for none.
	pooled := throughPgBouncer(t, stack.DatabaseURL, "pool_mode = transaction") + "&default_query_exec_mode=cache_describe"

	for _, flaw := range []struct {
		setting, says string
		doctorExit    int
	}{
		{noHistory, "--enable-rpc-transaction-history", 1},
		{noHistory + "," + stack.RPCURL, "endpoint 0 has no transaction history", 0},
		{node("getTransaction", localnet.Result(`{"slot":1,"meta":{"innerInstructions":null}}`)), "--enable-extended-tx-metadata-storage", 1},
		{node("getTokenAccountsByOwner", localnet.Hang()), "--account-index spl-token-owner", 0},
		{node("getTokenAccountsByOwner", localnet.Error(-32010, "excluded from account secondary indexes")), "no token index (excluded", 0},
		{"A4_DATABASE_URL=" + pooled, "transaction-mode pooler", 1},
		{"A4_REDIS_URL=" + redisWithout(t, "@scripting"), "refuses asynq's scripts", 1},
		{"A4_REDIS_URL=" + redisWithout(t, "memory"), "refuses MEMORY USAGE", 0},
	} {
		metrics := freeAddress(t)
		env := append(settingsOf(t, stack), flaw.setting, "A4_METRICS_LISTEN="+metrics)
		variable, _, _ := strings.Cut(flaw.setting, "=")
		code, output := runToExit(t, env, "a4", "doctor")
		assert.Equal(t, flaw.doctorExit, code, output)
		assert.Regexp(t, variable+".*"+regexp.QuoteMeta(flaw.says), output)

		api := startServer(t, answersOK("http://"+metrics+"/readyz"), env, filepath.Join(teststack.Binaries(t), dev.API))
		api.Kill()
		assert.Contains(t, readFile(t, api.LogFile()), flaw.says)
	}
	_, output := runToExit(t, settingsOf(t, stack), "a4", "doctor")
	assert.NotContains(t, output, "warning", "a whole stack has no flaw")
}
