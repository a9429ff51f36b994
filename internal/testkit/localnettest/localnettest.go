// Package localnettest starts local chains for tests.
package localnettest

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
)

// SlotTime is the default time between a test chain's blocks. A blockhash lives 150 times as long.
const SlotTime = 100 * time.Millisecond

// Start starts a chain that stops with the test. Without Node.js, or without cargo when config asks for Pump.fun, the
// test fails under CI and is skipped elsewhere.
func Start(tb testing.TB, config localnet.Config) *localnet.Chain {
	tb.Helper()
	if config.SlotTime == 0 {
		config.SlotTime = SlotTime
	}
	if config.Log == nil {
		config.Log = os.Stderr
	}
	chain, err := localnet.Start(tb.Context(), config)
	Check(tb, err)
	tb.Cleanup(func() {
		if err := chain.Close(); err != nil {
			tb.Errorf("close the local chain: %v", err)
		}
	})
	return chain
}

// Check treats an error from localnet.Start as Start does, for a chain that a package's tests share.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, localnet.ErrNoNode) || errors.Is(err, localnet.ErrNoCargo) {
		testenv.Missing(tb, err.Error())
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Wallet returns a new key whose account holds lamports.
func Wallet(tb testing.TB, chain *localnet.Chain, lamports uint64) solana.PrivateKey {
	tb.Helper()
	key := solana.NewWallet().PrivateKey
	if _, err := chain.Airdrop(key.PublicKey(), lamports); err != nil {
		tb.Fatal(err)
	}
	return key
}
