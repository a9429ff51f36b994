package jobs

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDeps_MinUnitPrice_DefaultsByTheChain(t *testing.T) {
	t.Parallel()
	const mainnet, devnet = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d", "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG"
	require.EqualValues(t, 100_000, Deps{Cluster: mainnet}.minUnitPrice())
	require.Zero(t, Deps{Cluster: devnet}.minUnitPrice())
	require.Zero(t, Deps{Cluster: mainnet, Delivery: &Delivery{MinUnitPrice: new(uint64)}}.minUnitPrice())
}
