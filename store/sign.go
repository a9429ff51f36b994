package store

import (
	"context"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Candidate is a queued action that has passed its trial.
type Candidate struct {
	ID uuid.UUID
	UsageQuery
	// Budgets are those to lock for it, from its [Terms].
	Budgets []uuid.UUID
}

// Locked is what holds for a candidate while its sandbox is locked.
type Locked struct {
	Terms
	// Usage counts the candidates signed before this one, and is valid only during the callback.
	Usage sandbox.Usage
	// TimeLeft runs to the deadline, by the database's clock.
	TimeLeft time.Duration
	// TrialOutdated means that an action which landed after the trial's slot has been finalized. Its reservation is gone,
	// and the trial's balances do not show it either.
	TrialOutdated bool
	// KeyReplaced means that the agent key which asked has been rotated.
	KeyReplaced bool
	// LockedBudgets are those of the terms' budgets that are locked, with their caps and usage. The rest are not safe to spend from.
	LockedBudgets []sandbox.Budget
}

// Signing is an action's one set of signed bytes, and what it reserves.
type Signing struct {
	Signature       solana.Signature
	Bytes           []byte
	SigningSlot     uint64
	LastValidHeight uint64
	// Trial is the wallet's balance before the trial, from which the proof of an expiry starts.
	Trial WalletBalance
	// RulesRevision is zero for the owner's own withdrawal.
	RulesRevision int
	Withdrawal    bool
	Exit          bool
	Pipeline      string
	StartedAt     time.Time
	Charges       sandbox.Charges
	Debits        sandbox.Debits
	// Worst is the most that the guard found the action able to cost. Its landing is held to that.
	Worst sandbox.Debits
	// Warnings goes on the action's record.
	Warnings []string
}

// Sign locks the candidates' sandboxes and calls decide, in order, for each that is still queued. The signings that
// decide returns are committed together. They may be sent only if Sign returns nil: after an error the commit may or
// may not have happened, and only the rows can tell.
func (s *Store) Sign(ctx context.Context, candidates []Candidate, decide func(index int, locked Locked) *Signing) error {
	programSet, err := s.saveProgramSet(ctx)
	if err != nil {
		return err
	}
	err = s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		reads.Queue(lockSandboxesSQL, sandboxesOf(candidates))
		return planSigning(reads, candidates, programSet, decide)
	})
	if err != nil {
		return fmt.Errorf("sign actions: %w", err)
	}
	return nil
}

// SignUnlessLocked is [Store.Sign], but does not hold up the rest for a sandbox that someone else keeps locked.
// It gives the indexes of the candidates that it skipped for that reason. They stay queued.
func (s *Store) SignUnlessLocked(ctx context.Context, candidates []Candidate, decide func(index int, locked Locked) *Signing) (skipped []int, err error) {
	programSet, err := s.saveProgramSet(ctx)
	if err != nil {
		return nil, err
	}
	err = s.inTxSkippingHeld(ctx, sandboxesOf(candidates), func(reads *pgx.Batch, held map[uuid.UUID]bool) writeStep {
		var taken []int
		skipped = nil
		for i, candidate := range candidates {
			if held[candidate.SandboxID] {
				skipped = append(skipped, i)
			} else {
				taken = append(taken, i)
			}
		}
		return planSigning(reads, column(taken, func(i int) Candidate { return candidates[i] }), programSet,
			func(i int, locked Locked) *Signing { return decide(taken[i], locked) })
	})
	if err != nil {
		return nil, fmt.Errorf("sign actions: %w", err)
	}
	return skipped, nil
}

func sandboxesOf(candidates []Candidate) []uuid.UUID {
	return column(candidates, func(c Candidate) uuid.UUID { return c.SandboxID })
}

// planSigning needs the locks of the candidates' sandboxes to be queued already.
func planSigning(reads *pgx.Batch, candidates []Candidate, programSet int64, decide func(index int, locked Locked) *Signing) writeStep {
	queued := queueCandidates(reads, candidates)
	usages := queueUsageReads(reads, column(candidates, func(c Candidate) UsageQuery { return c.UsageQuery }))
	budgets := queueBudgetLocks(reads, candidates)

	return func(writes *pgx.Batch) {
		var signed signedRows
		for i, candidate := range candidates {
			row, isQueued := queued[candidate.ID]
			if !isQueued {
				continue
			}
			used := usages[candidate.SandboxID]
			locked := Locked{Terms: row.terms, TimeLeft: row.timeLeft, KeyReplaced: row.keyReplaced,
				TrialOutdated: row.terms.finalizedSlot > candidate.TrialSlot, Usage: used.forQuery(candidate.UsageQuery),
				LockedBudgets: budgets.among(row.terms.Budgets)}
			if signing := decide(i, locked); signing != nil {
				// One batch can hold the same action twice.
				delete(queued, candidate.ID)
				signed.add(candidate.ID, signing, used)
				budgets.reserve(row.terms.Budgets, signing.Charges[sandbox.MeterOutflow])
			}
		}
		signed.queue(writes, programSet)
		budgets.queueWrites(writes)
	}
}

type queuedRow struct {
	keyReplaced bool
	terms       Terms
	timeLeft    time.Duration
}

// queueCandidates locks the actions too, since rejecting one does not take its sandbox's lock.
func queueCandidates(batch *pgx.Batch, candidates []Candidate) map[uuid.UUID]queuedRow {
	queued := make(map[uuid.UUID]queuedRow, len(candidates))
	batch.Queue(`
		SELECT access.id, access.deadline - clock_timestamp(),
			coalesce(access.key_hash <> (SELECT key_hash FROM agents WHERE id = access.agent_id), false),`+termsColumns+`
		FROM (SELECT id, sandbox_id, agent_id, key_hash, status, deadline FROM actions WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE OFFSET 0) access`+termsJoins+`
		WHERE access.status = 'queued'`, column(candidates, func(c Candidate) uuid.UUID { return c.ID }),
	).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			var (
				id  uuid.UUID
				row queuedRow
			)
			if err := rows.Scan(append([]any{&id, &row.timeLeft, &row.keyReplaced}, row.terms.targets()...)...); err != nil {
				return err
			}
			queued[id] = row
		}
		return rows.Err()
	})
	return queued
}

// signedRows holds a batch's signings. Reservations lie end to end in meters and amounts; starts and ends bound each.
type signedRows struct {
	ids      []uuid.UUID
	signings []*Signing
	meters   []string
	amounts  []uint64
	starts   []int
	ends     []int
}

func (r *signedRows) add(id uuid.UUID, signing *Signing, used *sandboxUsage) {
	r.ids, r.signings, r.starts = append(r.ids, id), append(r.signings, signing), append(r.starts, len(r.meters)+1)
	reserve := func(meter string, amount sandbox.Amount) {
		if amount > 0 {
			r.meters, r.amounts = append(r.meters, meter), append(r.amounts, uint64(amount))
			used.hold(meter, amount, unreleased)
		}
	}
	for meter, amount := range signing.Charges {
		reserve(string(meter), amount)
	}
	for mint, amount := range signing.Debits {
		reserve(balancePrefix+mint, amount)
	}
	r.ends = append(r.ends, len(r.meters))
}

func (r *signedRows) queue(batch *pgx.Batch, programSet int64) {
	if len(r.ids) == 0 {
		return
	}
	batch.Queue(`
		WITH signed AS (
			UPDATE actions a SET status = 'sent', next_attempt_at = NULL, queue = NULL,
				signature = new.signature_text, pipeline = new.pipeline, started_at = new.started_at, signed_at = statement_timestamp(),
				rules_revision = new.revision, worst_case = new.worst_case, warnings = new.warnings, program_set = nullif($18::bigint, 0)
			FROM unnest($1::uuid[], $2::text[], $3::text[], $4::timestamptz[], $5::bytea[], $6::bytea[], $7::bigint[], $8::bigint[],
				$9::integer[], $10::boolean[], $11::integer[], $12::integer[], $16::json[], $17::json[], $19::bigint[], $20::numeric[], $21::boolean[])
				new (id, signature_text, pipeline, started_at, signature, bytes, signing_slot, last_valid_height, revision, withdrawal, first, last,
					worst_case, warnings, trial_slot, trial_lamports, is_exit)
			WHERE a.id = new.id AND a.id = ANY($1)
			RETURNING a.sandbox_id, a.created_at, a.deadline, a.signed_at, new.*
		), claimed AS (
			INSERT INTO signatures SELECT signature_digest(sandbox_id, signature_text), id, created_at FROM signed
		)
		INSERT INTO in_flight (action_id, sandbox_id, signature, signed_bytes, signed_at, deadline, signing_slot, last_valid_height,
			rules_revision, withdrawal, reserved_meters, reserved_amounts, resend_at, check_at, trial_slot, trial_lamports, is_exit)
		SELECT id, sandbox_id, signature, bytes, signed_at, deadline, signing_slot, last_valid_height, revision, withdrawal,
			coalesce(($13::text[])[first:last], '{}'), coalesce(($14::numeric[])[first:last], '{}'), signed_at + $15::interval, signed_at,
			trial_slot, trial_lamports, is_exit
		FROM signed`,
		r.ids,
		column(r.signings, func(s *Signing) string { return s.Signature.String() }),
		column(r.signings, func(s *Signing) string { return s.Pipeline }),
		column(r.signings, func(s *Signing) time.Time { return s.StartedAt }),
		column(r.signings, func(s *Signing) []byte { return s.Signature[:] }),
		column(r.signings, func(s *Signing) []byte { return s.Bytes }),
		column(r.signings, func(s *Signing) uint64 { return s.SigningSlot }),
		column(r.signings, func(s *Signing) uint64 { return s.LastValidHeight }),
		column(r.signings, func(s *Signing) int { return s.RulesRevision }),
		column(r.signings, func(s *Signing) bool { return s.Withdrawal }),
		r.starts, r.ends, r.meters, r.amounts, resendInterval,
		column(r.signings, func(s *Signing) []byte { return jsonUnlessEmpty(s.Worst) }),
		column(r.signings, func(s *Signing) []byte { return jsonUnlessEmpty(s.Warnings) }), programSet,
		column(r.signings, func(s *Signing) uint64 { return s.Trial.Slot }),
		column(r.signings, func(s *Signing) uint64 { return s.Trial.Lamports }),
		column(r.signings, func(s *Signing) bool { return s.Exit }))
}
