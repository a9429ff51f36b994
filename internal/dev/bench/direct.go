package bench

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/fastjson"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	directSenders      = 256
	directReaders      = 8
	directChunk        = 256
	directUnitLimit    = 200_000
	directPollInterval = 100 * time.Millisecond
	// A transaction that has not landed this long after the last send never will.
	directPatience = time.Minute
)

// direct is the bare client: it simulates, signs, sends and reads, with no API, queue, guard or database.
// It has the pipeline's own RPC transport and signing code, and its instructions are built before the clock starts.
type direct struct {
	node      *rpc.Client
	wallets   []directWallet
	blockhash atomic.Pointer[solana.Hash]
}

type directWallet struct {
	key     ed25519.PrivateKey
	address solana.PublicKey
	// first may create a token account, which later actions find in place.
	first, later []solana.Instruction
	hasLanded    atomic.Bool
}

func (r *run) measureDirect(ctx context.Context, report *Report) error {
	defer r.freezeServices()()
	node, err := rpc.New(rpc.Config{URLs: []string{r.stack.RPCURL}, Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer node.Close()
	d := &direct{node: node}
	if err := d.prepare(ctx, r.work, r.Sandboxes); err != nil {
		return err
	}
	if err := d.refreshBlockhash(ctx); err != nil {
		return err
	}
	report.DirectSingleActionMs, err = r.timeToSend(ctx, func(ctx context.Context, i int) error {
		_, err := d.send(ctx, i)
		return err
	})
	if err != nil {
		return err
	}

	started := time.Now()
	sent := make(chan directSend, r.Actions)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(sent)
		return inParallel(ctx, r.Actions, directSenders*(1+int(r.RPCLatency/(20*time.Millisecond))), func(ctx context.Context, i int) error {
			signature, err := d.send(ctx, i)
			sent <- directSend{signature, &d.wallets[i%len(d.wallets)]}
			return err
		})
	})
	group.Go(func() error { return d.readAll(ctx, sent, r.Actions) })
	err = group.Wait()
	report.DirectPerSecond = float64(r.Actions) / time.Since(started).Seconds()
	return err
}

func (d *direct) prepare(ctx context.Context, work *workload, wallets int) error {
	registry, err := chain.LoadRegistry("")
	if err != nil {
		return err
	}
	action, err := sandbox.ParseAction(work.action)
	if err != nil {
		return err
	}
	builder := chain.NewBuilder(registry, d.node)
	d.wallets = make([]directWallet, wallets)
	addresses := make([]solana.PublicKey, wallets)
	err = inParallel(ctx, wallets, directSenders, func(ctx context.Context, i int) (err error) {
		key := solana.NewWallet().PrivateKey
		w := &d.wallets[i]
		w.key, w.address = ed25519.PrivateKey(key), key.PublicKey()
		w.first, err = builder.Plan(ctx, chain.PlanRequest{Action: action, Wallet: w.address, Owner: work.owner})
		if err == nil {
			w.later = w.first[len(w.first)-1:]
		}
		addresses[i] = w.address
		return err
	})
	if err != nil {
		return err
	}
	return work.fund(addresses...)
}

func (d *direct) refreshBlockhash(ctx context.Context) error {
	latest, err := d.node.LatestBlockhash(ctx)
	if err == nil {
		d.blockhash.Store(&latest.Hash)
	}
	return err
}

func (d *direct) send(ctx context.Context, i int) (signature solana.Signature, err error) {
	wallet := &d.wallets[i%len(d.wallets)]
	instructions := wallet.first
	if wallet.hasLanded.Load() {
		instructions = wallet.later
	}
	unsigned, err := chain.Compile(instructions, chain.Envelope{Payer: wallet.address, Blockhash: *d.blockhash.Load(), Memo: jobs.Memo(uuid.New()), UnitLimit: directUnitLimit})
	if err != nil {
		return signature, err
	}
	result, err := d.node.Simulate(ctx, unsigned.Wire(signature), nil, 0)
	if err != nil {
		return signature, err
	}
	var trial struct{ Value struct{ Err any } }
	if err := fastjson.Unmarshal(result, &trial); err != nil || trial.Value.Err != nil {
		return signature, fmt.Errorf("a simulation failed: %.500s", result)
	}
	copy(signature[:], ed25519.Sign(wallet.key, unsigned.Message))
	return signature, d.node.Send(ctx, unsigned.Wire(signature))
}

type directSend struct {
	signature solana.Signature
	wallet    *directWallet
}

// readAll polls statuses in batches and reads each landing's fee, until count have been read.
func (d *direct) readAll(ctx context.Context, sent <-chan directSend, count int) error {
	ticker := time.NewTicker(directPollInterval)
	defer ticker.Stop()
	var (
		pending  []directSend
		lastHash solana.Hash
	)
	for progressed := time.Now(); count > 0; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := d.refreshBlockhash(ctx); err != nil {
			return err
		}
		// Without a new block there is nothing new to ask about.
		if hash := *d.blockhash.Load(); hash == lastHash {
			continue
		}
		lastHash = *d.blockhash.Load()
		for len(sent) > 0 {
			pending = append(pending, <-sent)
		}
		waiting, err := d.readLanded(ctx, pending)
		if err != nil {
			return err
		}
		if len(waiting) < len(pending) {
			count, progressed = count-len(pending)+len(waiting), time.Now()
		} else if time.Since(progressed) > directPatience {
			return fmt.Errorf("%d transactions did not land", count)
		}
		pending = waiting
	}
	return nil
}

// readLanded reads those that have landed, and gives the rest.
func (d *direct) readLanded(ctx context.Context, pending []directSend) ([]directSend, error) {
	chunks := slices.Collect(slices.Chunk(pending, directChunk))
	waiting := make([][]directSend, len(chunks))
	err := inParallel(ctx, len(chunks), directReaders, func(ctx context.Context, c int) error {
		signatures := make([]solana.Signature, len(chunks[c]))
		for i, send := range chunks[c] {
			signatures[i] = send.signature
		}
		statuses, _, err := d.node.Statuses(ctx, signatures, false)
		var landed []solana.Signature
		for i, status := range statuses {
			if status == nil || status.Commitment == "processed" {
				waiting[c] = append(waiting[c], chunks[c][i])
				continue
			}
			chunks[c][i].wallet.hasLanded.Store(true)
			landed = append(landed, signatures[i])
		}
		raws, errs := d.node.Transactions(ctx, landed)
		for _, raw := range raws {
			var read struct {
				Meta struct {
					Fee uint64
					Err any
				}
			}
			if err := fastjson.Unmarshal(raw, &read); err != nil || read.Meta.Fee == 0 || read.Meta.Err != nil {
				errs = append(errs, fmt.Errorf("a transaction failed or could not be read: %.500s", raw))
				break
			}
		}
		return errors.Join(append(errs, err)...)
	})
	return slices.Concat(waiting...), err
}
