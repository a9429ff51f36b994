package chain

import (
	"cmp"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// Describe decodes what a transaction did, or would do, as seen from one wallet. Amounts come from balances and
// System calls, never from events. It does not fail: what cannot be decoded is listed without a name.
func (r *Registry) Describe(t *Trace, wallet solana.PublicKey) sandbox.Effects {
	effects := sandbox.Effects{
		Programs:           r.programsCalled(t),
		Instructions:       r.describeCalls(t.Calls, nil),
		Events:             r.describeEvents(t),
		TokenDeltas:        t.tokenDeltas(wallet),
		NetworkFeeLamports: new(sandbox.Amount(t.Fee)),
		SolDelta:           &sandbox.Delta{},
		Accounts:           make([]string, len(t.Keys)),
	}
	_, effects.LogsTruncated = t.wholeLogs()
	for i, key := range t.Keys {
		effects.Accounts[i] = key.Address.String()
		if key.Address == wallet {
			*effects.SolDelta = sandbox.Change(sandbox.Amount(key.Before), sandbox.Amount(key.After))
		}
	}
	t.addParties(&effects, wallet)
	effects.OutflowLamports = new(t.grossOutflow(wallet, *effects.SolDelta))
	if tip := t.Tip(wallet); tip.Lamports > 0 && t.Err == nil {
		effects.TipLamports = &tip.Lamports
	}
	return effects
}

// Record describes a landed transaction as an action that Paddock did not send. Its id is left to the caller.
func (r *Registry) Record(t *Trace, wallet solana.PublicKey) sandbox.Record {
	record := sandbox.Record{
		CreatedAt: t.BlockTime, Action: "external", Status: sandbox.StatusLanded,
		Signature: t.Signature.String(), Slot: t.Slot,
		Effects: r.Describe(t, wallet), Error: r.ErrorText(t),
	}
	if t.Err != nil {
		record.Status = sandbox.StatusFailed
	}
	return record
}

func (r *Registry) programsCalled(t *Trace) []sandbox.ProgramRef {
	programs := []sandbox.ProgramRef{}
	seen := make([]solana.PublicKey, 0, 8)
	for call := range t.callsInOrder() {
		if !slices.Contains(seen, call.Program) {
			seen = append(seen, call.Program)
			programs = append(programs, sandbox.ProgramRef{ProgramID: call.Program.String(), Name: r.decoderOf(call.Program).name})
		}
	}
	return programs
}

func (t *Trace) tokenDeltas(wallet solana.PublicKey) []sandbox.TokenDelta {
	type total struct {
		amounts  [2]sandbox.Amount
		decimals uint8
	}
	totals := map[solana.PublicKey]total{}
	for side, balances := range [2][]TokenBalance{t.TokensBefore, t.TokensAfter} {
		for _, balance := range balances {
			if balance.Owner == wallet {
				sum := totals[balance.Mint]
				sum.amounts[side], sum.decimals = sum.amounts[side].Plus(sandbox.Amount(balance.Amount)), balance.Decimals
				totals[balance.Mint] = sum
			}
		}
	}
	deltas := []sandbox.TokenDelta{}
	for mint, sum := range totals {
		if sum.amounts[0] != sum.amounts[1] {
			deltas = append(deltas, sandbox.TokenDelta{
				Mint: mint.String(), Delta: sandbox.Change(sum.amounts[0], sum.amounts[1]), Decimals: sum.decimals,
			})
		}
	}
	slices.SortFunc(deltas, func(a, b sandbox.TokenDelta) int { return cmp.Compare(a.Mint, b.Mint) })
	return deltas
}

// grossOutflow is all the SOL that left the wallet, with no credit for what came back. Only System can debit a
// wallet; the net loss is the floor for an account that another program owns, and all there is to a failure.
func (t *Trace) grossOutflow(wallet solana.PublicKey, net sandbox.Delta) sandbox.Amount {
	var loss, gross sandbox.Amount
	if net.Negative {
		loss = net.Magnitude
	}
	if t.Err != nil {
		return loss
	}
	if len(t.Keys) > 0 && t.Keys[0].Address == wallet {
		gross = sandbox.Amount(t.Fee)
	}
	for call := range t.callsInOrder() {
		// Lighthouse only borrows the rent of its memory. If that did not come back, it is in the net loss.
		if call.Program == baseline.System && (call.parent == nil || call.parent.Program != lighthouse.ID) {
			gross = gross.Plus(paidBy(wallet, call.Call))
		}
	}
	return max(gross, loss)
}

// paidBy is what a System call moves from the wallet to any other account.
func paidBy(wallet solana.PublicKey, call *Call) sandbox.Amount {
	row := baseline.ByID(baseline.System).Match(call.Data)
	if row == nil {
		return 0
	}
	isWallet := func(name string) bool {
		at := row.Position(name)
		return at >= 0 && at < len(call.Accounts) && call.Accounts[at] == wallet
	}
	amountAt := slices.IndexFunc(row.Args, func(arg baseline.Arg) bool { return arg.Name == "lamports" })
	if amountAt < 0 || (!isWallet("from") && !isWallet("nonceAccount")) || isWallet("to") || isWallet("newAccount") {
		return 0
	}
	values, err := row.Decode(call.Data)
	if err != nil {
		return 0
	}
	return sandbox.Amount(values[amountAt].Number)
}
