package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
)

// isExit reports whether an action only sells, with what selling needs, or only closes accounts to the wallet.
// SOL limits do not stop an exit, so it may take nothing else.
func isExit(s *scene, o *outlay) bool {
	if !hasExitShape(s) {
		return false
	}
	// A failed trial shows too little to say more, and is refused anyway.
	return s.failed() || !slices.ContainsFunc(o.calls, func(call callOutlay) bool {
		if sells(s, call.root) {
			return !call.isSale || call.costs.total() == 0
		}
		return call.costs.total() > 0
	})
}

// hasExitShape looks at the top-level calls alone.
func hasExitShape(s *scene) bool {
	if s.withdrawal {
		return false
	}
	leaves := false
	for _, step := range s.Steps {
		switch {
		case step.Parent != nil:
		case sells(s, step), step.IsToken(baseline.CloseAccount) && step.Named("destination") == s.guard.wallet:
			leaves = true
		case !servesSale(s, step):
			return false
		}
	}
	return leaves
}

func isListedExit(s *scene, step *replay.Step) bool {
	f := s.frame(step)
	return step.Parent == nil && f.kind == frameProgram && f.permit.isExit(f.policy)
}

func sells(s *scene, step *replay.Step) bool {
	if !isListedExit(s, step) {
		return false
	}
	p := s.frame(step).policy
	if p.Swaps == nil {
		return p.Sells != nil
	}
	// This goes by the destination alone, since a failed transaction may not show what the source holds.
	to, found := assetAt(s, step, &p.Swaps.Destination)
	return found && to == replay.SOL
}

// servesSale admits rent only for accounts that a sale uses, since no limit would stop it.
func servesSale(s *scene, step *replay.Step) bool {
	switch {
	case step.Program == baseline.ComputeBudget, step.Program == baseline.Memo, step.IsToken(baseline.SyncNative),
		step.IsToken(baseline.HarvestWithheldTokensToMint):
		return true
	case step.CreatesAssociatedAccount():
		return step.Named("owner") == s.guard.wallet && opensForSale(s, step)
	case !isListedExit(s, step), s.frame(step).policy.Swaps != nil:
		return false
	}
	for _, ref := range s.frame(step).policy.Protocol {
		address, found := ref.Resolve(step.Accounts, step.Data)
		if !found || !anySaleNaming(s, address, func(sale *replay.Step) bool { return s.hasRole(sale, address, protocolRole) }) {
			return false
		}
	}
	return true
}

// opensForSale is not content with a sale that names the account, since a program may ignore some that it is given.
// The wallet has one wrapped SOL address, so opening that cannot be repeated.
func opensForSale(s *scene, create *replay.Step) bool {
	address := create.Named("account")
	return anySaleNaming(s, address, func(sale *replay.Step) bool {
		return s.failed() || address == s.guard.wrappedSOL() || s.moves(sale, s.At(address, create))
	})
}

// anySaleNaming reports whether a sale has the address among the accounts of its IDL, and uses it.
func anySaleNaming(s *scene, address solana.PublicKey, uses func(sale *replay.Step) bool) bool {
	return slices.ContainsFunc(s.Steps, func(step *replay.Step) bool {
		if !sells(s, step) {
			return false
		}
		named := step.Accounts[:min(len(s.frame(step).policy.Accounts), len(step.Accounts))]
		return slices.Contains(named, address) && uses(step)
	})
}

// isSale reports whether a call takes nothing but a mint that it sells, with all the proceeds to the sandbox.
func isSale(s *scene, call *callOutlay) bool {
	mint, found := soldBy(s, call.root)
	if !found || len(call.buys) > 0 {
		return false
	}
	if ref, _ := beneficiaryBelow(s, partySandbox, call.root); ref != nil {
		return false
	}
	return replay.AssetOf(mint) != replay.SOL && call.costs.of(mint) == call.costs.total() && call.costs.of(mint) <= call.bounds.of(mint)
}
