package backfill

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
)

func TestNews_KeepOldest_CoversOnlyWholeFinalSlots(t *testing.T) {
	t.Parallel()
	found := news{coveredSlot: 100, oldest: []rpc.SignatureInfo{{Slot: 101, Commitment: rpc.Confirmed}}}
	for i := range 2 * fetchesPerScan {
		found.oldest = append(found.oldest, rpc.SignatureInfo{Slot: uint64(90 - i/3), Commitment: rpc.Finalized})
	}
	found.keepOldest()
	require.Len(t, found.oldest, 19)
	require.True(t, found.more)
	require.Equal(t, []uint64{83, 83}, []uint64{found.oldest[0].Slot, found.coveredSlot})
}
