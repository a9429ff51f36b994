package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// Services that start together retry the migration lock each second, for up to a day:
// the one that holds it may be copying a large history.
const migrationLockTries = 24 * 60 * 60

// migrations uses connections of its own: a migration may scan tables and take its time.
func (s *Store) migrations() (*goose.Provider, error) {
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return nil, err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, migrationLockTries))
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, stdlib.OpenDB(*s.pool.Config().ConnConfig), files,
		goose.WithSessionLocker(locker), goose.WithGoMigrations(s.splitMigration()))
}

func (s *Store) migrate(ctx context.Context) error {
	current, latest, err := s.SchemaVersions(ctx)
	if err != nil || current == latest {
		return err
	}
	provider, err := s.migrations()
	if err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	defer func() { _ = provider.Close() }()
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// SchemaVersions gives the database's schema version, zero when empty, and the one that this build migrates to.
// It changes nothing. A schema newer than the build is an error.
func (s *Store) SchemaVersions(ctx context.Context) (current, latest int64, err error) {
	provider, err := s.migrations()
	if err != nil {
		return 0, 0, fmt.Errorf("read the migrations: %w", err)
	}
	defer func() { _ = provider.Close() }()
	sources := provider.ListSources()
	latest = sources[len(sources)-1].Version

	var migrated bool
	err = s.pool.QueryRow(ctx, `SELECT to_regclass('goose_db_version') IS NOT NULL`).Scan(&migrated)
	if err == nil && migrated {
		err = s.pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&current)
	}
	if err != nil {
		return 0, latest, fmt.Errorf("read the schema version: %w", err)
	}
	if current > latest {
		return current, latest, fmt.Errorf("the database has schema version %d and this build knows %d at most: run the newer release that migrated it", current, latest)
	}
	return current, latest, nil
}
