package backfill

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
)

// A pool of nodes can lose our place several times over.
const maxHistoryRestarts = 5

func isBefore(entry rpc.SignatureInfo, since time.Time) bool {
	return !entry.BlockTime.IsZero() && entry.BlockTime.Before(since)
}

// history yields an address's transactions since a time, in pages, newest first. When a node does not know the cursor, it starts
// again from the newest and passes over the slots that it has finished; the last slot may so be yielded twice.
func history(ctx context.Context, node *rpc.Client, address solana.PublicKey, since time.Time) iter.Seq2[[]rpc.SignatureInfo, error] {
	return func(yield func([]rpc.SignatureInfo, error) bool) {
		var (
			cursor      solana.Signature
			reachedSlot = ^uint64(0)
			restarts    int
		)
		for {
			page, err := nextPage(ctx, node, address, cursor)
			if errors.Is(err, rpc.ErrUnknownCursor) && restarts < maxHistoryRestarts {
				cursor, restarts = solana.Signature{}, restarts+1
				continue
			}
			if err != nil {
				yield(nil, fmt.Errorf("list the transactions of %s: %w", address, err))
				return
			}
			var wanted []rpc.SignatureInfo
			for _, entry := range page {
				if entry.Slot <= reachedSlot && !isBefore(entry, since) {
					wanted = append(wanted, entry)
				}
			}
			if len(wanted) > 0 && !yield(wanted, nil) {
				return
			}
			if len(page) < rpc.MaxSignatures || isBefore(page[len(page)-1], since) {
				return
			}
			last := page[len(page)-1]
			if last.Slot < reachedSlot {
				reachedSlot, restarts = last.Slot, 0
			}
			cursor = last.Signature
		}
	}
}

// nextPage does not take an empty page for the end unless the node knows the cursor: older nodes answer both alike.
func nextPage(ctx context.Context, node *rpc.Client, address solana.PublicKey, cursor solana.Signature) ([]rpc.SignatureInfo, error) {
	page, err := node.Signatures(ctx, address, cursor, solana.Signature{}, rpc.MaxSignatures)
	if err != nil || len(page) > 0 || cursor.IsZero() {
		return page, err
	}
	statuses, _, err := node.Statuses(ctx, []solana.Signature{cursor}, true)
	if err != nil {
		return nil, err
	}
	if statuses[0] == nil {
		return nil, rpc.ErrUnknownCursor
	}
	// The answers may have come from different nodes of a pool, so ask once more.
	return node.Signatures(ctx, address, cursor, solana.Signature{}, rpc.MaxSignatures)
}
