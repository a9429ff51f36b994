package kamino

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain/internal/idl"
)

// account is an empty account of a type, with the fields given.
func account(t *testing.T, program *idl.IDL, name string, fields map[string]any) []byte {
	layout, _ := program.AccountType(name)
	size, _ := layout.Size()
	data := make([]byte, size)
	copy(data, layout.Discriminator)
	for path, value := range fields {
		offset, _, ok := layout.Offset(path)
		require.True(t, ok, path)
		switch value := value.(type) {
		case solana.PublicKey:
			copy(data[offset:], value[:])
		case int:
			binary.LittleEndian.PutUint64(data[offset:], uint64(value))
		case scaled:
			binary.LittleEndian.PutUint64(data[offset:], uint64(value)<<60)
			binary.LittleEndian.PutUint64(data[offset+8:], uint64(value)>>4)
		}
	}
	return data
}

// scaled is a whole number in a field with 60 bits of fraction.
type scaled uint64

func TestObligation_Describe_InterestAndRounding(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("programs/kamino/idl.json")
	require.NoError(t, err)
	program, err := idl.Parse(text)
	require.NoError(t, err)
	market, reserve, gone, mint := solana.PublicKey{1}, solana.PublicKey{2}, solana.PublicKey{3}, solana.PublicKey{4}
	data := account(t, program, "Obligation", map[string]any{
		"lendingMarket":             market,
		"deposits.0.depositReserve": reserve, "deposits.0.depositedAmount": 100,
		"deposits.7.depositReserve": gone, "deposits.7.depositedAmount": 5,
		"borrows.1.borrowReserve": reserve, "borrows.1.borrowedAmountSf": scaled(100), "borrows.1.cumulativeBorrowRateBsf.value": scaled(3),
	})
	reserveData := account(t, program, "Reserve", map[string]any{
		"liquidity.mintPubkey": mint, "liquidity.mintDecimals": 6, "liquidity.cumulativeBorrowRateBsf.value": scaled(4),
		"liquidity.totalAvailableAmount": 700, "liquidity.borrowedAmountSf": scaled(400), "collateral.mintTotalSupply": 600,
		"liquidity.accumulatedProtocolFeesSf": scaled(50), "liquidity.accumulatedReferrerFeesSf": scaled(30), "liquidity.pendingReferrerFeesSf": scaled(20),
	})

	loan, ok := parseObligation(program, data)
	require.True(t, ok)
	require.Equal(t, map[string]any{
		"market": market.String(),
		"deposits": []any{
			map[string]any{"reserve": reserve.String(), "mint": mint.String(), "decimals": "6", "amount": "166", "collateralAmount": "100"},
			map[string]any{"reserve": gone.String(), "error": "the reserve could not be read", "collateralAmount": "5"},
		},
		"borrows": []any{map[string]any{"reserve": reserve.String(), "mint": mint.String(), "decimals": "6", "amount": "134"}},
	}, loan.describe(map[solana.PublicKey][]byte{reserve: reserveData}))

	for _, other := range [][]byte{reserveData, data[:200]} {
		_, ok = parseObligation(program, other)
		require.False(t, ok)
	}
}
