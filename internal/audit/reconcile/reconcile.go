// Package reconcile holds a wallet's records against the chain, in steps that are each a few RPC calls:
//
//  1. balances.go reads the wallet's SOL and tokens.
//  2. listing.go looks for a record of each transaction of the wallet and its token accounts.
//  3. records.go compares each record with its transaction, and takes its amounts off the balances, which must end at zero.
//
// All that lasts from one step to the next is in the cursor.
package reconcile

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/database"
	"paddock/internal/base/reconciled"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// ErrBadCursor means that no step gave out the cursor.
var ErrBadCursor = errors.New("not a cursor of a reconciliation")

// Reconciler is safe for concurrent use.
type Reconciler struct {
	store    *store.Store
	db       database.DB
	node     *rpc.Client
	registry *chain.Registry
	// thrifty saves RPC calls. It takes amounts from the stored transactions, asking the node only whether and where each
	// landed, and it lists no closed token account. What that misses shows in the balances, though not by name.
	thrifty bool
}

// New makes a reconciler that fetches every transaction.
func New(deps jobs.Deps) *Reconciler {
	return &Reconciler{store: deps.Store, db: database.Of(deps.Store), node: deps.RPC, registry: deps.Registry}
}

type stage int

const (
	readingBalances stage = iota
	listingChain
	comparingLanded
	comparingFailed
	finished
)

// progress is the content of a cursor.
type progress struct {
	Stage stage
	// Left is, for SOL and each mint, the balance less the changes met so far. It wraps around, and holds no zero.
	Left map[string]uint64
	// The balances were read between these slots.
	LowSlot, Slot uint64
	// Unsummable says why the records need not add up to those balances. It is empty if they must.
	Unsummable string
	// Found is set once something is wrong, after which a sum that is off says nothing new.
	Found bool

	// Addresses are the next to list, the first from the signature Before. If there are more, they sort after MoreAfter.
	Addresses []solana.PublicKey
	Before    solana.Signature
	MoreAfter string

	Record *store.HistoryPosition
}

// step is one step under way.
type step struct {
	*Reconciler
	progress
	box    store.Sandbox
	wallet solana.PublicKey
	result reconciled.ReconcileStep
	// calls counts what the node was asked.
	calls int
}

// Step takes the step at a cursor, which is empty for the first.
func (r *Reconciler) Step(ctx context.Context, box store.Sandbox, cursor string) (*reconciled.ReconcileStep, error) {
	s, err := r.take(ctx, box, cursor)
	if err == nil && s.Stage == finished && !s.Found {
		err = r.recheckSoon(ctx, box.ID)
	}
	return &s.result, err
}

func (r *Reconciler) take(ctx context.Context, box store.Sandbox, cursor string) (s *step, err error) {
	s = &step{Reconciler: r, box: box}
	s.result = reconciled.ReconcileStep{Findings: []sandbox.Finding{}, Pending: []sandbox.Finding{}, Notes: []string{}}
	if s.wallet, err = solana.PublicKeyFromBase58(box.Wallet); err != nil {
		return s, fmt.Errorf("the sandbox's wallet: %w", err)
	}
	if cursor != "" {
		text, err := base64.RawURLEncoding.DecodeString(cursor)
		if err != nil || json.Unmarshal(text, &s.progress) != nil || s.Stage <= readingBalances || s.Stage >= finished {
			return s, ErrBadCursor
		}
	}
	if s.Left == nil {
		s.Left = map[string]uint64{}
	}
	switch s.Stage {
	case readingBalances:
		err = s.readBalances(ctx)
	case listingChain:
		err = s.listChain(ctx)
	default:
		err = s.compareRecords(ctx)
	}
	if err != nil {
		return s, err
	}
	if s.Stage == finished {
		s.checkSums()
		return s, nil
	}
	if len(s.Left) > maxSummedMints {
		s.cannotSum("the wallet has held too many tokens at once")
	}
	if s.Unsummable != "" {
		s.Left = nil
	}
	text, err := json.Marshal(s.progress)
	s.result.NextCursor = base64.RawURLEncoding.EncodeToString(text)
	return s, err
}

func (s *step) finding(kind, recordID, signature, format string, args ...any) sandbox.Finding {
	return sandbox.Finding{Kind: kind, RecordID: recordID, SandboxID: s.box.ID.String(), Signature: signature, Detail: fmt.Sprintf(format, args...)}
}

func (s *step) report(kind, recordID, signature, format string, args ...any) {
	s.Found, s.result.Findings = true, append(s.result.Findings, s.finding(kind, recordID, signature, format, args...))
}
