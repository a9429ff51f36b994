// Package ownerstore holds the queries for an owner's tokens, for rules signed as a set, and for archiving.
// Each change writes its entry in the owner's log in the same commit.
package ownerstore

import (
	"errors"

	"paddock/internal/base/database"
	"paddock/store"
)

// Store runs on the connections of a [store.Store].
type Store struct{ db database.DB }

// New starts nothing.
func New(st *store.Store) *Store { return &Store{db: database.Of(st)} }

// The reasons for which a change is not made, beside [store.ErrExists] and [store.ErrNotFound].
var (
	ErrTooMany = errors.New("too many")
	ErrBusy    = errors.New("an action is under way")
)

// lockSandboxesSQL takes the signing locks, in the order in which everyone takes them.
const lockSandboxesSQL = `SELECT FROM sandboxes WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE`
