package jobs

import (
	"slices"
	"strings"

	"paddock/sandbox"
	"paddock/store"
)

// permit checks an action against what the owner allows now. It runs when the action is accepted, when a worker takes
// it, and last under the signing lock.
func permit(who store.Principal, terms store.Terms, action *sandbox.Action) *sandbox.Refusal {
	if who.IsOwner() {
		return permitOwner(terms, action)
	}
	switch _, isAgent := who.Agent(); {
	case !isAgent || terms.Granted == nil:
		return sandbox.Refuse(sandbox.CodeGrantMissing, "This agent has no grant on the sandbox now.").
			WithHint("A grant can be revoked or expire. Ask the owner for a new one.")
	case !slices.Contains(terms.Granted, action.Grant()):
		return sandbox.Refuse(sandbox.CodeActionNotGranted, "This agent's grant does not include %s.", action.Grant()).
			WithHint("The grant covers %s. Ask the owner to add %s.", strings.Join(append([]string{"reading"}, terms.Granted...), " and "), action.Grant())
	case action.Args.Mint != "" || action.Args.TokenAccount != "":
		return sandbox.Refuse(sandbox.CodeActionNotGranted, "Only the owner can withdraw a token.").
			WithHint("Ask the owner to withdraw it. With a grant of invoke you can sell it, if the rules allow, and then withdraw the SOL.")
	case terms.Paused && !terms.ExitsOnly:
		return sandbox.Refuse(sandbox.CodePaused, "The sandbox is paused.").WithHint("Only the owner can resume it.")
	case terms.Paused && plainlyBuys(action):
		return exitsOnly()
	case terms.RulesRevision == 0:
		return rulesMissing()
	}
	return nil
}

func rulesMissing() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeRulesMissing, "The sandbox has no rules yet.").
		WithHint("Ask the owner to sign some with `a4 owner rules sign`.")
}

// The owner can always get everything out, so no pause applies. A withdrawal needs no rules either.
func permitOwner(terms store.Terms, action *sandbox.Action) *sandbox.Refusal {
	switch {
	case action.Action != sandbox.ActionWithdraw && !isSwapForSOL(action):
		return ownerOnlyWithdraws()
	case action.Action != sandbox.ActionWithdraw && terms.RulesRevision == 0:
		return rulesMissing()
	case terms.Wallet == "":
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The sandbox has no wallet yet.").
			WithHint("A worker gives it one within seconds. If this lasts, the operator should check that one is running.")
	}
	return nil
}

// unknownAccess refuses one who has no business with the sandbox. That is not recorded in its history.
func unknownAccess(who store.Principal, terms store.Terms) *sandbox.Refusal {
	if terms.Owner == "" || (!who.IsOwner() && !terms.EverGranted) {
		return sandbox.Refuse(sandbox.CodeNotFound, "No such sandbox is open to this key.").WithHint("List the sandboxes to see those that are.")
	}
	return nil
}
