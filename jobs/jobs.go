// Package jobs takes an action from request to chain: it accepts and enqueues it, then builds, simulates, guards,
// signs and sends it, and recovers what a fault interrupts. Postgres is the truth; Redis carries only ids.
package jobs

import (
	"log/slog"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/baseline"
	"paddock/internal/base/metrics"
	"paddock/store"
)

// Deps is what every part of the pipeline is built on. The caller opens and closes each.
type Deps struct {
	Store    *store.Store
	Redis    redis.UniversalClient
	RPC      *rpc.Client
	Registry *chain.Registry
	// Cluster is the chain's genesis hash, which signed rules name.
	Cluster string
	// Delivery, Jupiter, Metrics and Logger may be nil.
	Delivery *Delivery
	Jupiter  *Jupiter
	Metrics  *metrics.Metrics
	Logger   *slog.Logger
}

func (d Deps) withDefaults() Deps {
	if d.Logger == nil {
		d.Logger = slog.New(slog.DiscardHandler)
	}
	return d
}

// Signer holds the key of each sandbox, known by its owner and name.
type Signer interface {
	Address(owner solana.PublicKey, name string) solana.PublicKey
	Sign(owner solana.PublicKey, name string, message []byte) solana.Signature
}

// MemoPrefix starts the memo of every transaction that Paddock sends.
const MemoPrefix = baseline.MemoPrefix

// Memo is the text that an action's transaction carries. It keeps the transactions of equal actions apart,
// and lets a restore find the action on chain.
func Memo(actionID uuid.UUID) string { return MemoPrefix + actionID.String() }
