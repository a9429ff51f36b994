package jobs

import (
	"context"

	"paddock/guard"
	"paddock/internal/base/acting"
	"paddock/internal/base/names"
	"paddock/sandbox"
	"paddock/store"
)

// isOwnersWithdrawal tells the one action that needs no rules. The owner's sale, in a liquidation, is under them.
func isOwnersWithdrawal(who store.Principal, action *sandbox.Action) bool {
	return who.IsOwner() && action.Action == sandbox.ActionWithdraw
}

func isSwapForSOL(action *sandbox.Action) bool {
	return action.Action == sandbox.ActionSwap && action.Args.To == sandbox.SOL
}

// plainlyBuys spares a trial for what cannot be an exit. Of any other request only the guard can tell.
func plainlyBuys(action *sandbox.Action) bool {
	return action.Action == sandbox.ActionSwap && !isSwapForSOL(action) || action.Action == sandbox.ActionCall && names.Fold(action.Args.Function) == "buy"
}

// checkExitsOnly holds the owner's side, and the agents of a paused sandbox, to what the guard found to be a way out.
func (o *order) checkExitsOnly(terms store.Terms, verdict *guard.Verdict) error {
	switch {
	case o.isWayOut(verdict):
		return nil
	case o.who.IsOwner():
		return sandbox.Refuse(sandbox.CodeActionNotGranted, "The sale is not an exit under the sandbox's rules, and a liquidation makes no other.").
			WithHint("Withdraw the token instead, or sign rules whose exits cover its venue.")
	case terms.Paused:
		return exitsOnly()
	}
	return nil
}

func exitsOnly() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodePaused, "The sandbox is paused for all but exits, and this action is not one.").
		WithHint("You can still sell a token for SOL, and withdraw. Only the owner can resume it.")
}

// screenOwnersSide refuses what depends on who asks for the owner, which only the request knows.
func screenOwnersSide(ctx context.Context, action *sandbox.Action) *sandbox.Refusal {
	price := action.Args.ComputeUnitPriceMicroLamports
	switch {
	case action.Action != sandbox.ActionWithdraw && !acting.Liquidates(ctx):
		return ownerOnlyWithdraws()
	case acting.Name(ctx) != "" && (action.Args.ComputeUnitLimit != 0 || price != nil && *price > 0):
		// No limit of the rules binds these withdrawals, so their fees could burn the whole wallet.
		return sandbox.Refuse(sandbox.CodeActionNotGranted, "Only the owner's wallet can choose a withdrawal's priority fee or compute limit.").
			WithHint("Leave out computeUnitLimit and computeUnitPriceMicroLamports, and it pays the going price.")
	}
	return nil
}

func ownerOnlyWithdraws() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeActionNotGranted, "An owner's session can only withdraw.").
		WithHint("Use the key of an agent that is granted invoke, or sell everything with `a4 owner liquidate`.")
}
