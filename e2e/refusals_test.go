package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestInvoke_Mistakes_GetACodeAndAHintAndSignNothing(t *testing.T) {
	t.Parallel()
	run := newTerminal(t).startDev()
	run.a4("owner", "create", "empty")
	run.a4("owner", "grant", run.AgentName, "--actions", "invoke,withdraw", "--sandbox", "empty")
	signing := run.try(teststack.BaselineRules, "owner", "rules", "sign", "-", "--sandbox", "empty", "--yes")
	require.Zero(t, signing.code, signing)

	mistakes := map[string]struct {
		sandbox, action string
		code            sandbox.Code
		names           string // what the refusal must point at
	}{
		"a misspelt key": {"demo", `{"action": "withdraw", "args": {"lamport": "1"}}`, sandbox.CodeRequestInvalid, "lamport"},
		"an unknown program": {"demo", `{"action": "invoke", "args": {"instructions": [{"program": "Drift", "instruction": "deposit"}]}}`,
			sandbox.CodeProgramNotAllowlisted, "Drift"},
		"a missing account": {"demo", `{"action": "invoke", "args": {"instructions": [{"program": "System", "instruction": "transfer", "args": {"lamports": "1"}}]}}`,
			sandbox.CodeIntentInvalid, `"to"`},
		"an empty wallet": {"empty", teststack.Withdraw(1000), sandbox.CodeInsufficientFunds, "send SOL to"},
	}
	for name, mistake := range mistakes {
		t.Run(name, func(t *testing.T) {
			term, chain := run.in(t).with("A4_SANDBOX="+mistake.sandbox), witness{t, run.RPCURL}
			wallet := a4JSON[sandbox.Detail](term, "sandbox", "status").WalletAddress
			before := chain.signatures(wallet)

			refusal := term.refused(mistake.action, mistake.code)

			require.Contains(t, refusal.Message+refusal.Hint, mistake.names)
			require.False(t, refusal.Retryable)
			record := a4JSON[sandbox.Record](term, "sandbox", "action", refusal.ActionID)
			require.Equal(t, sandbox.StatusRejected, record.Status)
			require.Equal(t, mistake.code, record.Code)
			require.Empty(t, record.Signature)
			require.Equal(t, before, chain.signatures(wallet))
		})
	}
}
