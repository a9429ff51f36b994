package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/sandbox"
)

// These keep a cursor within the size of a request.
const (
	maxSummedMints     = 400
	maxCursorAddresses = 200
)

// maxWatchedAccounts is as many token accounts of a sandbox as the deposit watcher takes.
const maxWatchedAccounts = 256

var tokenPrograms = []solana.PublicKey{solana.TokenProgramID, solana.Token2022ProgramID}

func (s *step) readBalances(ctx context.Context) error {
	s.calls++
	accounts, slot, err := s.node.Accounts(ctx, 0, s.wallet)
	if err != nil {
		return err
	}
	if s.LowSlot, s.Slot = slot, slot; accounts[0] != nil {
		s.add(sandbox.SOL, accounts[0].Lamports)
	}
	open, err := s.tokenAccounts(ctx, func(slot uint64) { s.LowSlot, s.Slot = min(s.LowSlot, slot), max(s.Slot, slot) })
	if err != nil {
		return err
	}
	var addresses []string
	for _, account := range open {
		if token, isToken := chain.ParseTokenAccount(account); isToken {
			s.add(token.Mint.String(), token.Amount)
		}
		addresses = append(addresses, account.Address.String())
	}
	// The watcher may not know of an account that a stranger opened.
	slices.Sort(addresses)
	if err := s.store.WatchTokenAccounts(ctx, s.box.ID, addresses[:min(len(addresses), maxWatchedAccounts)]); err != nil {
		return err
	}
	s.Stage, s.Addresses = listingChain, []solana.PublicKey{s.wallet}
	return s.queueAddresses(ctx, open)
}

func (s *step) tokenAccounts(ctx context.Context, readAt func(slot uint64)) (open []*chain.Account, err error) {
	for _, program := range tokenPrograms {
		s.calls++
		accounts, slot, err := s.node.TokenAccounts(ctx, 0, s.wallet, program)
		if err != nil {
			return nil, err
		}
		readAt(slot)
		open = append(open, accounts...)
	}
	return open, nil
}

// queueAddresses adds the next token accounts to list: the open ones, and the associated ones of each mint ever moved.
// A transfer into a token account does not name its owner, so the wallet's own history lacks it.
func (s *step) queueAddresses(ctx context.Context, open []*chain.Account) error {
	addresses := map[string]solana.PublicKey{}
	for _, account := range open {
		addresses[account.Address.String()] = account.Address
	}
	if !s.thrifty {
		mints, err := s.store.RecordedMints(ctx, s.box.ID)
		if err != nil {
			return err
		}
		for _, text := range mints {
			for _, program := range tokenPrograms {
				if mint, err := solana.PublicKeyFromBase58(text); err == nil {
					associated, _, _ := solana.FindAssociatedTokenAddressWithProgram(s.wallet, mint, program)
					addresses[associated.String()] = associated
				}
			}
		}
	}
	next := slices.DeleteFunc(slices.Sorted(maps.Keys(addresses)), func(text string) bool { return text <= s.MoreAfter })
	if s.MoreAfter = ""; len(next) > maxCursorAddresses {
		next = next[:maxCursorAddresses]
		s.MoreAfter = next[maxCursorAddresses-1]
	}
	for _, text := range next {
		s.Addresses = append(s.Addresses, addresses[text])
	}
	return nil
}

func (s *step) add(asset string, amount uint64) {
	if s.Left[asset] += amount; s.Left[asset] == 0 {
		delete(s.Left, asset)
	}
}

// undo takes a change off a balance.
func (s *step) undo(asset string, change sandbox.Delta) {
	if change.Negative {
		s.add(asset, uint64(change.Magnitude))
	} else {
		s.add(asset, -uint64(change.Magnitude))
	}
}

const busy = "the wallet was changing while its balances were read"

func (s *step) cannotSum(reason string) { s.Unsummable = cmp.Or(s.Unsummable, reason) }

// checkSums finds what no single record shows: a transaction that the node no longer has, or does not list.
func (s *step) checkSums() {
	if s.Found {
		return
	}
	if s.Unsummable != "" {
		s.result.Notes = append(s.result.Notes, "The records were not added up to the balances, because "+s.Unsummable+".")
		return
	}
	for _, asset := range slices.Sorted(maps.Keys(s.Left)) {
		unit, gap, side := "raw units of "+asset, s.Left[asset], "more"
		if asset == sandbox.SOL {
			unit = "lamports"
		}
		if int64(gap) < 0 {
			gap, side = -gap, "less"
		}
		s.report("balance", "", "", "At slot %d the wallet held %d %s %s than its records add up to.", s.Slot, gap, unit, side)
	}
}
