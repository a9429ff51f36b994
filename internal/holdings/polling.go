package holdings

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"paddock/chain"
	"paddock/internal/base/wrapped"
	"paddock/store"
)

// A search for a wallet's token accounts takes two calls that no other wallet can share. A sandbox that is read often
// gets a few, and from then on a cheaper check that nothing has changed since the last one.
const (
	searchBurst    = 2
	searchInterval = 30 * time.Second
	// Past this many accounts, a check costs as much as a search.
	maxCheckedAccounts = 50
	polledSandboxes    = 20_000
	// checkPace lets the checks of a fleet gather into few calls.
	checkPace = 100 * time.Millisecond
)

// polled is what this process remembers of a sandbox that it has read.
type polled struct {
	searches *rate.Limiter
	last     atomic.Pointer[search]
}

// search is what the last search found: every account that the holdings were worked out from, and its state.
type search struct {
	slot   uint64
	wallet solana.PublicKey
	states map[solana.PublicKey]accountState
	// quietSlot is the last slot up to which no new transaction was found to name the wallet.
	quietSlot atomic.Uint64
}

// accountState is a digest of an account, and zero for one that does not exist.
type accountState [sha256.Size]byte

func stateOf(account *chain.Account) accountState {
	if account == nil {
		return accountState{}
	}
	return sha256.Sum256(binary.LittleEndian.AppendUint64(slices.Concat(account.Owner[:], account.Data), account.Lamports))
}

// searchOf gives nil for a wallet with too many accounts to check.
func searchOf(wallet solana.PublicKey, slot uint64, found []*chain.Account) *search {
	if len(found) > maxCheckedAccounts {
		return nil
	}
	s := &search{slot: slot, wallet: wallet, states: map[solana.PublicKey]accountState{wallet: {}}}
	for _, own := range wrapped.Accounts(wallet) {
		s.states[own.Address] = accountState{}
	}
	for _, account := range found {
		if account != nil {
			s.states[account.Address] = stateOf(account)
		}
	}
	s.quietSlot.Store(slot)
	return s
}

func (s *Service) polledSandbox(id uuid.UUID) *polled {
	if known, found := s.polled.Get(id); found {
		return known
	}
	fresh := &polled{searches: rate.NewLimiter(rate.Every(searchInterval), searchBurst)}
	s.polled.Add(id, fresh)
	return fresh
}

// checkable gives the search to check in place of a new one, or nil if a new one is due.
// Positions can change in accounts that are not the wallet's, so a sandbox that has any is always searched.
func (s *Service) checkable(stored *store.StoredSnapshot) *search {
	box := s.polledSandbox(stored.SandboxID)
	last := box.last.Load()
	if last == nil || box.searches.Tokens() >= 1 || last.slot < stored.LastLandedSlot || len(stored.Positions)+len(stored.Warnings) > 0 {
		return nil
	}
	return last
}

// checkTogether gives, for each search, a slot at which its findings still held, or zero if they may not.
// The wallets share the calls that read their accounts.
func (s *Service) checkTogether(ctx context.Context, searches []*search) ([]uint64, error) {
	var (
		addresses []solana.PublicKey
		minSlot   uint64
		unchanged = map[*search]*bool{}
	)
	for _, last := range searches {
		if unchanged[last] == nil {
			unchanged[last], minSlot = new(true), max(minSlot, last.slot)
			for address := range last.states {
				addresses = append(addresses, address)
			}
		}
	}
	accounts, slot, err := s.live.node.Accounts(ctx, minSlot, addresses...)
	if err != nil {
		return nil, fmt.Errorf("check the accounts of polled wallets: %w", err)
	}
	now := make(map[solana.PublicKey]accountState, len(addresses))
	for i, address := range addresses {
		now[address] = stateOf(accounts[i])
	}
	var lists errgroup.Group
	for last, same := range unchanged {
		for address, state := range last.states {
			*same = *same && now[address] == state
		}
		if *same && last.quietSlot.Load() < slot {
			lists.Go(func() error { *same = s.isQuiet(ctx, last, slot); return nil })
		}
	}
	_ = lists.Wait()
	slots := make([]uint64, len(searches))
	for i, last := range searches {
		if *unchanged[last] {
			slots[i] = slot
		}
	}
	return slots, nil
}

// isQuiet reports whether no transaction has named the wallet since the search, as one that opens an associated token
// account for it must. An error or an empty list says nothing, and so leads to a search.
func (s *Service) isQuiet(ctx context.Context, last *search, slot uint64) bool {
	newest, err := s.node.Signatures(ctx, last.wallet, solana.Signature{}, solana.Signature{}, 1)
	if err != nil || len(newest) == 0 || newest[0].Slot > last.slot {
		return false
	}
	last.quietSlot.Store(slot)
	return true
}
