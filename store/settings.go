package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// What a database is bound to by the first service that opens it.
const (
	SettingGenesisHash = "genesis_hash"
	// SettingMasterKey holds a fingerprint, never the key.
	SettingMasterKey = "master_key_fingerprint"
)

// Pin stores a setting unless it has a value already, and returns the value that stands.
func (s *Store) Pin(ctx context.Context, name, value string) (string, error) {
	var stored string
	err := s.pool.QueryRow(ctx, `
		INSERT INTO settings (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = settings.value
		RETURNING value`, name, value).Scan(&stored)
	if err != nil {
		return "", fmt.Errorf("pin setting %s: %w", name, err)
	}
	return stored, nil
}

// Setting returns a pinned value, or "" when there is none.
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	var stored string
	err := s.pool.QueryRow(ctx, `SELECT value FROM settings WHERE name = $1`, name).Scan(&stored)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return "", fmt.Errorf("read setting %s: %w", name, err)
	}
	return stored, nil
}
