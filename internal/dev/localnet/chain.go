// Package localnet is a Solana chain for tests and development: the real runtime (LiteSVM) behind the validator's
// JSON-RPC and WebSocket API, with ticking slots, blockhash expiry, commitments, persistence and injected faults.
package localnet

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/svm"
	"paddock/internal/dev/localnet/internal/wire"
)

// Defaults of a Config.
const (
	DefaultListen   = "127.0.0.1:0"
	DefaultSlotTime = 200 * time.Millisecond
	DefaultFinality = 2
)

// ErrNoNode says that Node.js or npm is not installed.
var ErrNoNode = svm.ErrNoNode

// Program is a compiled program to deploy.
type Program struct {
	ID   solana.PublicKey
	File string
}

// Config describes a chain. The zero value is a bare one that keeps nothing.
type Config struct {
	// Dir keeps the chain between runs; empty means no persistence.
	Dir string
	// Listen is the address for HTTP and WebSocket.
	Listen string
	// SlotTime is the time between blocks.
	SlotTime time.Duration
	// Programs are deployed at each start, unless they already are.
	Programs []Program
	// AccountFiles hold accounts as `solana account --output json` prints them. One that exists is left as it is.
	AccountFiles []string
	// Pump deploys Pump.fun, its fee program and PumpSwap, with their configuration.
	Pump bool
	// Latency is added to each HTTP request.
	Latency time.Duration
	// Log is told what is installed on first use.
	Log io.Writer
}

// Chain is a running chain. Its methods are safe for concurrent use. The embedded Endpoint is its first node.
type Chain struct {
	*Endpoint
	*Outsider

	config  Config
	runtime *svm.Runtime
	faucet  solana.PrivateKey
	pool    pool
	paused  atomic.Bool

	// turn is held to make a block and read-held to simulate, so that the runtime and the ledger agree.
	turn   sync.RWMutex
	broken error

	// mu guards what follows. Changing the ledger takes turn first, so a holder of turn may read it without mu.
	mu          sync.RWMutex
	ledger      *ledger.Ledger
	finality    uint64
	finalHeight uint64
	nextBlock   chan struct{}
	endpoints   []*Endpoint

	life      context.Context
	stop      context.CancelFunc
	halted    chan error
	ticking   sync.WaitGroup
	closeOnce sync.Once
}

// Start starts a chain, or resumes the one in config.Dir. ctx bounds the start alone: the chain runs until Close.
func Start(ctx context.Context, config Config) (*Chain, error) {
	if config.SlotTime < 0 {
		return nil, fmt.Errorf("start the local chain: the slot time %s is negative", config.SlotTime)
	}
	config.Listen, config.SlotTime = cmp.Or(config.Listen, DefaultListen), cmp.Or(config.SlotTime, DefaultSlotTime)
	if config.Log == nil {
		config.Log = io.Discard
	}
	c := &Chain{config: config, finality: DefaultFinality, nextBlock: make(chan struct{}), halted: make(chan error, 1)}
	c.Outsider = NewOutsider(c)
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := c.boot(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start the local chain: %w", err), c.Close())
	}
	c.ticking.Go(c.tick)
	return c, nil
}

func (c *Chain) boot(ctx context.Context) (err error) {
	if c.runtime, err = svm.Start(ctx, c.config.Log); err != nil {
		return err
	}
	if err := c.openLedger(); err != nil {
		return err
	}
	if err := c.loadFiles(); err != nil {
		return err
	}
	if c.config.Pump {
		if err := c.installPump(ctx); err != nil {
			return err
		}
		if err := c.installRaydium(ctx); err != nil {
			return err
		}
	}
	if err := c.Finalize(); err != nil {
		return err
	}
	c.Endpoint, err = c.listen(c.config.Listen)
	return err
}

func (c *Chain) openLedger() error {
	builtin, err := c.builtinAccounts()
	if err != nil {
		return err
	}
	if c.ledger, err = ledger.Open(c.config.Dir, builtin); err != nil {
		return err
	}
	if len(c.ledger.Blocks()) == 0 {
		if err := c.ledger.Append(genesisBlock(), nil, nil); err != nil {
			return err
		}
	}
	genesis := c.GenesisHash()
	c.faucet = solana.PrivateKey(ed25519.NewKeyFromSeed(genesis[:]))
	if err := c.mirror(c.ledger.Changed()); err != nil || c.ledger.Account(c.Faucet()) != nil {
		return err
	}
	return c.SetAccount(c.Faucet(), &Account{Lamports: faucetLamports})
}

func (c *Chain) builtinAccounts() ([]wire.Write, error) {
	owners := []solana.PublicKey{
		nativeLoader, sysvarOwner, solana.BPFLoaderDeprecatedProgramID, solana.BPFLoaderProgramID,
		solana.BPFLoaderUpgradeableProgramID, solana.TokenProgramID, solana.Token2022ProgramID, solana.FeatureProgramID,
	}
	var batch svm.Batch
	for _, owner := range owners {
		batch.ListAccounts(owner)
	}
	results, err := c.runtime.Run(&batch)
	if err != nil {
		return nil, err
	}
	var accounts []wire.Write
	for range owners {
		accounts = append(accounts, results.Writes()...)
	}
	return accounts, nil
}

// Close stops the endpoints, the slot clock and the runtime. It may be called again.
func (c *Chain) Close() (err error) {
	c.closeOnce.Do(func() {
		c.stop()
		c.mu.RLock()
		endpoints := c.endpoints
		c.mu.RUnlock()
		for _, endpoint := range endpoints {
			endpoint.close()
		}
		c.ticking.Wait()
		if c.runtime != nil {
			c.runtime.Close()
		}
		c.turn.Lock()
		defer c.turn.Unlock()
		if c.broken = errors.New("the local chain is closed"); c.ledger != nil {
			err = c.ledger.Close()
		}
	})
	return err
}

// Halted delivers the cause, once, if the chain can make no more blocks: its runtime died or its disk failed.
func (c *Chain) Halted() <-chan error { return c.halted }

// BridgePID is the process id of the Node child that holds the runtime.
func (c *Chain) BridgePID() int { return c.runtime.PID() }

// Faucet is the wallet that pays for airdrops and set-up.
func (c *Chain) Faucet() solana.PublicKey { return solana.PublicKey(c.faucet[ed25519.SeedSize:]) }

// FaucetKey is the key of Faucet.
func (c *Chain) FaucetKey() solana.PrivateKey { return c.faucet }

// GenesisHash identifies the chain. It is random, and kept in the Dir.
func (c *Chain) GenesisHash() solana.Hash {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.ledger.Blocks()[0].Hash
}

func (c *Chain) tip() ledger.Block {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.ledger.Tip()
}

// Slot is the newest block's slot.
func (c *Chain) Slot() uint64 { return c.tip().Slot }

// BlockHeight is the newest block's height.
func (c *Chain) BlockHeight() uint64 { return c.tip().Height }

// LatestBlockhash is the newest blockhash and its lastValidBlockHeight.
func (c *Chain) LatestBlockhash() (solana.Hash, uint64) {
	tip := c.tip()
	return tip.Hash, tip.Height + maxBlockhashAge
}
