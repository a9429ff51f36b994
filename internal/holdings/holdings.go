// Package holdings keeps snapshots of what each sandbox has. A read refreshes a stale one, and the indexer takes
// one after landings so that totals and charts follow without any reader. An idle sandbox costs no RPC call.
package holdings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/batch"
	"paddock/internal/base/metrics"
	"paddock/sandbox"
	"paddock/store"
)

// The defaults of Config.
const (
	DefaultRetention = 30 * 24 * time.Hour
	DefaultMaxAge    = 2 * time.Second
	DefaultInterval  = 20 * time.Second
)

const (
	refreshTimeout = 30 * time.Second
	// snapshotPatience is how long a read waits for the chain before it settles for the last snapshot.
	snapshotPatience = 10 * time.Second
	chartSpans       = 500
	// crowdedTokens is the number of tokens past which a wallet is too costly to read again at every slot.
	crowdedTokens = 200
)

// Config tunes the service. A zero field takes its default.
type Config struct {
	// Retention is how long balance points are kept. A negative one keeps them for ever.
	Retention time.Duration
	// MaxAge is the age past which a read no longer trusts a snapshot on the wallet's balance alone.
	MaxAge time.Duration
	// Interval is the least time between two background snapshots of one sandbox.
	Interval time.Duration
	Logger   *slog.Logger
}

// Service reads and keeps snapshots. It is safe for concurrent use, and several may share a database.
type Service struct {
	store   *store.Store
	node    *rpc.Client
	metrics *metrics.Metrics
	config  Config
	// live serves readers; background spends only the RPC budget that they and the pipeline leave.
	live, background source
	// positionPrograms holds the ids of the programs whose policies name position accounts.
	positionPrograms []string
	refreshes        singleflight.Group
	wallets          batch.Group[store.SnapshotState, store.Snapshot]
	polled           *lru.Cache[uuid.UUID, *polled]
	checks           batch.Group[*search, uint64]
}

// New makes a service. It starts nothing.
func New(st *store.Store, node *rpc.Client, registry *chain.Registry, m *metrics.Metrics, config Config) *Service {
	config.Retention = cmp.Or(config.Retention, DefaultRetention)
	config.MaxAge = cmp.Or(config.MaxAge, DefaultMaxAge)
	config.Interval = cmp.Or(config.Interval, DefaultInterval)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Service{store: st, node: node, metrics: m, config: config}
	s.live = source{node: patient{node}, registry: registry, mints: newMintCache(config.MaxAge)}
	s.background = s.live
	s.background.node = patient{node.Background()}
	s.wallets.Run = s.refreshSol
	s.polled, _ = lru.New[uuid.UUID, *polled](polledSandboxes) // It fails only for a size below one.
	s.checks.Run, s.checks.Pace = s.checkTogether, checkPace
	for _, program := range registry.Programs() {
		if policy := program.Policy(); policy != nil && len(policy.Positions) > 0 {
			s.positionPrograms = append(s.positionPrograms, program.ID.String())
		}
	}
	return s
}

// Read gives a sandbox's holdings as they are now; a crowded wallet's tokens can be MaxAge old, but never older than
// its last landing. When the chain cannot be read it gives the last snapshot, marked stale, or an error if there is none.
func (s *Service) Read(ctx context.Context, sandboxID uuid.UUID, includeRaw bool) (*sandbox.Holdings, error) {
	stored, err := s.store.Snapshot(ctx, sandboxID, s.positionPrograms)
	if err != nil {
		return nil, err
	}
	waiting, cancel := withPatience(ctx, snapshotPatience, stored.Age)
	defer cancel()
	current, err := s.isCurrent(waiting, stored)
	if current {
		return present(stored, includeRaw), nil
	}
	if err == nil {
		err = s.refreshShared(waiting, stored)
	}
	if err != nil {
		if stored.Age == nil || ctx.Err() != nil {
			return nil, fmt.Errorf("read holdings: %w", err)
		}
		holdings := present(stored, includeRaw)
		holdings.Stale = true
		holdings.Warnings = append(holdings.Warnings, fmt.Sprintf("The chain could not be read, so this snapshot is %s old.", stored.Age.Round(time.Second)))
		return holdings, nil
	}
	if stored, err = s.store.Snapshot(ctx, sandboxID, nil); err != nil {
		return nil, err
	}
	return present(stored, includeRaw), nil
}

// withPatience bounds the wait for the chain when something stored, of a known age, can be given instead.
func withPatience(ctx context.Context, patience time.Duration, storedAge *time.Duration) (context.Context, context.CancelFunc) {
	if storedAge == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}

// isCurrent reports whether a snapshot needs no refresh. A polled sandbox's is checked, and then dated to the check.
// For another young one it asks for the wallet's balance, which costs a share of one call and tells whether the chain
// has moved on.
func (s *Service) isCurrent(ctx context.Context, stored *store.StoredSnapshot) (bool, error) {
	if stored.Wallet == "" {
		return true, nil
	}
	if last := s.checkable(stored); last != nil {
		slot, err := s.checks.Do(ctx, last)
		if slot == 0 || stored.Slot < last.slot {
			return false, err
		}
		stored.Slot, stored.SolSlot = max(stored.Slot, slot), max(stored.SolSlot, slot)
		return true, nil
	}
	if stored.Age == nil || *stored.Age > s.config.MaxAge || stored.Slot < stored.LastLandedSlot {
		return false, nil
	}
	now, err := s.wallets.Do(ctx, stored.SnapshotState)
	if err != nil {
		return false, err
	}
	return now.Sol == stored.Sol && (now.SolSlot <= stored.Slot || len(stored.Tokens) > crowdedTokens), nil
}

// refreshShared joins a refresh under way, unless that began before the caller's last landing.
func (s *Service) refreshShared(ctx context.Context, stored *store.StoredSnapshot) error {
	done := s.refreshes.DoChan(fmt.Sprint(stored.SandboxID, " ", stored.LastLandedSlot), func() (any, error) {
		// Others may be waiting for it, so the first caller's leaving does not end it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
		defer cancel()
		return nil, s.observed(ctx, func() error { return s.refresh(ctx, stored) })
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) refresh(ctx context.Context, stored *store.StoredSnapshot) error {
	var reads []walletRead
	rest, found, err := s.live.rest(ctx, stored, func() (_ walletRead, err error) {
		if reads, err = s.live.walletsAndWrapped(ctx, []store.SnapshotState{stored.SnapshotState}, func(int) bool { return true }); err != nil {
			return walletRead{}, err
		}
		return reads[0], nil
	})
	if err != nil {
		return err
	}
	reads[0].Rest, reads[0].CoveredSlot = rest, min(rest.Slot, reads[0].SolSlot)
	if err := s.store.SaveSnapshots(ctx, snapshotsOf(reads)); err != nil {
		return err
	}
	box := s.polledSandbox(stored.SandboxID)
	box.searches.Allow()
	box.last.Store(found)
	if !hasNewGift(stored, rest.Tokens) {
		return nil
	}
	// A new token account changes no balance that the deposit watcher polls, so tell it where to look.
	return s.store.NoteBalances(ctx, []store.Watched{{Address: stored.Wallet, Balance: new(uint64(reads[0].Sol))}})
}

// hasNewGift reports whether the tokens have a mint that the snapshot lacks and the sandbox has not bought.
func hasNewGift(stored *store.StoredSnapshot, tokens []sandbox.TokenHolding) bool {
	known := make(map[string]bool, len(stored.Tokens))
	for _, token := range stored.Tokens {
		known[token.Mint] = true
	}
	return slices.ContainsFunc(boughtFirst(tokens, stored.Acquired), func(token sandbox.TokenHolding) bool {
		return !token.AcquiredBySandbox && !known[token.Mint]
	})
}

// observed times one snapshot, and counts and logs its failure.
func (s *Service) observed(ctx context.Context, work func() error) error {
	started := time.Now()
	err := work()
	if err == nil {
		s.metrics.Stage(metrics.StageSnapshot, time.Since(started))
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		s.metrics.StageError(metrics.StageSnapshot)
		s.config.Logger.WarnContext(ctx, "holdings could not be read", "error", err)
	}
	return err
}

// present lists the tokens that the sandbox bought ahead of those that anyone can send it.
func present(stored *store.StoredSnapshot, includeRaw bool) *sandbox.Holdings {
	holdings := &sandbox.Holdings{
		AsOfSlot: min(stored.Slot, stored.SolSlot), Sol: stored.Sol, Warnings: slices.Clone(stored.Warnings),
		Tokens: boughtFirst(stored.Tokens, stored.Acquired), Positions: slices.Clone(stored.Positions),
	}
	if !includeRaw {
		for i := range holdings.Positions {
			holdings.Positions[i].Raw = ""
		}
	}
	return holdings
}

func boughtFirst(tokens []sandbox.TokenHolding, acquired []string) []sandbox.TokenHolding {
	bought, others := make([]sandbox.TokenHolding, 0, len(tokens)), []sandbox.TokenHolding(nil)
	for _, token := range tokens {
		if _, token.AcquiredBySandbox = slices.BinarySearch(acquired, token.Mint); token.AcquiredBySandbox {
			bought = append(bought, token)
		} else {
			others = append(others, token)
		}
	}
	return append(bought, others...)
}

// Balances gives a sandbox's balances over time, oldest first, thinned to what a chart can show. Each point holds
// until the next.
func (s *Service) Balances(ctx context.Context, sandboxID uuid.UUID, since time.Time) ([]sandbox.BalancePoint, error) {
	return s.store.BalancePoints(ctx, sandboxID, since, chartSpans)
}
