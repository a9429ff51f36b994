package guard

import (
	"paddock/chain"
	"paddock/guard/internal/ledger"
	"paddock/sandbox"
)

// Verdict is what the guard makes of one trace.
type Verdict struct {
	// Refusal is nil when the trace keeps to the rules. For a landing it is a violation.
	Refusal *sandbox.Refusal
	// Exit is set for an action that only sells or unwraps what the sandbox holds. SOL limits do not stop it.
	Exit bool
	// Debits is the most that the action takes from each of the sandbox's balances. Its keys are for [Guard.Admit] to read.
	Debits sandbox.Debits
	// Bought is what the sandbox received of each mint that it bought, and Disposed what left it of each mint.
	Bought, Disposed map[string]sandbox.Amount
	// MaxOutflow is the most SOL that the action's arguments let it cost, fee and rent included.
	MaxOutflow sandbox.Amount
	// Worst is the most that the action can cost the sandbox in any state, by mint and under [sandbox.SOL].
	// Keep a trial's with its signature, for [Verdict.Overrun] of the landing.
	Worst sandbox.Debits
	// Kept is set for a withdrawal, which takes deposited units before bought ones. For each mint of Disposed it is
	// how many bought units the sandbox can still have.
	Kept map[string]sandbox.Amount
	// RentLocked goes into accounts that stay open. RentUnrecoverable is the part that never comes back.
	RentLocked, RentUnrecoverable sandbox.Amount

	withdrawal, failed bool
	// cost is what the trace took from the sandbox, keyed like Worst.
	cost sandbox.Debits
	// worst is what to reserve and actual what the trace spent. Token meters are left out: they depend on usage.
	worst, actual sandbox.Charges
	// worstTokens is the most that the arguments let the action spend of each mint.
	worstTokens map[string]sandbox.Amount
	// balances is what the trial saw of each key of Debits.
	balances sandbox.Debits
}

// judgement is the work of judging one trace.
type judgement struct {
	*Guard
	trace  *chain.Trace
	ledger *ledger.Ledger
	// frames has one entry for each of the ledger's steps.
	frames     []frame
	withdrawal bool
	// exit is true as long as the action may be an exit.
	exit   bool
	outlay outlay
}

// Judge makes every check that needs no usage. A withdrawal may pay the owner alone, and no SOL limit stops it.
//
// A failed simulation is always refused. A failed landing is not: it moved nothing, and costs its fee.
// Of a landing, Judge asks only what no change of state since the trial can alter, so its refusal is a violation.
// Amounts can move that way, and are left to [Guard.Admit].
func (g *Guard) Judge(trace *chain.Trace, withdrawal bool) Verdict {
	j := &judgement{Guard: g, trace: trace, ledger: ledger.Replay(trace, g.wallet), withdrawal: withdrawal || g.forOwner}
	if trace.Err != nil && !trace.Simulated {
		verdict := j.feeVerdict()
		verdict.failed = true
		return verdict
	}
	j.placeCalls()
	j.exit = j.hasExitShape()
	j.measure()
	var refusal *sandbox.Refusal
	if trace.Err != nil {
		refusal = j.first(j.checkPrograms, j.checkAuthorityCalls, j.checkInstructions, j.checkPlainTransfers, j.checkFunds, j.failedTrial)
	} else {
		refusal = j.first(j.checkSigners, j.checkPrograms, j.checkAuthority, j.checkInstructions, j.checkComplete,
			j.checkDestinations, j.checkBalances, j.confirmExit, j.checkLimits)
	}
	verdict := j.verdict()
	if refusal == nil && trace.Simulated {
		refusal = g.checkPerAction(&verdict)
	}
	verdict.Refusal, verdict.Exit = refusal, verdict.Exit && refusal == nil
	return verdict
}

func (*judgement) first(checks ...func() *sandbox.Refusal) *sandbox.Refusal {
	for _, check := range checks {
		if refusal := check(); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (j *judgement) checkSigners() *sandbox.Refusal {
	for _, key := range j.trace.Keys {
		if j.trace.Simulated && key.Signer && key.Address != j.wallet {
			return sandbox.Refuse(sandbox.CodeForeignSigner, "The action needs the signature of %s.", key.Address).
				WithHint("The sandbox's wallet, %s, must be the only signer.", j.wallet)
		}
	}
	return nil
}

// refuse makes a refusal that names a step's program and instruction.
func (j *judgement) refuse(step *ledger.Step, code sandbox.Code, format string, args ...any) *sandbox.Refusal {
	refusal := sandbox.Refuse(code, format, args...)
	refusal.Program, refusal.Instruction = step.Program.String(), j.instructionName(step)
	return refusal
}
