package holdings

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

const (
	// balancePatience is how long a balance or a sum waits for the chain before it settles for what is stored.
	balancePatience = 3 * time.Second
	// refreshedPerSum bounds the RPC calls that one sum costs, whatever the size of the fleet.
	refreshedPerSum = 8
)

// Sol gives a wallet's balance as it is now. Concurrent callers share one RPC call. When the chain cannot be
// read it gives the last balance known, or an error if there is none.
func (s *Service) Sol(ctx context.Context, sandboxID uuid.UUID) (sandbox.Amount, error) {
	states, err := s.store.SnapshotStates(ctx, []uuid.UUID{sandboxID})
	if err != nil {
		return 0, err
	}
	if len(states) == 0 {
		return 0, store.ErrNotFound
	}
	state := states[0]
	if state.Wallet == "" {
		return 0, nil
	}
	waiting, cancel := withPatience(ctx, balancePatience, state.SolAge)
	defer cancel()
	now, err := s.wallets.Do(waiting, state)
	switch {
	case err == nil:
		return now.Sol, nil
	case state.SolAge != nil && ctx.Err() == nil:
		return state.Sol, nil
	default:
		return 0, fmt.Errorf("read the wallet's balance: %w", err)
	}
}

// refreshSol reads and stores the balances of wallets. A sandbox may be given more than once.
func (s *Service) refreshSol(ctx context.Context, states []store.SnapshotState) ([]store.Snapshot, error) {
	distinct := map[uuid.UUID]store.SnapshotState{}
	for _, state := range states {
		if state.LastLandedSlot >= distinct[state.SandboxID].LastLandedSlot {
			distinct[state.SandboxID] = state
		}
	}
	var snapshots []store.Snapshot
	err := s.observed(ctx, func() (err error) {
		if snapshots, err = s.live.wallets(ctx, slices.Collect(maps.Values(distinct))); err != nil {
			return err
		}
		return s.store.SaveSnapshots(ctx, snapshots)
	})
	if err != nil {
		return nil, err
	}
	read := make(map[uuid.UUID]store.Snapshot, len(snapshots))
	for _, snapshot := range snapshots {
		read[snapshot.SandboxID] = snapshot
	}
	balances := make([]store.Snapshot, len(states))
	for i, state := range states {
		balances[i] = read[state.SandboxID]
	}
	return balances, nil
}

// LatestSol gives the balances of many wallets, at one RPC call for each hundred.
// When the chain cannot be read it gives what is stored, and leaves out a wallet that never was read.
func (s *Service) LatestSol(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]sandbox.Amount, error) {
	states, err := s.store.SnapshotStates(ctx, ids)
	if err != nil {
		return nil, err
	}
	return s.latestSol(ctx, withWallets(states)), nil
}

func withWallets(states []store.SnapshotState) []store.SnapshotState {
	return slices.DeleteFunc(states, func(state store.SnapshotState) bool { return state.Wallet == "" })
}

func (s *Service) latestSol(ctx context.Context, states []store.SnapshotState) map[uuid.UUID]sandbox.Amount {
	balances := make(map[uuid.UUID]sandbox.Amount, len(states))
	for _, state := range states {
		if state.SolAge != nil {
			balances[state.SandboxID] = state.Sol
		}
	}
	// The oldest go first, so that a fleet too large to read in time is read over several calls.
	slices.SortFunc(states, func(a, b store.SnapshotState) int { return cmp.Compare(a.SolSlot, b.SolSlot) })
	ctx, cancel := context.WithTimeout(ctx, balancePatience)
	defer cancel()
	for chunk := range slices.Chunk(states, accountsPerCall) {
		read, err := s.refreshSol(ctx, chunk)
		if err != nil {
			break
		}
		for i, state := range chunk {
			balances[state.SandboxID] = read[i].Sol
		}
	}
	return balances
}

// Totals adds up the holdings of many sandboxes. It first refreshes all their SOL, and in full the few whose
// snapshots are oldest; what cannot be refreshed counts as stored.
func (s *Service) Totals(ctx context.Context, ids []uuid.UUID) (*sandbox.FleetHoldings, error) {
	states, err := s.store.SnapshotStates(ctx, ids)
	if err != nil {
		return nil, err
	}
	states = withWallets(states)
	slices.SortFunc(states, func(a, b store.SnapshotState) int { return cmp.Compare(a.Slot, b.Slot) })
	waiting, cancel := context.WithTimeout(ctx, balancePatience)
	defer cancel()
	var refreshes sync.WaitGroup
	for _, state := range states[:min(refreshedPerSum, len(states))] {
		refreshes.Go(func() { _, _ = s.Read(waiting, state.SandboxID, false) })
	}
	if len(states) > refreshedPerSum {
		s.latestSol(ctx, states[refreshedPerSum:])
	}
	refreshes.Wait()
	return s.store.SumHoldings(ctx, ids)
}
