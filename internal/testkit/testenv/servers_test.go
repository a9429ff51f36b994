package testenv_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPostgres_EachDatabaseIsEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		conn, err := pgx.Connect(t.Context(), testenv.Postgres(t))
		require.NoError(t, err)
		_, err = conn.Exec(t.Context(), "CREATE TABLE only_here ()")
		require.NoError(t, err)
		require.NoError(t, conn.Close(t.Context()))
	}
}

func TestRedis_NeverEvictsAndNeedsItsPassword(t *testing.T) {
	t.Parallel()
	options, err := redis.ParseURL(testenv.Redis(t))
	require.NoError(t, err)
	client := redis.NewClient(options)
	defer client.Close()
	require.Equal(t, map[string]string{"maxmemory-policy": "noeviction"}, client.ConfigGet(t.Context(), "maxmemory-policy").Val())

	stranger := redis.NewClient(&redis.Options{Addr: options.Addr})
	defer stranger.Close()
	require.ErrorContains(t, stranger.Ping(t.Context()).Err(), "NOAUTH")
}
