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
	// fleetPatience is how long a view of many sandboxes waits for the chain before it settles for what is stored.
	fleetPatience = 3 * time.Second
	// refreshedPerSum bounds the RPC calls that one sum costs, whatever the size of the fleet.
	refreshedPerSum = 8
)

// Sol gives a wallet's balance, as fresh as Read's. Concurrent callers share one RPC call. When the chain cannot be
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
	if s.isFresh(state, state.SolSlot, state.SolAge) {
		return state.Sol, nil
	}
	sol, err := s.wallets.Do(ctx, state)
	switch {
	case err == nil:
		return sol, nil
	case state.SolAge != nil && ctx.Err() == nil:
		return state.Sol, nil
	default:
		return 0, fmt.Errorf("read the wallet's balance: %w", err)
	}
}

// refreshSol reads and stores the balances of wallets. A sandbox may be given more than once.
func (s *Service) refreshSol(ctx context.Context, states []store.SnapshotState) ([]sandbox.Amount, error) {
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
	read := make(map[uuid.UUID]sandbox.Amount, len(snapshots))
	for _, snapshot := range snapshots {
		read[snapshot.SandboxID] = snapshot.Sol
	}
	balances := make([]sandbox.Amount, len(states))
	for i, state := range states {
		balances[i] = read[state.SandboxID]
	}
	return balances, nil
}

// LatestSol gives the balances of many wallets, refreshing the stale at one RPC call for each hundred.
// When the chain cannot be read it gives what is stored, and leaves out a wallet that never was read.
func (s *Service) LatestSol(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]sandbox.Amount, error) {
	states, err := s.store.SnapshotStates(ctx, ids)
	if err != nil {
		return nil, err
	}
	return s.latestSol(ctx, states), nil
}

func (s *Service) latestSol(ctx context.Context, states []store.SnapshotState) map[uuid.UUID]sandbox.Amount {
	balances := make(map[uuid.UUID]sandbox.Amount, len(states))
	var stale []store.SnapshotState
	for _, state := range states {
		if state.SolAge != nil {
			balances[state.SandboxID] = state.Sol
		}
		if !s.isFresh(state, state.SolSlot, state.SolAge) {
			stale = append(stale, state)
		}
	}
	// The oldest go first, so that a fleet too large to read in time is read over several calls.
	slices.SortFunc(stale, func(a, b store.SnapshotState) int { return cmp.Compare(a.SolSlot, b.SolSlot) })
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	for chunk := range slices.Chunk(stale, accountsPerCall) {
		read, err := s.refreshSol(ctx, chunk)
		if err != nil {
			break
		}
		for i, state := range chunk {
			balances[state.SandboxID] = read[i]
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
	stale := slices.DeleteFunc(slices.Clone(states), func(state store.SnapshotState) bool { return s.isFresh(state, state.Slot, state.Age) })
	slices.SortFunc(stale, func(a, b store.SnapshotState) int { return cmp.Compare(a.Slot, b.Slot) })
	waiting, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	var refreshes sync.WaitGroup
	for _, state := range stale[:min(refreshedPerSum, len(stale))] {
		refreshes.Go(func() { _, _ = s.Read(waiting, state.SandboxID, false) })
	}
	if len(stale) > refreshedPerSum {
		s.latestSol(ctx, stale[refreshedPerSum:])
	}
	refreshes.Wait()
	return s.store.SumHoldings(ctx, ids)
}
