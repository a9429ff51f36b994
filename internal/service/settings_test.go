package service_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/service"
)

func read(t *testing.T, env map[string]string, args ...string) (service.Connections, error) {
	t.Helper()
	var connections service.Connections
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	connections.Bind(flags)
	service.DescribeVariables(flags)
	flags.VisitAll(func(flag *pflag.Flag) { t.Setenv(service.Variable(flag.Name), "") })
	for name, value := range env {
		t.Setenv(name, value)
	}
	require.NoError(t, flags.Parse(args))
	err := service.ReadEnvironment(flags)
	return connections, err
}

func TestReadEnvironment_FlagThenVariableThenDefault(t *testing.T) {
	file := filepath.Join(t.TempDir(), "url")
	require.NoError(t, os.WriteFile(file, []byte("\xef\xbb\xbfpostgres://from-file\r\n"), 0o600))
	got, err := read(t, map[string]string{
		"A4_DATABASE_URL_FILE": file, "A4_REDIS_URL": "redis://variable", "A4_RPC_URL": ` "http://a, http://b"` + "\r", "A4_RPC_RATE": "2.5",
	}, "--redis-url=redis://flag")
	require.NoError(t, err)
	assert.Equal(t, service.Connections{
		DatabaseURL: "postgres://from-file", DatabaseMaxConns: 16, RedisURL: "redis://flag", RPCURL: "http://a, http://b",
		RPCRate: 2.5, RPCTimeout: 5 * time.Second, Commitment: "confirmed",
	}, got)
	assert.Equal(t, []string{"http://a", "http://b"}, service.List(got.RPCURL))
}

func TestReadEnvironment_NamesEveryProblemAtOnce(t *testing.T) {
	_, err := read(t, map[string]string{
		"A4_RPC_TIMEOUT": "5", "A4_RPC_RATE": "NaN", "A4_RPC_URL": "http://a", "A4_RPC_URL_FILE": "b", "A4_WS_URL_FILE": "ws://a/secret",
	}, "--database-max-conns=-1")
	require.EqualError(t, err, `A4_DATABASE_MAX_CONNS (--database-max-conns): -1 is out of range: it must be 0 or more
A4_DATABASE_URL (--database-url): not set: Postgres URL
A4_REDIS_URL (--redis-url): not set: Redis URL: one server, Sentinel or Cluster
A4_RPC_RATE (--rpc-rate): NaN is out of range: it must be 0 or more
A4_RPC_TIMEOUT (--rpc-timeout): "5" is not a duration such as 500ms, 30s or 24h
A4_RPC_URL (--rpc-url): set it or A4_RPC_URL_FILE, not both
A4_WS_URL (--ws-url): A4_WS_URL_FILE takes the name of a file, not a URL`)
}

func TestOpenRedis_BadURL(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"":                                               "write redis://",
		"127.0.0.1:1":                                    "write redis://",
		"http://:hunter2@127.0.0.1:1":                    "write redis://",
		"redis://:hunter2%zz@127.0.0.1:1":                "write redis://",
		"redis://:hunter2/x@127.0.0.1:1":                 "write redis://",
		"redis://:12/hunter2@127.0.0.1:1":                "write redis://",
		"redis://:12?hunter2@127.0.0.1:1":                "write redis://",
		"redis://:hunter2@127.0.0.1:1,127.0.0.1:2":       "write redis://",
		"redis+ring://:hunter2@127.0.0.1:1":              "write redis://",
		"redis://:hunter2@127.0.0.1:1/x":                 "database number",
		"redis://:hunter2@127.0.0.1:1?ca_file=x":         "unexpected option: ca_file",
		"rediss://:hunter2@127.0.0.1:1?ca_file=missing":  "ca_file",
		"rediss://:hunter2@127.0.0.1:1?skip_verify=true": "give ca_file",
		"redis+sentinel://:hunter2@127.0.0.1:1":          "name the master",
		"redis+cluster://:hunter2@127.0.0.1:1/3":         "only database 0",
	} {
		_, err := service.OpenRedis(url)
		require.ErrorContains(t, err, want, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOpenRedis_HostListWithDefaultPorts(t *testing.T) {
	t.Parallel()
	client, err := service.OpenRedis("Rediss-Cluster://me:p%40ss,word@[::1], 127.0.0.1:2?pool_size=3")
	require.NoError(t, err)
	defer client.Close()
	options := client.(*redis.ClusterClient).Options()
	assert.Equal(t, []string{"[::1]:6379", "127.0.0.1:2"}, options.Addrs)
	assert.Equal(t, []any{"me", "p@ss,word", 3}, []any{options.Username, options.Password, options.PoolSize})
	assert.NotNil(t, options.TLSConfig)
}

func TestReadEnvironment_DoesNotDependOnHelpText(t *testing.T) {
	t.Setenv("A4_REWORDED", "set")
	t.Setenv("A4_LATER", "set")
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	reworded := flags.String("reworded", "", "")
	service.DescribeVariables(flags)
	flags.Lookup("reworded").Usage = "other words"
	later := flags.String("later", "", "has no variable, not even [A4_LATER]")

	require.NoError(t, service.ReadEnvironment(flags))
	require.Equal(t, "set", *reworded)
	require.Empty(t, *later)
}
