package guard

import (
	"bytes"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// A tip is the one payment that may go to someone whom the rules do not name. The scene leaves its call and its flow
// out, and counts it with the priority fee, so every limit on fees holds it and an exit stays an exit. Its account
// and amount are in the signed bytes, so a landing is judged without the worker's settings.

// WithTipAccounts gives a guard under which a trial may tip one of these accounts, if the rules allow a tip, and may
// name none of them otherwise. Without it no trial may tip.
func (g *Guard) WithTipAccounts(accounts []solana.PublicKey) *Guard {
	tipping := *g
	tipping.tipAccounts = accounts
	return &tipping
}

// setTipAside takes the tip, which is the last step and the last flow, out of the replay.
func (s *scene) setTipAside() {
	tip := s.trace.Tip(s.guard.wallet)
	if tip == (chain.Tip{}) {
		return
	}
	last := s.Steps[len(s.Steps)-1]
	s.Steps = s.Steps[:last.Index]
	s.Flows = slices.DeleteFunc(s.Flows, func(flow replay.Flow) bool { return flow.Step == last })
	// A landing that failed paid its network fee, and no tip.
	if s.trace.Simulated || !s.failed() {
		s.tip = tip
	}
}

// checkTip is all that lets a tip through. A second one is an ordinary payment, which the other checks judge.
func checkTip(e *evidence) *sandbox.Refusal {
	tip, most := e.tip, e.guard.rules.Limits.MaxTipLamports
	switch {
	case tip.Lamports == 0:
		return nil
	case most == nil:
		return refuseTipAccount(tip.Account, "The action tips %s, and the rules allow no tip.")
	case e.trace.Simulated && !slices.Contains(e.guard.tipAccounts, tip.Account):
		return refuseTipAccount(tip.Account, "The action tips %s, which is no relay's account in the worker's settings.")
	case tip.Lamports > *most:
		refusal := sandbox.Refuse(sandbox.CodeLimitFee, "The tip is %d lamports, and the rules allow %d for one action.", tip.Lamports, *most)
		refusal.Attempted, refusal.Cap = &tip.Lamports, new(*most)
		return refusal.WithHint("Paddock adds no such tip. Tell the operator.")
	}
	return nil
}

// checkTipAccountsUnnamed keeps an action from tipping by itself, even where the allowlist or a role would let it.
// Of a landing it knows only the account that was tipped.
func checkTipAccountsUnnamed(e *evidence) *sandbox.Refusal {
	var accounts []solana.PublicKey
	switch {
	case e.trace.Simulated:
		accounts = e.guard.tipAccounts
	case e.tip.Lamports > 0:
		accounts = []solana.PublicKey{e.tip.Account}
	}
	for _, account := range accounts {
		namesIt := func(step *replay.Step) bool {
			return step.Parent == nil && (slices.Contains(step.Accounts, account) || bytes.Contains(step.Data, account[:]))
		}
		// The builder turns a wallet into its token account, so the wallet itself may be missing from the message.
		isItsTokenAccount := func(held *replay.Account) bool { return e.trace.Simulated && held.IsToken && held.Owner == account }
		if slices.ContainsFunc(e.Steps, namesIt) || slices.ContainsFunc(e.Accounts, isItsTokenAccount) {
			return refuseNamedTipAccount(account)
		}
	}
	return nil
}

// ScreenRequest refuses a request whose text has a tip account in it, before anything is built.
// [Guard.Judge] has the last word, since an address can be written in other ways.
func (g *Guard) ScreenRequest(request []byte) *sandbox.Refusal {
	for _, account := range g.tipAccounts {
		if bytes.Contains(request, []byte(account.String())) {
			return refuseNamedTipAccount(account)
		}
	}
	return nil
}

func refuseNamedTipAccount(account solana.PublicKey) *sandbox.Refusal {
	return refuseTipAccount(account, "The action names %s, which is a relay's tip account.")
}

func refuseTipAccount(account solana.PublicKey, format string) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeDestinationNotAllowed, format, account)
	refusal.Destination = account.String()
	return refusal.WithHint("Leave the account out. Paddock adds a tip by itself, where the rules have limits.maxTipLamports.")
}
