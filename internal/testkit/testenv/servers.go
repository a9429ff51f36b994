package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"paddock/internal/dev/postgres"
	"paddock/internal/dev/redis"
)

var databaseCount atomic.Int64

var sharedPostgres = sync.OnceValues(func() (*postgres.Server, error) {
	dir, err := os.MkdirTemp("", "paddock-postgres-")
	if err != nil {
		return nil, err
	}
	server, err := postgres.Start(context.Background(), postgres.Config{Dir: dir, Disposable: true})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	AtExit(func() {
		_ = server.Close()
		_ = os.RemoveAll(dir)
	})
	return server, nil
})

// Postgres returns the URL of a new, empty database on a server that the test binary shares.
// The database lasts until the binary exits.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := sharedPostgres()
	if errors.Is(err, postgres.ErrNotInstalled) {
		Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}

	ctx := context.Background()
	admin, err := pgconn.Connect(ctx, server.URL(postgres.DefaultDatabase))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close(ctx)
	name := fmt.Sprintf("test_%d", databaseCount.Add(1))
	if err := admin.Exec(ctx, "CREATE DATABASE "+name).Close(); err != nil {
		t.Fatal(err)
	}
	return server.URL(name)
}

// Redis returns the URL of a server that is this test's alone, and that ends with it.
func Redis(t testing.TB) string {
	t.Helper()
	return RedisServer(t).URL()
}

// RedisServer is Redis for a test that kills, freezes or restarts the server.
func RedisServer(t testing.TB) *redis.Server {
	t.Helper()
	return startRedis(t, redis.Config{Dir: t.TempDir()})
}

func startRedis(t testing.TB, config redis.Config) *redis.Server {
	t.Helper()
	server, err := redis.Start(context.Background(), config)
	if errors.Is(err, redis.ErrNotInstalled) {
		Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return server
}
