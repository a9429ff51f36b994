package e2e

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/database"
	"paddock/internal/books"
	"paddock/jobs"
)

func TestStored_Schema5_GetsItsBooks(t *testing.T) {
	t.Parallel()
	ctx, id := t.Context(), uuid.MustParse("122a4d18-755c-4be9-a7d6-9de5fde177f3")
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	db := openDump(t, "testdata/schema-5.sql")
	keeper := books.New(jobs.Deps{Store: db, Registry: registry})
	require.NoError(t, keeper.Drain(ctx))

	var change, fees int64
	require.NoError(t, database.Of(db).QueryRow(ctx, `
		SELECT (SELECT sol FROM holdings WHERE sandbox_id = $1), sum(network_fee) FROM history WHERE sandbox_id = $1 AND action <> 'external'`, id).Scan(&change, &fees))
	standings, err := keeper.Standings(ctx, nil)
	require.NoError(t, err)
	require.Equal(t, []int64{change, fees, 0}, []int64{standings[id].WalletLamports, standings[id].Fees, standings[id].Realized})
	require.Greater(t, standings[id].Value, change, "the coin counts at its cost")
}
