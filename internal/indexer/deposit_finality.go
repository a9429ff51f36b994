package indexer

import (
	"context"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/chain/rpc"
	"paddock/internal/base/database"
)

const depositInterval = 2 * time.Second

// finalizeDeposits follows the deposits that were recorded while only confirmed. The record of one whose fork was dropped
// is deleted, and its wallet is searched again from that slot, in case it has landed in another.
func (ix *Indexer) finalizeDeposits(ctx context.Context) (more bool, err error) {
	db := database.Of(ix.Store)
	type deposit struct {
		ID        uuid.UUID
		Signature string
		Slot      uint64
	}
	rows, _ := db.Query(ctx, `SELECT action_id, signature, slot FROM unfinalized_deposits ORDER BY slot LIMIT $1`, chunkSize)
	deposits, err := pgx.CollectRows(rows, pgx.RowToStructByPos[deposit])
	if err != nil || len(deposits) == 0 {
		return false, err
	}
	finalizedSlot, err := ix.finality.slot(ctx)
	if err != nil || finalizedSlot < deposits[0].Slot {
		return false, err
	}
	signatures := make([]solana.Signature, len(deposits))
	for i, d := range deposits {
		if signatures[i], err = solana.SignatureFromBase58(d.Signature); err != nil {
			return false, fmt.Errorf("the signature of deposit %s: %w", d.ID, err)
		}
	}
	statuses, nodeSlot, err := ix.RPC.Statuses(ctx, signatures, true)
	if err != nil || nodeSlot < finalizedSlot {
		return false, err
	}
	var final, dropped []uuid.UUID
	for i, d := range deposits {
		if stands := statuses[i] != nil && statuses[i].Slot == d.Slot; stands && statuses[i].Commitment == rpc.Finalized {
			final = append(final, d.ID)
		} else if !stands && d.Slot <= finalizedSlot {
			dropped = append(dropped, d.ID)
		}
	}
	_, err = db.Exec(ctx, `
		WITH ended AS (DELETE FROM unfinalized_deposits WHERE action_id = ANY($1) OR action_id = ANY($2) RETURNING *),
		gone AS (DELETE FROM history WHERE id = ANY($2) AND id IN (SELECT action_id FROM ended) RETURNING sandbox_id, signature, slot),
		forgotten AS (DELETE FROM signatures WHERE digest = ANY(ARRAY(SELECT signature_digest(sandbox_id, signature) FROM gone)))
		UPDATE watched_addresses w SET scanned_slot = least(w.scanned_slot, g.slot - 1), changed = true, scan_at = now()
		FROM (SELECT sandbox_id, min(slot) AS slot FROM gone GROUP BY 1) g WHERE w.sandbox_id = g.sandbox_id`, final, dropped)
	return len(final)+len(dropped) == chunkSize, err
}
