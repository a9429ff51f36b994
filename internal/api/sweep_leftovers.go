package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/holdings/inventory"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// leftoverPatience bounds what the list of leftovers adds to the answer to a withdrawal.
	leftoverPatience = 10 * time.Second
	maxWarnings      = 20
)

func (w *sweeper) leftovers(ctx context.Context) ([]sandbox.Leftover, error) {
	remaining := []sandbox.Leftover{}
	shortfall := w.shortfall()
	topUp := fmt.Sprintf("Send %s to %s, and sweep again.", wording.SOL(sandbox.Amount(shortfall)), w.box.Wallet)
	for _, item := range w.found.Items {
		reason := cmp.Or(item.Obstacle, w.whyLeft(item.Address.String()))
		switch {
		case shortfall > 0 && w.found.Lamports == 0 && w.waitsForSol(&item):
			reason = "The wallet has no SOL to pay the fee. " + topUp
		case shortfall > 0 && w.waitsForSol(&item):
			reason = "The wallet has too little SOL for the fee and the rent of your account. " + topUp
		case item.Obstacle == "" && item.Amount == 0 && len(item.Holds) > 0:
			reason = fmt.Sprintf("It stays open while it owns %s. To close it all the same, run: %s", item.Holds[0], item.Command())
		}
		remaining = append(remaining, item.Leftover(reason))
	}
	positions, err := w.positionsLeft(ctx, w.box)
	remaining = append(remaining, positions...)
	if w.found.Lamports > 0 {
		reason := w.whyLeft(solTarget)
		if shortfall > 0 {
			reason = "It stays to pay for moving the rest. " + topUp + " To take the SOL alone, run: a4 owner withdraw --lamports all"
		}
		remaining = append(remaining, sandbox.Leftover{Kind: "sol", Account: w.box.Wallet, Amount: new(sandbox.Amount(w.found.Lamports)), Reason: reason})
	}
	return remaining, err
}

func (w *sweeper) whyLeft(target string) string {
	if tries := w.tries[target]; len(tries) > 0 && tries[len(tries)-1].Status != sandbox.StatusLanded {
		last := tries[len(tries)-1]
		return cmp.Or(last.Error, "The withdrawal "+string(last.Status)+".")
	}
	return "It arrived while the sweep ran. Sweep again."
}

// positionsLeft lists each deposit in a program. Positions that could not be read are listed as such, since there may be some.
func (s *Server) positionsLeft(ctx context.Context, box store.Sandbox) (remaining []sandbox.Leftover, err error) {
	held, err := s.holdings.Read(ctx, box.ID, false)
	if err != nil {
		return nil, err
	}
	for _, position := range held.Positions {
		remaining = append(remaining, depositsOf(position)...)
	}
	for _, warning := range held.Warnings {
		remaining = append(remaining, sandbox.Leftover{Kind: "position", Reason: "There may be positions that are not listed. " + warning})
	}
	return remaining, nil
}

func depositsOf(position sandbox.Position) (deposits []sandbox.Leftover) {
	var loan struct {
		Deposits, Borrows []struct {
			Mint   string
			Amount *sandbox.Amount
		}
	}
	// A position of another shape has no amounts to give.
	if encoded, err := json.Marshal(position.Decoded); err != nil || json.Unmarshal(encoded, &loan) != nil {
		loan.Deposits, loan.Borrows = nil, nil
	}
	left := sandbox.Leftover{
		Kind: "position", Account: position.Account,
		Reason: position.Label + " is held by its program. An agent unwinds it with that program's own instruction, and needs SOL for the fee.",
	}
	for _, borrow := range loan.Borrows {
		if borrow.Amount != nil {
			left.Reason += fmt.Sprintf(" It owes %s raw units of %s.", borrow.Amount, borrow.Mint)
		}
	}
	if len(loan.Deposits) == 0 {
		return []sandbox.Leftover{left}
	}
	for _, deposit := range loan.Deposits {
		left.Mint, left.Amount = deposit.Mint, deposit.Amount
		deposits = append(deposits, left)
	}
	return deposits
}

// withLeftovers adds to an owner's withdrawal of "all" what the sandbox holds now. Others share the record, so it gives a copy.
func (s *Server) withLeftovers(ctx context.Context, req *request, record *sandbox.Record) *sandbox.Record {
	if !req.byOwner() || record.Action != sandbox.ActionWithdraw || record.Agent != "" || strings.HasPrefix(record.IdempotencyKey, store.SweepKeyPrefix) {
		return record
	}
	args, shown := argsOf(record), *record
	switch {
	case asksForAll(args.Lamports) && record.Status == sandbox.StatusFailed:
		shown.Warnings = append(slices.Clip(record.Warnings), `Any deposit that arrives before the landing fails a withdrawal of "all". A sweep gets past that.`)
	case record.Status != sandbox.StatusLanded:
	case asksForAll(args.Lamports):
		shown.Warnings = slices.Concat(record.Warnings, s.warnOfLeftovers(ctx, req.Sandbox, record.Slot, func(sandbox.Leftover, bool) bool { return true }))
	case asksForAll(args.Amount) && args.TokenAccount == "":
		ofMint := func(left sandbox.Leftover, _ bool) bool {
			return left.Mint == strings.TrimSpace(args.Mint) && left.Amount != nil && *left.Amount > 0
		}
		shown.Warnings = slices.Concat(record.Warnings, s.warnOfLeftovers(ctx, req.Sandbox, record.Slot, ofMint))
	}
	return &shown
}

// addLeftovers adds to the preview of an owner's withdrawal of all SOL what that would not take.
func (s *Server) addLeftovers(ctx context.Context, req *request, preview *sandbox.Preview) {
	if !req.byOwner() {
		return
	}
	if action, err := sandbox.ParseAction(req.body); err == nil && asksForAll(action.Args.Lamports) {
		notUnwrapped := func(_ sandbox.Leftover, hidden bool) bool { return !hidden }
		preview.Warnings = append(preview.Warnings, s.warnOfLeftovers(ctx, req.Sandbox, 0, notUnwrapped)...)
	}
}

// warnOfLeftovers words what the sandbox holds beside its SOL. It cannot fail, since the withdrawal stands regardless.
func (s *Server) warnOfLeftovers(ctx context.Context, box store.Sandbox, minSlot uint64, keep func(left sandbox.Leftover, hidden bool) bool) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, leftoverPatience)
	defer cancel()
	var found *inventory.Inventory
	var positions []sandbox.Leftover
	taker, err := s.inventoryTaker(ctx, box)
	if err == nil {
		found, err = taker.Take(ctx, minSlot, func(solana.PublicKey) bool { return false })
	}
	if err == nil {
		positions, err = s.positionsLeft(ctx, box)
	}
	if err != nil {
		s.log.WarnContext(ctx, "what a withdrawal left could not be read", "sandbox", box.ID, "error", err)
		return []string{"What else the sandbox holds could not be read. A sweep returns or lists it."}
	}
	warn := func(left sandbox.Leftover, hidden bool) {
		if keep(left, hidden) {
			warnings = append(warnings, fmt.Sprintf("The sandbox still holds %s. %s", wording.Leftover(left), left.Reason))
		}
	}
	for _, position := range positions {
		warn(position, false)
	}
	// Items come with the empty accounts first, and those matter least here.
	for _, item := range slices.Backward(found.Items) {
		warn(item.Leftover(cmp.Or(item.Obstacle, "A sweep takes it, and needs a little SOL in the sandbox for that.")), item.Hidden)
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("A sweep returns or lists these and %d more.", more))
	}
	return warnings
}
