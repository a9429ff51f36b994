package guard

import (
	"paddock/chain"
	"paddock/sandbox"
)

// evidence is all that is known of one trace. It is complete before the first check, and no check changes it.
type evidence struct {
	*scene
	outlay outlay
	exit   bool
	trades []trade
}

// check gives the reason why a trace breaks one rule, or nil.
type check func(*evidence) *sandbox.Refusal

// A trace passes only if every one of these does. Their order decides only which refusal is told.
var checks = []check{
	checkSigners,
	checkPrograms,
	checkAuthorityCalls,
	checkAuthorityState,
	checkInstructions,
	checkComplete,
	checkTipAccountsUnnamed,
	checkTip,
	checkHookReach,
	checkMemoryUnnamed,
	checkRoutes,
	checkRoles,
	checkFlows,
	checkDirectCredits,
	checkBalances,
	checkExitCalls,
	checkFee,
	checkListedTokens,
	checkBounded,
	checkTrades,
}

// A failed trial is always refused, by the last of these. The others find a reason that more funds would not mend.
var failedTrialChecks = []check{
	checkPrograms,
	checkAuthorityCalls,
	checkInstructions,
	checkRoutes,
	checkExitCalls,
	checkTipAccountsUnnamed,
	checkAssertionsRan,
	checkPlainTransfers,
	checkFunds,
	refuseFailedTrial,
}

// Judge makes every check that needs no usage. A withdrawal may pay the owner alone, and no SOL limit stops it.
//
// A failed simulation is always refused. A failed landing is not: it moved nothing, and costs its fee.
// Of a landing, Judge asks only what no change of state since the trial can alter, so its refusal is a violation.
// Amounts can move that way, and are left to [Guard.Admit] and [Verdict.Overrun].
func (g *Guard) Judge(trace *chain.Trace, withdrawal bool) Verdict {
	s := newScene(g, trace, withdrawal)
	if s.failed() && !trace.Simulated {
		return failedLandingVerdict(s)
	}
	e := &evidence{scene: s, outlay: measure(s)}
	e.exit, e.trades = isExit(s, &e.outlay), withRouteBounds(s, tradesOf(s, &e.outlay))

	verdict, list := verdictOf(e), checks
	if s.failed() {
		list = failedTrialChecks
	}
	verdict.Refusal = firstRefusal(e, list)
	if verdict.Refusal == nil && trace.Simulated {
		verdict.Refusal = g.checkPerAction(&verdict)
	}
	if verdict.Refusal == nil && trace.Simulated {
		verdict.Refusal = verdict.checkBoundsWritten(e)
	}
	verdict.Exit = e.exit && verdict.Refusal == nil
	return verdict
}

func firstRefusal(e *evidence, list []check) *sandbox.Refusal {
	for _, check := range list {
		if refusal := check(e); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkSigners(e *evidence) *sandbox.Refusal {
	for _, key := range e.trace.Keys {
		if e.trace.Simulated && key.Signer && key.Address != e.guard.wallet {
			return sandbox.Refuse(sandbox.CodeForeignSigner, "The action needs the signature of %s.", key.Address).
				WithHint("The sandbox's wallet, %s, must be the only signer.", e.guard.wallet)
		}
	}
	return nil
}
