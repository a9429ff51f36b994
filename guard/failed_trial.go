package guard

import (
	"encoding/json"
	"slices"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// A failed trial is never signed. This file only chooses the refusal that helps most.

// The System and token programs both use this code for a balance that is too low.
const codeBalanceTooLow = 1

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

// checkPlainTransfers finds a payment of lamports that funding the wallet would not get through. It goes by addresses,
// since the trial may have stopped before opening the accounts that it pays.
func checkPlainTransfers(e *evidence) *sandbox.Refusal {
	failed := failedCall(e)
	for i := range e.Flows {
		flow := &e.Flows[i]
		if flow.Step.Parent != nil || flow.Step.Program != baseline.System || e.partyAt(flow.To.Address) != partyStranger {
			continue
		}
		isNotOpen := failed != nil && failed.IsToken(baseline.SyncNative) && failed.Accounts[0] == flow.To.Address
		if isNotOpen || !e.isWrappedAddress(flow.To.Address) {
			return misdirectedFlow(e.scene, flow)
		}
	}
	return nil
}

// failedCall gives the top-level call that failed, or nil.
func failedCall(e *evidence) *replay.Step {
	if i := ownCallIndex(e.scene, failureOf(e.trace.Err).call); i >= 0 && i < len(e.outlay.calls) {
		return e.outlay.calls[i].root
	}
	return nil
}

// checkFunds tells a wallet with too little SOL for amount, fee and rent from any other failed trial.
func checkFunds(e *evidence) *sandbox.Refusal {
	f := failureOf(e.trace.Err)
	if failed := failedCall(e); failed != nil && assertsBalance(e.scene, failed) && failed.Args[0].Number == policy.ExitReserve {
		balance := e.First(e.guard.wallet).Before
		return leavesTooLittle(balance, tookInTrial(e).Plus(policy.ExitReserve).Minus(balance))
	}
	leavesDust := f.account == 0
	lacksFee := f.name == "AccountNotFound" || f.name == "InsufficientFundsForFee"
	if !lacksFee && !leavesDust && !ranOutOfSOL(e, f) {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds, "The wallet has too little SOL for the action, its fee and its rent.").
		WithHint("%s", fundsHint(e.scene, lacksFee))
	if leavesDust {
		refusal.Message = "The action would leave the wallet with some SOL, but less than the rent that it must keep."
	}
	// A transaction that never loaded may come with no balances at all.
	if wallet := e.First(e.guard.wallet); wallet != nil && (wallet.Before > 0 || f.name == "AccountNotFound") {
		refusal.BalanceLamports = new(wallet.Before)
		if shortfall := walletNeed(e).Minus(wallet.Before); shortfall > 0 {
			refusal.ShortfallLamports = &shortfall
		}
	}
	return refusal
}

// tookInTrial is the fee and the SOL that left the sandbox, or went into rent, as far as the trial ran.
func tookInTrial(e *evidence) sandbox.Amount {
	took := e.fee()
	for i := range e.outlay.calls {
		took = took.Plus(e.outlay.calls[i].costs.of(replay.SOL)).Plus(e.outlay.calls[i].rent)
	}
	return took
}

func ranOutOfSOL(e *evidence, f failure) bool {
	root := failedCall(e)
	if f.custom == nil || root == nil {
		return false
	}
	if p := e.frame(root).permit; p != nil && slices.Contains(p.policy.FundsErrors, *f.custom) {
		return true
	}
	flow := lastFlow(e.scene, root)
	return *f.custom == codeBalanceTooLow && flow != nil && flow.Asset == replay.SOL && e.isOwn(flow.From)
}

// lastFlow gives the flow of the last call that started beneath root, which is where a failure for lack of funds is.
func lastFlow(s *scene, root *replay.Step) *replay.Flow {
	for i, flow := range slices.Backward(s.Flows) {
		if next := flow.Step.Index + 1; flow.Step.Root == root && (next == len(s.Steps) || s.Steps[next].Root != root) {
			return &s.Flows[i]
		}
	}
	return nil
}

// refuseFailedTrial is the rule trial-run. The logs are passed on for the agent to read; nothing here depends on them.
func refuseFailedTrial(e *evidence) *sandbox.Refusal {
	f := failureOf(e.trace.Err)
	if f.name == "BlockhashNotFound" {
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The node that ran the trial is behind the chain.").WithHint("Try again.")
	}
	refusal := sandbox.Refuse(sandbox.CodeTrialFailed, "The trial run failed: %s.", e.guard.registry.ErrorText(e.trace)).
		WithHint("Nothing was signed. Read the error and the logs, then change the arguments or accounts; after a price move, quote again.")
	refusal.Logs = slices.Clone(e.trace.Logs[max(0, len(e.trace.Logs)-failedTrialLogs):])
	if f.account > 0 && f.account < len(e.trace.Keys) {
		refusal.Destination = e.trace.Keys[f.account].Address.String()
		refusal.Hint = "The account " + refusal.Destination + " would hold less than its rent minimum. Send a new account at least that much."
	}
	if root := failedCall(e); root != nil {
		refusal.Program, refusal.Instruction = root.Program.String(), instructionName(e.scene, root)
		if flow := lastFlow(e.scene, root); f.custom != nil && *f.custom == codeBalanceTooLow && flow != nil && e.isOwn(flow.From) {
			refusal.Mint = flow.Asset.String()
			refusal.Hint = "The sandbox's account held " + quantity(flow.From.TokensBefore, refusal.Mint) + ". Use at most that."
			if flow.From.TokensBefore == 0 {
				refusal.Hint = "The sandbox's account held none of " + refusal.Mint + ". An action still in flight does not count yet."
			}
		}
	}
	return refusal
}
