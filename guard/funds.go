package guard

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"paddock/guard/internal/ledger"
	"paddock/sandbox"
)

// The System and token programs both use this code for a balance that is too low.
const codeBalanceTooLow = 1

// highestWalletRent is the rent minimum of a wallet at the highest rate that the network can be set to.
// It only decides whether an action waits for those in flight; the trial that follows uses the real rate.
const highestWalletRent = 890_880

const failedTrialLogs = 12

// failure is the runtime's error.
type failure struct {
	name string
	// call is the index of the top-level call that failed, and account that of the key left short of rent.
	call, account int
	custom        *uint32
}

func failureOf(raw json.RawMessage) failure {
	f := failure{call: -1, account: -1}
	if json.Unmarshal(raw, &f.name) == nil {
		return f
	}
	var detail struct {
		InstructionError         []json.RawMessage
		InsufficientFundsForRent *struct {
			Index int `json:"account_index"`
		}
	}
	if json.Unmarshal(raw, &detail) != nil {
		return f
	}
	if detail.InsufficientFundsForRent != nil {
		f.account = detail.InsufficientFundsForRent.Index
	}
	var cause struct{ Custom *uint32 }
	if len(detail.InstructionError) == 2 && json.Unmarshal(detail.InstructionError[0], &f.call) == nil &&
		json.Unmarshal(detail.InstructionError[1], &cause) == nil {
		f.custom = cause.Custom
	}
	return f
}

// checkFunds tells a wallet with too little SOL for amount, fee and rent from any other failed trial.
func (j *judgement) checkFunds() *sandbox.Refusal {
	f := failureOf(j.trace.Err)
	leavesDust := f.account == 0
	lacksFee := f.name == "AccountNotFound" || f.name == "InsufficientFundsForFee"
	if !lacksFee && !leavesDust && !j.ranOutOfSOL(f) {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds, "The wallet has too little SOL for the action, its fee and its rent.").
		WithHint("Spend less, sell a token first, or ask the owner to send SOL to %s.", j.wallet)
	if leavesDust {
		refusal.Message = "The action would leave the wallet with some SOL, but less than the rent that it must keep."
	}
	if j.withdrawal && !lacksFee {
		refusal.Hint = `Withdraw less, or set lamports to "all", which takes everything but the fee. A token withdrawal needs SOL for its fee and rent.`
	}
	// A transaction that never loaded may come with no balances at all.
	if wallet := j.ledger.First(j.wallet); wallet != nil && (wallet.Before > 0 || f.name == "AccountNotFound") {
		refusal.BalanceLamports = new(wallet.Before)
		if shortfall := j.walletNeed().Minus(wallet.Before); shortfall > 0 {
			refusal.ShortfallLamports = &shortfall
		}
	}
	return refusal
}

func (j *judgement) ranOutOfSOL(f failure) bool {
	if f.custom == nil || f.call < 0 || f.call >= len(j.outlay.calls) {
		return false
	}
	root := j.outlay.calls[f.call].root
	if p := j.frames[root.Index].permit; p != nil && slices.Contains(p.policy.FundsErrors, *f.custom) {
		return true
	}
	flow := j.lastFlow(root)
	return *f.custom == codeBalanceTooLow && flow != nil && flow.Asset == ledger.SOL && j.isOwn(flow.From)
}

// lastFlow gives the flow of the last call that started beneath root, which is where a failure for lack of funds is.
func (j *judgement) lastFlow(root *ledger.Step) *ledger.Flow {
	for i, flow := range slices.Backward(j.ledger.Flows) {
		if next := flow.Step.Index + 1; flow.Step.Root == root && (next == len(j.ledger.Steps) || j.ledger.Steps[next].Root != root) {
			return &j.ledger.Flows[i]
		}
	}
	return nil
}

// failedTrial is the rule trial-run. The logs are passed on for the agent to read; nothing here depends on them.
func (j *judgement) failedTrial() *sandbox.Refusal {
	f := failureOf(j.trace.Err)
	if f.name == "BlockhashNotFound" {
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The node that ran the trial is behind the chain.").WithHint("Try again.")
	}
	refusal := sandbox.Refuse(sandbox.CodeTrialFailed, "The trial run failed: %s.", j.registry.ErrorText(j.trace)).
		WithHint("Nothing was signed. Read the error and the logs, then change the arguments or accounts; after a price move, quote again.")
	refusal.Logs = slices.Clone(j.trace.Logs[max(0, len(j.trace.Logs)-failedTrialLogs):])
	if f.account > 0 && f.account < len(j.trace.Keys) {
		refusal.Destination = j.trace.Keys[f.account].Address.String()
		refusal.Hint = "The account " + refusal.Destination + " would hold less than its rent minimum. Send a new account at least that much."
	}
	if f.call >= 0 && f.call < len(j.outlay.calls) {
		root := j.outlay.calls[f.call].root
		refusal.Program, refusal.Instruction = root.Program.String(), j.instructionName(root)
		if flow := j.lastFlow(root); f.custom != nil && *f.custom == codeBalanceTooLow && flow != nil && j.isOwn(flow.From) {
			refusal.Mint = flow.Asset.String()
			refusal.Hint = "The sandbox's account held " + quantity(flow.From.TokensBefore, refusal.Mint) + ". Use at most that."
		}
	}
	return refusal
}

// checkInFlight holds an action back while those in flight may take what its trial counted on.
func checkInFlight(v *Verdict, inFlight sandbox.Debits) *sandbox.Refusal {
	for _, key := range slices.Sorted(maps.Keys(v.Debits)) {
		need, balance := v.Debits[key].Plus(inFlight[key]), v.balances[key]
		if key == sandbox.SOL {
			need = need.Plus(highestWalletRent)
		}
		if inFlight[key] == 0 || need <= balance {
			continue
		}
		refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds, "Actions in flight may take %s, which leaves too little for this one.",
			quantity(inFlight[key], key)).WithHint("Try again once they have landed, or spend less.")
		switch account, claimed := strings.CutPrefix(key, claimPrefix); {
		case claimed:
			refusal.Message = "Another action in flight uses the token account " + account + "."
		case key == sandbox.SOL:
			refusal.BalanceLamports = &balance
		default:
			refusal.Mint = key
		}
		return refusal
	}
	return nil
}
