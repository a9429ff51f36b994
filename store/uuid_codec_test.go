package store

import (
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

//nolint:paralleltest // AllocsPerRun counts the whole process.
func TestUseBinaryUUIDs_SendsTheSameBytesForLess(t *testing.T) {
	ids := []uuid.UUID{uuid.Nil, uuid.Max}
	for range 98 {
		ids = append(ids, uuid.New())
	}
	encode := func(types *pgtype.Map) (data []byte, allocations float64) {
		allocations = testing.AllocsPerRun(10, func() {
			var err error
			data, err = types.Encode(pgtype.UUIDArrayOID, pgtype.BinaryFormatCode, ids, nil)
			require.NoError(t, err)
		})
		return data, allocations
	}
	tuned := pgtype.NewMap()
	useBinaryUUIDs(tuned)
	want, usual := encode(pgtype.NewMap())
	got, fewer := encode(tuned)
	assert.Equal(t, want, got)
	assert.Less(t, fewer, usual/2)
}
