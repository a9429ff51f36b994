package schedule

import (
	"encoding/json"
	"slices"

	"paddock/client"
	"paddock/sandbox"
)

// keepToExits has the owner put a sandbox that holds a coin in exits only, or resume it. All that is asked for between
// the two must be an exit or a withdrawal, or be refused.
func (w *world) keepToExits() bool {
	if i := slices.IndexFunc(w.boxes, func(b *box) bool { return b.exitsOnly }); i >= 0 {
		return w.resume(w.boxes[i])
	}
	b := w.scene().box
	if !w.holdsCoin(b) && !w.oneIn(8) {
		return false
	}
	must(w.owner.PauseExitsOnly(w.ctx, sandbox.Selection{Sandboxes: []string{b.ID}}))
	b.exitsOnly = true
	w.note("%s goes to exits only", b.Wallet)
	return true
}

// resume waits for the sandbox's undecided actions, which could otherwise be signed as anything.
func (w *world) resume(b *box) bool {
	if slices.ContainsFunc(w.waiting, func(f *flight) bool { return f.box == b }) {
		return false
	}
	must(w.owner.Resume(w.ctx, sandbox.Selection{Sandboxes: []string{b.ID}}))
	b.exitsOnly = false
	w.note("%s is resumed", b.Wallet)
	return true
}

func (w *world) holdsCoin(b *box) bool {
	return slices.ContainsFunc(w.coins, func(m *mint) bool { return w.Chain.TokenBalance(b.Wallet, m.address) > 0 })
}

// liquidate starts a liquidation, whose first sales the adversary then holds like any others.
func (w *world) liquidate() bool {
	b := pick(w, w.boxes...)
	// The last pause does not end a sale that waits for another, which would then hold up the end of the run.
	mayWaitForEver := w.step > stepsPerWorld-2*stepsPerScene || slices.ContainsFunc(w.lost, func(f *flight) bool { return f.box == b })
	if !w.holdsCoin(b) || len(w.held) >= mostHeld || mayWaitForEver {
		return false
	}
	w.note("%s is liquidated", b.Wallet)
	w.counts["liquidations"]++
	asked := sandbox.LiquidationRequest{Selection: sandbox.Selection{Sandboxes: []string{b.ID}}, SlippageBps: new(pick(w, 0, 500, 10_000))}
	for _, record := range must(w.owner.Liquidate(w.ctx, asked, client.ActOptions{Wait: client.NoWait}))[0].Actions {
		o := &order{unwinds: true, mustExit: true, liquidates: true}
		if err := json.Unmarshal(record.Request, &o.action); err != nil {
			panic(err)
		}
		m := w.mints()[slices.IndexFunc(w.mints(), func(m *mint) bool { return m.address.String() == o.action.Args.From })]
		o.trades = []trade{{venues[slices.IndexFunc(venues, func(v *venue) bool { return v.trades(m) })], m, true}}
		w.track(o, scene{b, m, w.spots[m.of(b.Wallet)]}, record.ID)
	}
	return true
}

// judgeExit takes what the balances showed: whether the landing did nothing but sell, close or withdraw.
func (w *world) judgeExit(b *box, o *order, wayOut bool) {
	switch {
	case !o.mustExit:
	case !wayOut:
		w.report(b, "something other than an exit lands in exits only or a liquidation", "%s", must(json.Marshal(o.action.Args)))
	case o.liquidates:
		w.counts["liquidated"]++
	default:
		w.counts["left in exits only"]++
	}
}
