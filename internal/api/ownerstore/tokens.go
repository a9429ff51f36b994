package ownerstore

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
	"paddock/store"
)

// MaxTokens is how many tokens an owner may have that are not revoked.
const MaxTokens = sandbox.MaxListLimit

const tokenColumns = `id::text, name, role, labels, expires_at, created_at`

func scanToken(row pgx.CollectableRow) (token sandbox.OwnerToken, err error) {
	err = row.Scan(&token.ID, &token.Name, &token.Role, &token.Labels, &token.ExpiresAt, &token.CreatedAt)
	if token.CreatedAt = token.CreatedAt.UTC(); token.ExpiresAt != nil {
		token.ExpiresAt = new(token.ExpiresAt.UTC())
	}
	return token, err
}

// CreateToken gives [store.ErrExists] for a name that is in use, or ErrTooMany. detail is for the log.
func (s *Store) CreateToken(ctx context.Context, owner string, spec sandbox.OwnerTokenSpec, hash [32]byte, detail string) (token sandbox.OwnerToken, err error) {
	err = pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('owner_tokens:' || $1::text, 0))`, owner); err != nil {
			return err
		}
		var count int
		var taken bool
		err := tx.QueryRow(ctx, `SELECT count(*), coalesce(bool_or(name = $2), false) FROM owner_tokens WHERE owner_address = $1 AND revoked_at IS NULL`,
			owner, spec.Name).Scan(&count, &taken)
		switch {
		case err != nil:
			return err
		case taken:
			return store.ErrExists
		case count >= MaxTokens:
			return ErrTooMany
		}
		rows, _ := tx.Query(ctx, `
			WITH logged AS (INSERT INTO owner_log (owner_address, actor, operation, detail) VALUES ($1, $1, 'token.create', $7))
			INSERT INTO owner_tokens (id, owner_address, name, token_hash, role, labels, expires_at) VALUES (gen_random_uuid(), $1, $2, $3, $4, $5, $6)
			RETURNING `+tokenColumns, owner, spec.Name, hash[:], spec.Role, append([]string{}, spec.Labels...), spec.ExpiresAt, detail)
		token, err = pgx.CollectOneRow(rows, scanToken)
		return err
	})
	if err != nil {
		return token, fmt.Errorf("create a token: %w", err)
	}
	return token, nil
}

// Tokens lists, in order of name, the tokens that are not revoked. Expired ones are among them.
func (s *Store) Tokens(ctx context.Context, owner string) ([]sandbox.OwnerToken, error) {
	rows, _ := s.db.Query(ctx, `SELECT `+tokenColumns+` FROM owner_tokens WHERE owner_address = $1 AND revoked_at IS NULL ORDER BY name`, owner)
	tokens, err := pgx.CollectRows(rows, scanToken)
	if err != nil {
		return nil, fmt.Errorf("list tokens: %w", err)
	}
	return tokens, nil
}

// RevokeToken gives [store.ErrNotFound] unless the owner has such a token that is not revoked.
func (s *Store) RevokeToken(ctx context.Context, owner string, ref store.Ref) error {
	tag, err := s.db.Exec(ctx, `
		WITH revoked AS (
			UPDATE owner_tokens SET revoked_at = now() WHERE owner_address = $1 AND revoked_at IS NULL AND (id = $2 OR name = $3) RETURNING name)
		INSERT INTO owner_log (owner_address, actor, operation, detail) SELECT $1, $1, 'token.revoke', name FROM revoked`, owner, ref.ID, ref.Name)
	if err != nil {
		return fmt.Errorf("revoke a token: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return store.ErrNotFound
	}
	return nil
}
