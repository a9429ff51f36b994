package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Challenge is a message that an owner may sign, once, to sign in.
type Challenge struct {
	Nonce     string
	Owner     string
	Message   string
	ExpiresAt time.Time
}

// CreateChallenge stores a challenge until it is taken or expires.
func (s *Store) CreateChallenge(ctx context.Context, challenge Challenge) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO sign_in_challenges (nonce, owner_address, message, expires_at) VALUES ($1, $2, $3, $4)`,
		challenge.Nonce, challenge.Owner, challenge.Message, challenge.ExpiresAt)
	if err != nil {
		return fmt.Errorf("store a sign-in challenge: %w", err)
	}
	return nil
}

// TakeChallenge uses a nonce up. One that is unknown, used or expired gives ErrNotFound.
func (s *Store) TakeChallenge(ctx context.Context, nonce string) (Challenge, error) {
	challenge := Challenge{Nonce: nonce}
	err := s.pool.QueryRow(ctx, `
		DELETE FROM sign_in_challenges WHERE nonce = $1 AND expires_at > now()
		RETURNING owner_address, message, expires_at`, nonce).Scan(&challenge.Owner, &challenge.Message, &challenge.ExpiresAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return Challenge{}, ErrNotFound
	}
	if err != nil {
		return Challenge{}, fmt.Errorf("take a sign-in challenge: %w", err)
	}
	return challenge, nil
}

// CreateSession lets the holder of a token act as the owner until it expires.
func (s *Store) CreateSession(ctx context.Context, owner string, tokenHash [32]byte, expiresAt time.Time) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO owner_sessions (token_hash, owner_address, expires_at) VALUES ($1, $2, $3)`,
		tokenHash[:], owner, expiresAt)
	if err != nil {
		return fmt.Errorf("store a session: %w", err)
	}
	return nil
}

// EndSession makes a token useless.
func (s *Store) EndSession(ctx context.Context, tokenHash [32]byte) error {
	if _, err := s.pool.Exec(ctx, `DELETE FROM owner_sessions WHERE token_hash = $1`, tokenHash[:]); err != nil {
		return fmt.Errorf("end a session: %w", err)
	}
	return nil
}

// PruneSessions deletes expired sessions and challenges.
func (s *Store) PruneSessions(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		WITH challenges AS (DELETE FROM sign_in_challenges WHERE expires_at < now())
		DELETE FROM owner_sessions WHERE expires_at < now()`)
	if err != nil {
		return fmt.Errorf("prune sessions: %w", err)
	}
	return nil
}
