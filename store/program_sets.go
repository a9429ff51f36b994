package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// ProgramSetID names the archive of a worker's programs. It comes from the archive's digest, so it means the same in
// every process, and after a restore.
func ProgramSetID(archive []byte) int64 {
	digest := sha256.Sum256(archive)
	return int64(binary.BigEndian.Uint64(digest[:]))
}

// programSet is the programs that a worker guards with.
type programSet struct {
	id      int64
	archive []byte
	saved   atomic.Bool
}

// SigningWith gives a store on the same connections whose signings note that they were guarded with the programs in
// archive. Their landings can then be judged by the same policies, whatever the indexer has loaded.
func (s *Store) SigningWith(archive []byte) *Store {
	signing := *s
	signing.programs = &programSet{id: ProgramSetID(archive), archive: archive}
	return &signing
}

// saveProgramSet stores the worker's programs before its first signing, and gives their id, or zero if it has named none.
func (s *Store) saveProgramSet(ctx context.Context) (int64, error) {
	set := s.programs
	if set == nil {
		return 0, nil
	}
	if !set.saved.Load() {
		if _, err := s.pool.Exec(ctx, `INSERT INTO program_sets (id, archive) VALUES ($1, $2) ON CONFLICT DO NOTHING`, set.id, set.archive); err != nil {
			return 0, fmt.Errorf("store the worker's programs: %w", err)
		}
		set.saved.Store(true)
	}
	return set.id, nil
}

// ProgramSet gives the archive that a worker stored, or ErrNotFound if it is missing or was altered.
// It is for judging landings only: nothing may be signed on a policy from the database.
func (s *Store) ProgramSet(ctx context.Context, id int64) (archive []byte, err error) {
	err = s.pool.QueryRow(ctx, `SELECT archive FROM program_sets WHERE id = $1`, id).Scan(&archive)
	if errors.Is(err, pgx.ErrNoRows) || (err == nil && ProgramSetID(archive) != id) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("read program set %d: %w", id, err)
	}
	return archive, nil
}
