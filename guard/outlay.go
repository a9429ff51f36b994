package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// outlay is what an action takes from the sandbox. It is gross: nothing that comes back earns a credit.
type outlay struct {
	// calls has an entry for each top-level call. Only its arguments are signed, so only they can bound a landing.
	calls  []callOutlay
	bought tally
	// programs is the SOL that left beneath each program, with the rent that its calls needed.
	programs tally
	// rentPaid is by account. rentLocked is the part that stays in open accounts.
	rentPaid                      map[*replay.Account]sandbox.Amount
	rentLocked, rentUnrecoverable sandbox.Amount
	// rentLent is rent that the wallet may need beyond the trial's, and gets back in the same transaction.
	rentLent sandbox.Amount
}

// callOutlay is what one top-level call takes, with all the calls beneath it.
type callOutlay struct {
	root *replay.Step
	// costs is what left, rent aside, and bounds the most that the arguments allow.
	costs, bounds tally
	// rent is what the trace paid, and rentAtRisk what another state of the chain could add to it.
	rent, rentAtRisk sandbox.Amount
	// These are the parts of each that an earlier call pays, to open an account for this one.
	rentElsewhere, rentAtRiskElsewhere sandbox.Amount
	// mayBeRent is the part of the SOL cost that went where a top-up of rent could also have gone.
	mayBeRent sandbox.Amount
	// paysWrapped is set when the SOL cost comes from a token account, and not from the wallet.
	paysWrapped bool
	// releasesAll is set when all the lamports of an account leave the sandbox. Anyone can add to those meanwhile.
	releasesAll bool
	isSale      bool
	// programs lists those whose limits the call counts against, and buys the mints that it buys.
	programs, buys []solana.PublicKey
	// acquires is buys with the mints for which the call swaps another token.
	acquires []solana.PublicKey
}

// worst is the most that the call can take of an asset, rent aside, if isBounded holds.
func (c *callOutlay) worst(asset solana.PublicKey) sandbox.Amount {
	return max(c.costs.of(asset), c.bounds.of(asset))
}

// tokens lists the mints that the call spends or may spend.
func (c *callOutlay) tokens() (mints []solana.PublicKey) {
	for _, entries := range [...]tally{c.costs, c.bounds} {
		for _, entry := range entries {
			if entry.key != replay.SOL && !slices.Contains(mints, entry.key) {
				mints = append(mints, entry.key)
			}
		}
	}
	return mints
}

// worstRent is the most rent that the call can pay.
func (c *callOutlay) worstRent() sandbox.Amount { return c.rent.Plus(c.rentAtRisk) }

// worstWithin is the most of an asset, rent included, that can leave while the call itself runs.
func (c *callOutlay) worstWithin(asset solana.PublicKey) sandbox.Amount {
	if asset != replay.SOL {
		return c.worst(asset)
	}
	return c.worst(asset).Plus(c.worstRent().Minus(c.rentElsewhere).Minus(c.rentAtRiskElsewhere))
}

// isBounded reports whether the call's arguments keep a landing from taking more of an asset than worst.
func (c *callOutlay) isBounded(asset solana.PublicKey) bool {
	switch {
	case c.root.Base != nil:
		return asset != replay.SOL || !c.releasesAll
	case asset == replay.SOL:
		return c.costs.of(asset).Minus(c.mayBeRent) <= c.bounds.of(asset)
	default:
		return c.costs.of(asset) <= c.bounds.of(asset)
	}
}

func (o *outlay) callOf(step *replay.Step) *callOutlay {
	return &o.calls[slices.IndexFunc(o.calls, func(call callOutlay) bool { return call.root == step.Root })]
}

// measure works out what a scene takes from the sandbox, and what it could take in another state.
func measure(s *scene) outlay {
	o := outlay{calls: listCalls(s)}
	for i := range s.Flows {
		o.addFlow(s, &s.Flows[i])
	}
	o.addRentAtRisk(s)
	for i := range o.calls {
		o.calls[i].isSale = isSale(s, &o.calls[i])
	}
	return o
}

func listCalls(s *scene) (calls []callOutlay) {
	for _, step := range s.Steps {
		if step.Parent == nil {
			calls = append(calls, callOutlay{root: step, bounds: boundsOf(s, step)})
		}
		call := &calls[len(calls)-1]
		if s.frame(step).kind == frameProgram && !slices.Contains(call.programs, step.Program) {
			call.programs = append(call.programs, step.Program)
		}
		if mint, buys := boughtBy(s, step); buys && !slices.Contains(call.buys, mint) {
			call.buys = append(call.buys, mint)
		}
		if mint, acquires := acquiredBy(s, step); acquires && !slices.Contains(call.acquires, mint) {
			call.acquires = append(call.acquires, mint)
		}
	}
	return calls
}

func boundsOf(s *scene, step *replay.Step) (bounds tally) {
	p := s.frame(step).policy
	if p == nil {
		return nil
	}
	if p.Swaps != nil {
		asset, found := assetAt(s, step, &p.Swaps.Source)
		if most, readable := p.Swaps.Amount(step.Data); found && readable {
			bounds.add(asset, sandbox.Amount(most))
		}
	}
	for _, spend := range p.Spends {
		mint, found := replay.SOL, true
		if spend.Mint != nil {
			mint, found = spend.Mint.Resolve(step.Accounts, step.Data)
		}
		if most, readable := spend.Max(step.Data); found && readable {
			bounds.add(replay.AssetOf(mint), sandbox.Amount(most))
		}
	}
	return bounds
}

func (o *outlay) addFlow(s *scene, flow *replay.Flow) {
	call, stays := o.callOf(flow.Step), s.isKept(flow)
	if !s.isOwn(flow.From) && !flow.WalletSigned {
		if stays && slices.Contains(call.buys, flow.Asset) {
			o.bought.add(flow.Asset, flow.Amount)
		}
		return
	}
	rent := o.rentIn(s, flow)
	if stays {
		if flow.To.Closed == nil {
			o.addRent(s, flow, rent, true)
		}
		call.costs.add(flow.Asset, transferFee(s, flow))
		return
	}
	if rent > 0 {
		o.addRent(s, flow, rent, s.hasRole(flow.Step, flow.To.Address, refundedRole))
	}
	cost := flow.Amount - rent
	call.costs.add(flow.Asset, cost)
	if flow.Asset != replay.SOL {
		return
	}
	o.chargePrograms(s, flow.Step, cost)
	call.releasesAll = call.releasesAll || flow.WholeBalance
	call.paysWrapped = call.paysWrapped || (flow.From != nil && flow.From.IsWrappedSOL())
	if s.callerOf(flow.Step) == call.root && mayTopUp(s, flow) {
		call.mayBeRent = call.mayBeRent.Plus(cost)
		if endsAtRentMinimum(s, flow.To) {
			call.rentAtRisk = call.rentAtRisk.Plus(cost)
		}
	}
}

// transferFee is what a move between two of the sandbox's own accounts loses to the mint, as far as balances show.
func transferFee(s *scene, flow *replay.Flow) sandbox.Amount {
	if !mayBearFee(flow) || flow.From == flow.To || s.failed() {
		return 0
	}
	before, after := holding(s, flow.Asset)
	return min(flow.Amount, before.Minus(after))
}

// chargePrograms charges each program on a step's call path, once however often it is there.
func (o *outlay) chargePrograms(s *scene, step *replay.Step, lamports sandbox.Amount) {
	var buffer [4]solana.PublicKey
	for charged := buffer[:0]; step != nil; step = step.Parent {
		if s.frame(step).kind == frameProgram && !slices.Contains(charged, step.Program) {
			charged = append(charged, step.Program)
			o.programs.add(step.Program, lamports)
		}
	}
}
