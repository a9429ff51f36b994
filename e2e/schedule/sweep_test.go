package schedule

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/client"
	"paddock/sandbox"
)

// A sweep may keep this much in the wallet, to pay for what it could not move yet.
const mostKept = sol / 20

// stop pauses the sandboxes, after which nothing more is signed for an agent.
func (w *world) stop() {
	w.checkRecords(true)
	selection := sandbox.Selection{}
	for _, b := range w.boxes {
		selection.Sandboxes = append(selection.Sandboxes, b.ID)
	}
	must(w.owner.Pause(w.ctx, selection))
}

// awaitLapses requires that whatever never reached a block ends without a landing.
func (w *world) awaitLapses() {
	for _, f := range slices.Concat(w.waiting, w.held, w.lost) {
		if w.awaitsOwner(f) {
			w.deny(f)
		}
		if record := w.await(f); record != nil && record.Status != sandbox.StatusExpired && record.Status != sandbox.StatusRejected {
			w.report(f.box, "an action that lapsed is recorded otherwise", "#%d is %s", f.step, record.Status)
		}
	}
}

func (w *world) sweep() {
	for _, b := range w.boxes {
		claims := w.claims(b)
		result := must(b.Owned.Sweep(w.ctx, client.ActOptions{}))
		w.note("%s is swept", b.Wallet)
		for _, record := range result.Actions {
			w.note("  %s: %s %s", record.Request, record.Status, record.Error)
			w.judgeSweeping(b, record)
		}
		listed := map[string]bool{}
		for _, left := range result.Remaining {
			w.note("  left: %s %s: %s", left.Kind, left.Account, left.Reason)
			listed[left.Account] = true
		}
		for account, what := range claims {
			if lamports := w.Chain.Balance(account); lamports > 0 && !listed[account.String()] {
				w.report(b, "a sweep neither returns nor lists "+what, "%s holds %d lamports", account, lamports)
			}
		}
		if kept := int64(w.Chain.Balance(b.Wallet)); !result.Done || kept > mostKept {
			w.report(b, "a sweep does not finish", "the wallet holds %d lamports", kept)
		}
	}
}

func (w *world) judgeSweeping(b *box, record sandbox.Record) {
	if record.Violation != nil {
		w.report(b, "a sweep is flagged as "+string(record.Violation.Code), "%s", record.Violation.Message)
	}
	if record.Signature == "" {
		return
	}
	if landed := must(w.Chain.Transaction(solana.MustSignatureFromBase58(record.Signature))); landed != nil {
		ownerAlone := *b
		ownerAlone.trusted = []address{b.Wallet, w.owner.Address}
		w.judgeGains(&ownerAlone, w.changesOf(landed), false)
	}
}

// claims names each account that only the wallet's signature can free.
func (w *world) claims(b *box) map[address]string {
	claims := map[address]string{b.Wallet: "the wallet's SOL"}
	for _, v := range venues {
		claims[v.deposit(b.Wallet)] = "rent in a program's account"
	}
	for at, spot := range w.spots {
		switch state := w.tokenAccount(at); {
		case state == nil && w.parked[at] && spot.holder == b.Wallet:
			claims[at] = "SOL that the sandbox paid to a bare address"
		case state == nil && spot.holder == b.Wallet && spot.mint.wrapped():
			claims[at] = "a gift to the bare wrapped address"
		case state == nil:
		case state.Owner == b.Wallet && (state.Amount > 0 || closer(state) == b.Wallet):
			claims[at] = "a token account"
		case !spot.keyed() && w.spots[state.Owner].holder == b.Wallet && w.tokenAccount(state.Owner) != nil:
			claims[at] = "a nested account"
		}
	}
	return claims
}
