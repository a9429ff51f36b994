package indexer

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"paddock/chain/rpc"
	"paddock/internal/base/panics"
	"paddock/internal/indexer/landing"
)

// One node that hangs must not use up the time that the chunk needs to record what the others said.
const searchTimeout = 8 * time.Second

// finding is what one node says of one transaction. The zero value means that the node could not tell.
type finding struct {
	status *rpc.Status
	raw    json.RawMessage
	absent bool
}

// search asks every node's history about overdue flights that have no recent status.
// A flight is absent when one node proves it and none has seen it.
func (ix *Indexer) search(ctx context.Context, looks []look) []look {
	if len(looks) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	nodes := ix.RPC.Endpoints()
	findings := make([][]finding, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		findings[i] = make([]finding, len(looks))
		asking.Go(func() {
			if err := panics.Catch(func() error { return searchNode(ctx, node, looks, findings[i]) }); err != nil {
				ix.Logger.Warn("searching a node's history failed", "endpoint", i, "error", err)
			}
		})
	}
	asking.Wait()

	searched := make([]look, len(looks))
	for i, l := range looks {
		var seen, absent bool
		for _, byNode := range findings {
			found := byNode[i]
			seen, absent = seen || found.status != nil || found.raw != nil, absent || found.absent
			if found.status != nil && (l.status == nil || found.status.Commitment == rpc.Finalized) {
				l.status, l.raw = found.status, found.raw
			}
		}
		l.absent = absent && !seen
		searched[i] = l
	}
	return searched
}

// searchNode fills in one node's findings. A null proves absence only because the questions are asked in this order.
func searchNode(ctx context.Context, node *rpc.Client, looks []look, findings []finding) error {
	// First, how far this node's finalized chain goes.
	finalized, err := node.Epoch(ctx, rpc.Finalized)
	if err != nil {
		return err
	}
	// Then the status, from a slot at least that far on: one URL can be a pool of nodes.
	statuses, statusSlot, err := node.Statuses(ctx, signaturesOf(looks), true)
	if err != nil {
		return err
	}
	// A failure of the node's storage also reads as a null status, so ask for the transaction itself.
	var (
		unknown   []look
		positions []int
	)
	for i, status := range statuses {
		if findings[i].status = status; status == nil {
			unknown, positions = append(unknown, looks[i]), append(positions, i)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	raws, errs := node.Transactions(ctx, signaturesOf(unknown))
	// Last, that the node had not pruned the blocks in which it could have landed.
	oldestSlot, err := node.FirstAvailableBlock(ctx)
	for i, l := range unknown {
		if raws[i] != nil {
			findings[positions[i]] = finding{status: statusOf(l, raws[i], finalized, node.Commitment()), raw: raws[i]}
			continue
		}
		findings[positions[i]].absent = err == nil && errs[i] == nil &&
			l.overdue(finalized) && statusSlot >= finalized.Slot && oldestSlot <= l.SigningSlot
	}
	return err
}

// statusOf works out the status that the node failed to give, or nil if the transaction cannot be read.
func statusOf(l look, raw json.RawMessage, finalized rpc.Epoch, commitment string) *rpc.Status {
	trace, err := landing.Parse(raw, l.Signature.String())
	if err != nil {
		return nil
	}
	if trace.Slot <= finalized.Slot {
		commitment = rpc.Finalized
	}
	return &rpc.Status{Slot: trace.Slot, Err: trace.Err, Commitment: commitment}
}
