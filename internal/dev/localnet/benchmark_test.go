package localnet_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
)

// BenchmarkChain measures one transaction's whole life over HTTP, in batches of 100: simulate, send, land, status
// and read. Requests are signed and encoded beforehand.
func BenchmarkChain(b *testing.B) {
	b.Run("transfer", func(b *testing.B) {
		n := still(b, localnet.Config{})
		benchmarkLife(b, n, []solana.Instruction{n.pay(n.Faucet(), 1)})
	})
	b.Run("pump", func(b *testing.B) {
		n := still(b, localnet.Config{Pump: true})
		mint, err := n.CreateCoin(localnet.CoinOptions{Token2022: true})
		require.NoError(b, err)
		buy, err := n.BuyInstructions(mint, n.wallet.PublicKey(), 1_000_000, sol)
		require.NoError(b, err)
		benchmarkLife(b, n, buy)
	})
}

func benchmarkLife(b *testing.B, n node, instructions []solana.Instruction) {
	const batchSize = 100
	heap := liveHeap()
	b.ResetTimer()
	for done := 0; done < b.N; done += batchSize {
		b.StopTimer()
		var sends, reads []object
		var signatures []solana.Signature
		for i := done; i < min(done+batchSize, b.N); i++ {
			tx := n.sign(append(slices.Clip(instructions), solana.NewInstruction(solana.MemoProgramID, nil, fmt.Append(nil, i))))
			sends = append(sends,
				call("simulateTransaction", tx.text, object{"encoding": "base64", "commitment": "confirmed", "innerInstructions": true}),
				call("sendTransaction", tx.text, object{"encoding": "base64", "skipPreflight": true}))
			reads, signatures = append(reads, call("getTransaction", tx.signature, confirmed)), append(signatures, tx.signature)
		}
		sending, reading := encode(sends), encode(append(reads, call("getSignatureStatuses", signatures)))
		b.StartTimer()
		_, _, err := n.post(b.Context(), sending)
		require.NoError(b, err)
		n.advance(1)
		_, body, err := n.post(b.Context(), reading)
		require.NoError(b, err)
		require.Equal(b, 2*len(signatures), bytes.Count(body, []byte(`{"Ok":null}`)))
	}
	b.StopTimer()
	b.ReportMetric((liveHeap()-heap)/float64(b.N), "kept-B/op")
	var size, resident int
	if statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", n.BridgePID())); err == nil {
		_, _ = fmt.Sscan(string(statm), &size, &resident)
		b.ReportMetric(float64(resident*os.Getpagesize())/1e6, "bridge-MB")
	}
	var onCPU float64
	if schedule, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", n.BridgePID())); err == nil {
		_, _ = fmt.Sscan(string(schedule), &onCPU)
		b.ReportMetric(onCPU/float64(b.N), "bridge-ns/op")
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
