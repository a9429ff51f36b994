package indexer

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"paddock/chain/rpc"
	"paddock/internal/absence"
	"paddock/internal/base/panics"
	"paddock/internal/indexer/landing"
)

// One node that hangs must not use up the time that the chunk needs to record what the others said.
const searchTimeout = 8 * time.Second

// finding is what one node says of one transaction. The zero value means that the node could not tell.
type finding struct {
	status *rpc.Status
	raw    json.RawMessage
	// listed means that the wallet's history has the transaction, though the node gives nothing else of it.
	listed bool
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
			if err := panics.Catch(func() error { return ix.searchNode(ctx, node, looks, findings[i]) }); err != nil {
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
			seen, absent = seen || found.status != nil || found.raw != nil || found.listed, absent || found.absent
			if found.status != nil && (l.status == nil || found.status.Commitment == rpc.Finalized) {
				l.status, l.raw = found.status, found.raw
			}
		}
		l.absent = absent && !seen
		searched[i] = l
	}
	return searched
}

// searchNode fills in one node's findings. Its answers prove absence only because the questions are asked in this order.
func (ix *Indexer) searchNode(ctx context.Context, node *rpc.Client, looks []look, findings []finding) error {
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
	// Then that the node had not pruned the blocks in which it could have landed.
	oldestSlot, err := node.FirstAvailableBlock(ctx)
	var (
		unseen          []look
		unseenPositions []int
	)
	for i, l := range unknown {
		switch {
		case raws[i] != nil:
			findings[positions[i]] = finding{status: statusOf(l, raws[i], finalized, node.Commitment()), raw: raws[i]}
		case err != nil || errs[i] != nil || !l.overdue(finalized) || statusSlot < finalized.Slot || oldestSlot > l.SigningSlot:
		case l.LandedSlot > 0:
			// Taking a landing back needs no more: the action is then sent, and holds its reservation.
			findings[positions[i]].absent = true
		default:
			unseen, unseenPositions = append(unseen, l), append(unseenPositions, positions[i])
		}
	}
	if len(unseen) == 0 {
		return err
	}
	// All of that can fail silently, so last comes the wallet's balance, which cannot.
	verdicts, err := ix.proveByBalance(ctx, node, finalized, unseen)
	for i, verdict := range verdicts {
		findings[unseenPositions[i]] = finding{absent: verdict == nil, listed: errors.Is(verdict, absence.ErrListed)}
		if verdict != nil {
			ix.Logger.Warn("action stays sent: its expiry is not proven", "action", unseen[i].ID, "cause", verdict)
		}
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
