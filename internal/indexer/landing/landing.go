// Package landing judges and decodes a transaction that is on chain. The indexer and backfill both read through it,
// so a landing gets the same verdict whenever it is read.
package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/base/panics"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// Transaction is a landed transaction of one sandbox.
type Transaction struct {
	ActionID, SandboxID uuid.UUID
	Trace               *chain.Trace
	Raw                 json.RawMessage
}

// Parse reads the node's answer for a signature.
func Parse(raw json.RawMessage, signature string) (*chain.Trace, error) {
	trace, err := panics.Value(func() (*chain.Trace, error) { return chain.ParseTransaction(raw) })
	if err != nil {
		return nil, err
	}
	if trace.Signature.String() != signature {
		return nil, errors.New("the node gave another transaction")
	}
	return trace, nil
}

// Reader turns transactions into what the store records. It is safe for concurrent use.
type Reader struct {
	deps     jobs.Deps
	programs *programSets
	// describe is a field so that a test can make it panic.
	describe func(*chain.Trace, solana.PublicKey) sandbox.Effects
}

// NewReader makes a reader. It uses neither Redis nor a node.
func NewReader(deps jobs.Deps) *Reader {
	deps.Logger = cmp.Or(deps.Logger, slog.New(slog.DiscardHandler))
	return &Reader{deps: deps, programs: newProgramSets(deps), describe: deps.Registry.Describe}
}

// Read judges an action's transaction and then decodes it, so that no fault of the decoder can hide a violation.
// After an error the landing is not judged, and must be read again.
func (r *Reader) Read(ctx context.Context, tx Transaction, under store.SignedUnder) (store.Landing, error) {
	wallet, err := solana.PublicKeyFromBase58(under.Terms.Wallet)
	if err != nil {
		return store.Landing{}, fmt.Errorf("the sandbox's wallet: %w", err)
	}
	found, err := panics.Value(func() (judgement, error) { return r.judge(ctx, tx, under) })
	if err != nil {
		return store.Landing{}, fmt.Errorf("judge the landing: %w", err)
	}
	landing := r.Decode(tx, wallet)
	reading := landing.Reading
	reading.Violation, reading.Spent = found.violation, found.spent
	reading.Bought, reading.Disposed, reading.Kept = found.verdict.Bought, found.verdict.Disposed, found.verdict.Kept
	return landing, nil
}

// Decode describes a transaction without judging it. If the decoder panics, the reading holds the fee alone and is
// marked undecoded, for backfill to complete.
func (r *Reader) Decode(tx Transaction, wallet solana.PublicKey) store.Landing {
	reading := &store.Reading{Raw: tx.Raw, Effects: sandbox.Effects{NetworkFeeLamports: new(sandbox.Amount(tx.Trace.Fee))}}
	landing := store.Landing{ID: tx.ActionID, SandboxID: tx.SandboxID, Slot: tx.Trace.Slot, Error: r.ErrorText(tx.Trace), Reading: reading}
	if err := panics.Catch(func() error { reading.Effects = r.describe(tx.Trace, wallet); return nil }); err != nil {
		reading.Undecoded = true
		r.deps.Metrics.DecodeFailure()
		r.deps.Logger.Error("landing not decoded", "action", tx.ActionID, "error", err)
	}
	return landing
}

// ErrorText says why a transaction failed, in the node's own words if decoding them panics.
func (r *Reader) ErrorText(trace *chain.Trace) string {
	text, err := panics.Value(func() (string, error) { return r.deps.Registry.ErrorText(trace), nil })
	if err != nil {
		return string(trace.Err)
	}
	return text
}

// ReportViolation counts and logs a violation. Call it once the store has recorded it.
func (r *Reader) ReportViolation(actionID, sandboxID uuid.UUID, violation *sandbox.Refusal) {
	r.deps.Metrics.LandingViolation()
	r.deps.Logger.Error("landing broke the rules: sandbox paused", "action", actionID, "sandbox", sandboxID, "code", violation.Code)
}
