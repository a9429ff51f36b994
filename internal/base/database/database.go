// Package database lets internal packages run queries of their own on a store's connections, which would otherwise each
// need an exported method of package store, and so be a promise to users.
package database

import "github.com/jackc/pgx/v5/pgxpool"

// DB is a store's pool, and what it takes to read its rows.
type DB struct {
	*pgxpool.Pool
	// Unpack gives the JSON in history's effects or raw.
	Unpack func(stored []byte) ([]byte, error)
	// Lanes are those of history_index, as history_lane names them.
	Lanes []string
}

// Of gives the database of a *store.Store. Package store sets it.
var Of func(store any) DB
