package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/jackc/pgx/v5"

	"paddock/chain/rpc"
	"paddock/sandbox"
)

const (
	listingsPerStep = 8
	// overdue is the age at which a transaction is missing, even if the deposit watcher has yet to reach it.
	overdue = 24 * time.Hour
)

func (s *step) listChain(ctx context.Context) error {
	listings := listingsPerStep
	if s.thrifty {
		listings = 1
	}
	if len(s.Addresses) == 0 && s.MoreAfter != "" {
		open, err := s.tokenAccounts(ctx, func(uint64) {})
		if err != nil {
			return err
		}
		if err := s.queueAddresses(ctx, open); err != nil {
			return err
		}
	}
	for ; listings > 0 && len(s.Addresses) > 0; listings-- {
		s.calls++
		entries, err := s.node.Signatures(ctx, s.Addresses[0], s.Before, solana.Signature{}, rpc.MaxSignatures)
		if errors.Is(err, rpc.ErrUnknownCursor) {
			s.result.Notes = append(s.result.Notes, fmt.Sprintf("The node lost its place in the history of %s, so older transactions were not listed.", s.Addresses[0]))
		} else if err != nil {
			return err
		}
		if err := s.lookForRecords(ctx, s.Addresses[0], entries); err != nil {
			return err
		}
		if len(entries) == rpc.MaxSignatures {
			s.Before = entries[len(entries)-1].Signature
		} else {
			s.Addresses, s.Before = s.Addresses[1:], solana.Signature{}
		}
	}
	if len(s.Addresses) == 0 && s.MoreAfter == "" {
		s.Stage = comparingLanded
	}
	return nil
}

// claim is what the database has under a signature: the record that holds it, if that still exists.
type claim struct {
	Signature, RecordID string
	// Status is empty if the record is gone.
	Status sandbox.Status
	// Carried is the signature that the record shows.
	Carried string
	// Retired means that retention has exported the record's month.
	Retired bool
}

func (s *step) claims(ctx context.Context, signatures []string) (map[string]claim, error) {
	rows, _ := s.db.Query(ctx, `
		SELECT wanted.signature, s.action_id::text, coalesce(a.status, ''), coalesce(a.signature, ''),
			a.status IS NULL AND EXISTS (SELECT FROM history_exports WHERE s.created_at >= starts_at AND s.created_at < ends_at)
		FROM unnest($2::text[]) wanted (signature),
			LATERAL (SELECT * FROM signatures WHERE digest = signature_digest($1, wanted.signature) OFFSET 0) s
			LEFT JOIN LATERAL (
				SELECT status, signature FROM records WHERE id = s.action_id AND created_at = s.created_at AND sandbox_id = $1 OFFSET 0) a ON true`,
		s.box.ID, signatures)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[claim])
	if err != nil {
		return nil, fmt.Errorf("look up signatures: %w", err)
	}
	claims := make(map[string]claim, len(found))
	for _, c := range found {
		claims[c.Signature] = c
	}
	return claims, nil
}

func (s *step) lookForRecords(ctx context.Context, address solana.PublicKey, entries []rpc.SignatureInfo) error {
	if len(entries) == 0 {
		return nil
	}
	// This is read first: the watcher stores a record before it notes how far it has come.
	var scannedSlot *uint64
	err := s.db.QueryRow(ctx, `SELECT (SELECT scanned_slot FROM watched_addresses WHERE address = $1 AND sandbox_id = $2)`,
		address.String(), s.box.ID).Scan(&scannedSlot)
	if err != nil {
		return fmt.Errorf("read how far deposits are recorded: %w", err)
	}
	signatures := make([]string, len(entries))
	for i, entry := range entries {
		signatures[i] = entry.Signature.String()
	}
	claims, err := s.claims(ctx, signatures)
	if err != nil {
		return err
	}
	pending := len(s.result.Pending)
	for i, entry := range entries {
		c, claimed := claims[signatures[i]]
		settled := entry.Commitment == rpc.Finalized && c.Status != sandbox.StatusSent
		if entry.Slot <= s.Slot && (!settled || entry.Slot > s.LowSlot) {
			s.cannotSum(busy)
		}
		switch {
		case !settled:
		case !claimed:
			s.unrecorded(entry, scannedSlot != nil && entry.Slot > *scannedSlot)
		case c.Retired:
			s.cannotSum("retention has moved some of them to a file")
		case c.Status == "":
			s.report("missing", c.RecordID, c.Signature, "The transaction in slot %d had this record, which is gone.", entry.Slot)
		case c.Status != sandbox.StatusLanded && c.Status != sandbox.StatusFailed:
			s.report("differs", c.RecordID, c.Signature, "status: recorded %s, but it is on chain in slot %d.", c.Status, entry.Slot)
		case c.Carried != c.Signature:
			s.report("differs", c.RecordID, c.Signature, "signature: recorded %q.", c.Carried)
		}
	}
	if len(s.result.Pending) == pending {
		return nil
	}
	if _, err := s.db.Exec(ctx, `
		UPDATE watched_addresses SET changed = true, scan_at = least(scan_at, now()) WHERE address = $1 AND sandbox_id = $2`, address.String(), s.box.ID); err != nil {
		return fmt.Errorf("ask for a scan of deposits: %w", err)
	}
	return nil
}

func (s *step) unrecorded(entry rpc.SignatureInfo, watcherIsBehind bool) {
	const detail = "The transaction in slot %d has no record. `indexer backfill --import` adds it."
	if !watcherIsBehind || !entry.BlockTime.IsZero() && time.Since(entry.BlockTime) > overdue {
		s.report("missing", "", entry.Signature.String(), detail, entry.Slot)
		return
	}
	s.cannotSum("a deposit is not yet recorded")
	s.result.Pending = append(s.result.Pending, s.finding("missing", "", entry.Signature.String(), detail, entry.Slot))
}
