package priority

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTierOf_UnmarkedWorkIsARead(t *testing.T) {
	t.Parallel()
	require.Equal(t, Read, TierOf(t.Context()))
	require.Empty(t, OwnerOf(t.Context()))
}

func TestWithTier_ReplacesTheTierAndKeepsTheOwner(t *testing.T) {
	t.Parallel()
	ctx := WithTier(WithOwner(WithTier(t.Context(), Action), "alice"), Owner)
	require.Equal(t, Owner, TierOf(ctx))
	require.Equal(t, "alice", OwnerOf(ctx))
}
