package store

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/internal/testkit/testenv"
)

func TestOpen_ServicesStartingTogether(t *testing.T) {
	t.Parallel()
	config := Config{URL: testenv.Postgres(t), MaxConns: 1}
	var services errgroup.Group
	for range 4 {
		services.Go(func() error {
			s, err := Open(t.Context(), config)
			if err != nil {
				return err
			}
			defer s.Close()
			_, err = s.Backlog(t.Context())
			return err
		})
	}
	require.NoError(t, services.Wait())
}

func TestOpen_RefusesANewerSchema(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	_, err := s.pool.Exec(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, true)`)
	require.NoError(t, err)
	_, err = Open(t.Context(), Config{URL: s.pool.Config().ConnString()})
	require.ErrorContains(t, err, "schema version 99999")
}

func TestOpen_KeepsThePasswordOutOfErrors(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), Config{URL: "postgres://user:s3cr%zzet@127.0.0.1:bad/db"})
	require.Error(t, err)
	require.NotContains(t, err.Error(), "s3cr")
}

func TestStore_Pin_FirstValueStands(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	for _, offered := range []string{"first", "second"} {
		stored, err := s.Pin(t.Context(), SettingGenesisHash, offered)
		require.NoError(t, err)
		require.Equal(t, "first", stored)
	}
}
