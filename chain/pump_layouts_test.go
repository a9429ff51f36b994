package chain_test

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/sandbox"
)

var pumpProgram = solana.MustPublicKeyFromBase58("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P")

// The offsets and sizes are those of Pump.fun's docs.
func TestRegistry_View_PumpAccountsOfEveryAge(t *testing.T) {
	t.Parallel()
	view := func(data []byte) sandbox.AccountView {
		return emitters().View(&chain.Account{Owner: pumpProgram, Data: data})
	}
	curve := slices.Concat([]byte{23, 183, 248, 55, 96, 216, 172, 96}, make([]byte, 158), binary.LittleEndian.AppendUint64(nil, 77), emitterA[:])
	require.Len(t, curve, 206)
	require.Equal(t, "77", view(curve).Fields["createdAtSlot"])
	require.Equal(t, emitterA.String(), view(curve).Fields["taxExemptCreator"])
	for _, size := range []int{49, 81, 150, 151, 166, 206} {
		require.Equal(t, "BondingCurve", view(curve[:size]).Type)
		require.Empty(t, view(curve[:size]).Error, size)
	}
	require.Empty(t, view(append(curve, 1, 2, 3)).Error)
	require.Contains(t, view(curve[:170]).Error, "field createdAtSlot: the data ends too soon")

	global := slices.Concat([]byte{167, 232, 232, 177, 200, 108, 114, 127}, make([]byte, 1088), binary.LittleEndian.AppendUint64(nil, 250))
	require.Equal(t, "250", view(global).Fields["block0TaxBps"])
}

func TestRegistry_Describe_PumpTradesOfEveryAge(t *testing.T) {
	t.Parallel()
	describe := func(data []byte) sandbox.Event {
		logs := []string{"Program " + pumpProgram.String() + " invoke [1]", "Program data: " + base64.StdEncoding.EncodeToString(data)}
		return emitters().Describe(&chain.Trace{Calls: []*chain.Call{emitterCall(pumpProgram)}, Logs: logs}, solana.PublicKey{}).Events[0]
	}
	const firstSize, beforeTheTax = 129, 387
	trade := slices.Concat([]byte{189, 219, 127, 211, 78, 230, 97, 238}, make([]byte, beforeTheTax-8), binary.LittleEndian.AppendUint64(nil, 9))
	require.Equal(t, "9", describe(trade).Fields["block0Fee"])
	for _, size := range []int{firstSize, beforeTheTax, len(trade)} {
		event := describe(trade[:size])
		require.Equal(t, []string{"TradeEvent", "", ""}, []string{event.Name, event.Error, event.Data}, size)
	}
	grown := describe(append(trade, 1))
	require.Empty(t, grown.Error)
	require.NotEmpty(t, grown.Data)
	require.Contains(t, describe(trade[:beforeTheTax+1]).Error, "field block0Fee")
}
