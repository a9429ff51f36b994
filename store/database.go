package store

import (
	"paddock/internal/base/database"
	"paddock/store/internal/pack"
)

func init() {
	database.Of = func(store any) database.DB {
		return database.DB{Pool: store.(*Store).pool, Unpack: pack.Unpack, Lanes: everyLane}
	}
}
