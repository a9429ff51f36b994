// Package validator runs Agave's solana-test-validator for `make test-validator`, with what the tests need in its
// genesis. Call testenv.Main from TestMain.
package validator

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/process"
	"paddock/internal/testkit/testenv"
)

// The validator has a network of its own, so its usual ports are free.
const (
	URL   = "http://127.0.0.1:8899"
	WSURL = "ws://127.0.0.1:8900"
)

// consensusVariable names the consensus mode. When it is set, each test stack runs on the validator.
const consensusVariable = "PADDOCK_CONSENSUS"

// A tick is 6.25 ms, so the default gives slots of 200 ms. On a busy machine ticks come late, and fewer keep the pace.
const ticksVariable, defaultTicks = "PADDOCK_TICKS_PER_SLOT", "32"

var consensusFlags = map[string][]string{"tower": nil, "alpenglow": {"--alpenglow"}}

// Wanted reports whether tests are to run on the validator.
func Wanted() bool { return os.Getenv(consensusVariable) != "" }

// A Validator is a running solana-test-validator.
type Validator struct {
	*process.Process
	*watcher

	faucet solana.PrivateKey
}

var (
	startOnce sync.Once
	shared    *Validator
)

// Shared gives every test of a package the same validator, which it starts at first use.
func Shared(t testing.TB) *Validator {
	t.Helper()
	startOnce.Do(func() { shared = start(t) })
	require.NotNil(t, shared, "the first test could not start the validator")
	return shared
}

func start(t testing.TB) *Validator {
	t.Helper()
	consensus, known := consensusFlags[os.Getenv(consensusVariable)]
	require.True(t, known, "%s must be tower or alpenglow: run `make test-validator`", consensusVariable)
	require.NoError(t, requireLoopbackOnly())
	program, err := exec.LookPath("solana-test-validator")
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "paddock-validator-")
	require.NoError(t, err)
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })

	v := &Validator{faucet: solana.NewWallet().PrivateKey, watcher: startWatcher()}
	args := slices.Concat(consensus, writeGenesis(t, dir), []string{
		"--ledger", filepath.Join(dir, "ledger"), "--quiet", "--bind-address", "127.0.0.1", "--mint", v.Faucet().String(),
		"--account-index", "spl-token-owner", "--ticks-per-slot", cmp.Or(os.Getenv(ticksVariable), defaultTicks),
		// By default it soon forgets old blocks, and with them the history that expiry and backfill read.
		"--limit-ledger-size", "50000000",
	})
	v.Process = process.New(process.Spec{
		Name: "solana-test-validator", LogFile: filepath.Join(dir, "output.log"), Scratch: dir, Ready: v.ready,
		Command: func() *exec.Cmd {
			cmd := exec.Command(program, args...)
			// With a home of its own, it reads neither the user's keys nor the user's cluster.
			cmd.Env = []string{"HOME=" + dir, "RUST_LOG=warn"}
			return cmd
		},
	})
	testenv.AtExit(v.Kill)
	require.NoError(t, v.Start(context.Background()))
	return v
}

// ready waits for a block past the genesis, since the programs in the genesis cannot be called in its slot.
func (v *Validator) ready(ctx context.Context, _ int) error {
	var slot uint64
	if err := Ask(ctx, URL, &slot, "getSlot", map[string]string{"commitment": "confirmed"}); err != nil {
		return err
	}
	if slot == 0 {
		return errors.New("it has confirmed no block yet")
	}
	return nil
}

// requireLoopbackOnly is needed because the validator's RPC and faucet listen on every interface, whatever its flags say.
func requireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		return errors.New("the validator would listen beyond loopback: run `make test-validator`, which gives it a network of its own")
	}
	return err
}
