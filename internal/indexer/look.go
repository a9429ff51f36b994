package indexer

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/store"
)

// blockhashLifetime is how many blocks a blockhash lasts. They take at least as many slots.
const blockhashLifetime = 150

// look is one flight, and what this pass has learned of it. Each stage takes looks and returns them with more filled in.
type look struct {
	store.Flight

	// status is nil while no node has seen the transaction.
	status *rpc.Status
	// shown means that the status has reached the commitment at which outcomes are recorded.
	shown bool
	// absent means that a node has proven the transaction is not on the finalized chain, and can no longer get there.
	absent bool
	// deadSlot, unless zero, is a finalized slot past the last block that could hold a transaction which has no status.
	deadSlot uint64

	// leased means that this indexer holds the lease to read the landing. under is set with it.
	leased bool
	under  store.SignedUnder

	raw json.RawMessage
	// answered means that a node answered for the transaction, if only with null or with something that does not parse.
	answered bool
}

// locate asks where each flight stands: first by its recent status and then, if it is overdue, in every node's history.
// It can give looks beside an error.
func (ix *Indexer) locate(ctx context.Context, flights []store.Flight, finalizedSlot uint64) ([]look, error) {
	looks := make([]look, len(flights))
	for i, flight := range flights {
		looks[i].Flight = flight
	}
	statuses, _, err := ix.RPC.Statuses(ctx, signaturesOf(looks), false)
	if err != nil {
		ix.Metrics.StageError(metrics.StageLand)
		return nil, err
	}
	for i, status := range statuses {
		looks[i].status = status
	}
	// Only the block height tells whether a blockhash has run out, and it costs a call. A failure leaves it at zero.
	finalized := rpc.Epoch{Slot: finalizedSlot}
	if slices.ContainsFunc(looks, func(l look) bool { return l.status == nil && finalizedSlot > l.SigningSlot+blockhashLifetime }) {
		finalized, err = ix.finality.epoch(ctx)
	}
	overdue, looks := split(looks, func(l look) bool { return l.status == nil && l.overdue(finalized) })
	looks = append(looks, ix.search(ctx, overdue)...)
	for i, l := range looks {
		if l.status == nil && finalized.BlockHeight > l.LastValidHeight {
			looks[i].deadSlot = finalized.Slot
		}
		looks[i].shown = l.status != nil && (l.status.Commitment == rpc.Finalized || l.status.Commitment == ix.RPC.Commitment())
	}
	return looks, err
}

// overdue reports whether the finalized chain has passed the last block that could hold the transaction.
// The block after the last valid height can still take it, hence the strict comparison.
func (l look) overdue(finalized rpc.Epoch) bool {
	if l.LandedSlot > 0 {
		return finalized.Slot >= l.LandedSlot
	}
	return finalized.BlockHeight > l.LastValidHeight
}

func split(looks []look, matches func(look) bool) (matching, others []look) {
	for _, l := range looks {
		if matches(l) {
			matching = append(matching, l)
		} else {
			others = append(others, l)
		}
	}
	return matching, others
}

func flightsOf(looks []look) []store.Flight {
	flights := make([]store.Flight, len(looks))
	for i, l := range looks {
		flights[i] = l.Flight
	}
	return flights
}

func signaturesOf(looks []look) []solana.Signature {
	signatures := make([]solana.Signature, len(looks))
	for i, l := range looks {
		signatures[i] = l.Signature
	}
	return signatures
}
