// Package absence decides whether a wallet's own balance rules out that a transaction landed.
//
// A node answers null both for a transaction that never landed and for one that its storage has lost, so a null
// proves nothing. A balance cannot go missing in that way, and every transaction that a wallet signs takes its fee
// from it. A transaction is therefore absent if the other transactions of the wallet lead, lamport for lamport, from
// its balance at the signing to its balance once the transaction could no longer land.
package absence

import (
	"errors"
	"slices"

	"github.com/gagliardetto/solana-go"
)

var (
	// ErrListed means that the transaction is in the wallet's history, so it has landed.
	ErrListed = errors.New("the wallet's history lists the transaction")
	// ErrUnexplained means that the node is withholding some transaction of the wallet, which may be this one.
	ErrUnexplained = errors.New("the transactions that the node lists do not explain the wallet's balance")
)

// slotTolerance is how much older a balance may be than its slot says: some nodes name their newest slot in every answer.
const slotTolerance = 64

// Balance is a wallet's lamports at the end of a slot.
type Balance struct {
	Slot, Lamports uint64
}

// Signed is a transaction whose fee a wallet pays, and what is known of that wallet.
type Signed struct {
	Signature solana.Signature
	// SigningSlot is its blockhash's slot, and LastValidHeight its blockhash's last valid block height.
	SigningSlot, LastValidHeight uint64
	// Start is the wallet's balance just before the signing. Its slot is zero if that is not known.
	Start Balance
	// Seen holds finalized balances that were read since. They give away a landing whose cost a deposit made good,
	// even if the node hides both.
	Seen []Balance
}

// change is what one transaction did to a wallet's lamports.
type change struct {
	slot, before, after uint64
}

// explains reports whether the changes account for every balance that is known of the wallet, up to end. They must
// reach back to the last slot, at or before the signing slot, that has any.
func (s Signed) explains(changes []change, end Balance) bool {
	if s.explainsFromStart(changes, end) {
		return true
	}
	// The start can be unknown, or a little off: it was read at a slot that was not final, and that some nodes
	// misreport. The last transaction before the signing gives a balance to start from too.
	first, found := lastSlotUpTo(changes, s.SigningSlot)
	if !found {
		return false
	}
	changes = after(changes, first-1)
	_, linked := startOf(changes, end.Lamports)
	if !linked || !s.passesSeen(changes, first, end) {
		return false
	}
	atSigning, _ := startOf(after(changes, first), end.Lamports)
	// A lower start is a spend on a fork that was dropped. A higher one may be a deposit that the node hides.
	return s.Start.Slot == 0 || s.Start.Lamports <= atSigning ||
		slices.ContainsFunc(changes, func(c change) bool { return c.slot <= s.Start.Slot && c.after == s.Start.Lamports })
}

func (s Signed) explainsFromStart(changes []change, end Balance) bool {
	if s.Start.Slot == 0 {
		return false
	}
	changes = after(changes, s.Start.Slot)
	start, linked := startOf(changes, end.Lamports)
	return linked && start == s.Start.Lamports && s.passesSeen(changes, s.Start.Slot, end)
}

// passesSeen reports whether the changes give the wallet each balance that was seen meanwhile, when it was seen.
func (s Signed) passesSeen(changes []change, startSlot uint64, end Balance) bool {
	for _, seen := range s.Seen {
		if seen.Slot <= startSlot || seen.Slot > end.Slot {
			continue
		}
		then, _ := startOf(after(changes, seen.Slot), end.Lamports)
		justBefore := func(c change) bool {
			return c.before == seen.Lamports && c.slot <= seen.Slot && c.slot+slotTolerance > seen.Slot
		}
		if then != seen.Lamports && !slices.ContainsFunc(changes, justBefore) {
			return false
		}
	}
	return true
}

// startOf gives the balance from which the changes lead to end, if each takes over exactly where another left off.
// It counts arrivals at and departures from each balance, since nodes do not agree on the order within a slot.
func startOf(changes []change, end uint64) (start uint64, linked bool) {
	departures := map[uint64]int{end: 1}
	for _, c := range changes {
		departures[c.before]++
		departures[c.after]--
	}
	for lamports, surplus := range departures {
		if surplus < 0 {
			return 0, false
		}
		// The counts add up to one, so with none negative a single balance has a surplus.
		if surplus > 0 {
			start = lamports
		}
	}
	return start, true
}

func after(changes []change, slot uint64) []change {
	return slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.slot <= slot })
}

func lastSlotUpTo(changes []change, limit uint64) (slot uint64, found bool) {
	for _, c := range changes {
		if c.slot <= limit {
			slot, found = max(slot, c.slot), true
		}
	}
	return slot, found
}
