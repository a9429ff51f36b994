package postgres_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/postgres"
	"paddock/internal/testkit/testenv"
)

func needPostgres(t *testing.T) {
	t.Helper()
	if _, err := postgres.Locate(); err != nil {
		testenv.Missing(t, err.Error())
	}
}

func connect(t *testing.T, server *postgres.Server) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.URL(postgres.DefaultDatabase))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestServer_InAPrivateFolderWithALongPath_SurvivesFaults(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	private := filepath.Join(t.TempDir(), strings.Repeat("it's a long name ", 12))
	require.NoError(t, os.Mkdir(private, 0o700))
	server, err := postgres.Start(t.Context(), postgres.Config{Dir: filepath.Join(private, "postgres")})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	_, err = connect(t, server).Exec(t.Context(), "CREATE TABLE kept AS SELECT current_setting('fsync') AS fsync")
	require.NoError(t, err)

	t.Run("a wrong password is refused", func(t *testing.T) {
		_, err := pgx.Connect(t.Context(), strings.Replace(server.URL(postgres.DefaultDatabase), "@", "x@", 1))
		require.ErrorContains(t, err, "password authentication failed")
	})

	t.Run("frozen, even an open session is silent", func(t *testing.T) {
		conn := connect(t, server)
		server.Freeze()
		defer server.Thaw()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, conn.Ping(ctx), context.DeadlineExceeded)
	})

	t.Run("killed, it comes back with its rows", func(t *testing.T) {
		server.Kill()
		require.NoError(t, server.Start(t.Context()))
		var fsync string
		require.NoError(t, connect(t, server).QueryRow(t.Context(), "SELECT fsync FROM kept").Scan(&fsync))
		require.Equal(t, "on", fsync)
	})
}

func TestStart_DataOfAnotherVersion_SaysWhichToInstall(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("8.4\n"), 0o600))

	_, err := postgres.Start(t.Context(), postgres.Config{Dir: dir})

	require.ErrorContains(t, err, "install 8.4, or use a new folder")
}
