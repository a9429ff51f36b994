package schedule

import (
	"encoding/json"
	"errors"
	"testing"

	"paddock/client"
	"paddock/sandbox"
)

// addHolders gives the adversary a token of each role.
func (w *world) addHolders(t *testing.T) {
	w.holders = map[sandbox.Role]*client.Owner{}
	for _, role := range []sandbox.Role{sandbox.RoleViewer, sandbox.RoleGuardian, sandbox.RoleManager} {
		w.holders[role] = w.owner.As(t, role)
	}
}

// signRules signs every other world's rules as a cold owner does: as a set, with the limits shown, in an envelope.
func (w *world) signRules(b *box, rules []byte) {
	if w.seed%2 == 0 {
		must(b.Owned.SetRules(w.ctx, rules))
		return
	}
	draft := must(w.owner.DraftRulesSet(w.ctx, sandbox.RulesSetRequest{Selection: sandbox.Selection{Sandboxes: []string{b.ID}}, Rules: string(rules), ShowLimits: true}))
	signature := must(w.owner.Key.Sign(client.OffchainEnvelope(w.owner.Address, []byte(draft.Message))))
	must(w.owner.SubmitRulesSet(w.ctx, sandbox.SignedRulesSet{Document: draft.Document, Message: draft.Message, Signature: signature.String(), Sandboxes: draft.Sandboxes}))
}

// useToken has a token's holder ask for whatever an agent might. Only a manager's withdrawal may be accepted, and the
// adversary then holds it like any other transaction.
func (w *world) useToken() bool {
	s, role := w.scene(), pick(w, sandbox.RoleViewer, sandbox.RoleGuardian, sandbox.RoleManager, sandbox.RoleManager, sandbox.RoleManager)
	o := w.newOrder(s)
	if w.oneIn(2) {
		o = &order{action: sandbox.Action{ValidForSeconds: 5}}
		w.withdraw(s, o)
	}
	if o == nil || len(w.held) >= mostHeld {
		return false
	}
	asked := must(json.Marshal(o.action))
	w.note("a %s of %s asks %s", role, s.box.Wallet, asked)
	record, err := w.holders[role].Sandbox(s.box.ID).Act(w.ctx, o.action, client.ActOptions{Wait: client.NoWait})
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		w.counts["refused to a token"]++
		return true
	}
	if role != sandbox.RoleManager || !o.withdrawal() {
		w.report(s.box, "a token acts past its role", "%s: %s", role, asked)
	}
	w.counts["accepted from a token"]++
	w.track(o, s, must(record, err).ID)
	return true
}
