package jobs

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"paddock/chain/rpc"
	"paddock/internal/base/priority"
)

// A blockhash is good for 150 blocks, however long a block takes, so its age is watched in both time and slots.
const (
	blockhashRefreshAge   = time.Second
	blockhashMaxAge       = 5 * time.Second
	blockhashRefreshSlots = 15
	blockhashMaxSlots     = 60
	sharedReadTimeout     = 10 * time.Second
)

// The newest slot that a provider has heard of is up to this far ahead of the confirmed one, and of the finalized one.
const (
	confirmedLagSlots = 4
	finalizedLagSlots = confirmedLagSlots + 32
)

// blockhashes shares one recent blockhash among all actions. It asks the node only while actions need one.
type blockhashes struct {
	node     *rpc.Client
	latest   atomic.Pointer[timedBlockhash]
	fetching singleflight.Group
}

type timedBlockhash struct {
	rpc.Blockhash
	fetched time.Time
}

func (b *blockhashes) get(ctx context.Context) (rpc.Blockhash, error) {
	if latest := b.latest.Load(); latest != nil && time.Since(latest.fetched) < blockhashMaxAge {
		if time.Since(latest.fetched) > blockhashRefreshAge {
			b.refresh(ctx)
		}
		return latest.Blockhash, nil
	}
	return awaitShared[rpc.Blockhash](ctx, b.refresh(ctx))
}

func (b *blockhashes) refresh(ctx context.Context) <-chan singleflight.Result {
	return b.fetching.DoChan("", func() (any, error) {
		// Actions of every tier wait for this one call.
		ctx, cancel := context.WithTimeout(priority.WithTier(context.WithoutCancel(ctx), priority.Owner), sharedReadTimeout)
		defer cancel()
		asked := time.Now()
		blockhash, err := b.node.LatestBlockhash(ctx)
		if err == nil {
			b.latest.Store(&timedBlockhash{blockhash, asked})
		}
		return blockhash, err
	})
}

// reachedSlot gives a slot that the node had reached when it gave the blockhash. Some providers label an answer with
// the newest slot that they have heard of, and would keep a trial waiting that asked for that slot.
func (b *blockhashes) reachedSlot(blockhash rpc.Blockhash) uint64 {
	lag := uint64(confirmedLagSlots)
	if b.node.Commitment() == rpc.Finalized {
		lag = finalizedLagSlots
	}
	return blockhash.Slot - min(blockhash.Slot, lag)
}

// stillGood learns the chain's slot from a trial, and reports whether the blockhash that it used has enough life left.
func (b *blockhashes) stillGood(ctx context.Context, used rpc.Blockhash, slot uint64) bool {
	if slot > used.Slot+blockhashMaxSlots {
		b.discard(used)
		return false
	}
	if latest := b.latest.Load(); latest != nil && slot > latest.Slot+blockhashRefreshSlots {
		b.refresh(ctx)
	}
	return true
}

func (b *blockhashes) discard(used rpc.Blockhash) {
	if latest := b.latest.Load(); latest != nil && latest.Hash == used.Hash {
		b.latest.CompareAndSwap(latest, nil)
	}
}

func awaitShared[T any](ctx context.Context, shared <-chan singleflight.Result) (T, error) {
	select {
	case result := <-shared:
		value, _ := result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
