package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOwner_Grants_AreNotUndoneSilently(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	sh := ownerShell(t, stack, stack.NewOwner(t))
	sh.write("fleet.json", `{"sandboxes": [{"name": "bot", "rules": {"version": 3, "programs": [{"name": "Pump.fun", "spendLimit": null}]},
		"grants": [{"agent": "scout", "actions": ["invoke"]}]}]}`)
	first := sh.ok("owner apply fleet.json")
	require.Contains(t, first, "Warning: Pump.fun has no spend limit")
	require.Contains(t, first, "Warning: programs[0].spendLimit is null")
	require.NotContains(t, first, "Restores")

	sh.ok("owner grant scout --actions invoke --expires 2200-01-02")
	require.Contains(t, sh.ok("owner grant scout --actions withdraw"), "withdraw until 2200-01-02")
	plan := sh.ok("owner apply fleet.json --dry-run")
	require.Contains(t, plan, "Warning: Adds invoke to the grant of scout.")
	require.Contains(t, plan, "was good until 2200-01-02 00:00:00 UTC, and will last until you revoke it")
	require.Contains(t, sh.ok("owner grant scout --actions invoke --expires never"), "give it no end")

	sh.ok("owner revoke scout")
	require.Contains(t, sh.ok("owner apply fleet.json --dry-run"), "Warning: Restores the grant of scout, which was revoked on")
}

func TestRulesValidate_ANull_IsAcceptedAndNamed(t *testing.T) {
	t.Parallel()
	sh := shell{t: t, dir: t.TempDir()}
	out := sh.piping(`{"version": 3, "programs": [{"name": "Pump.fun", "instructions": null}], "limits": {"per_action_lamports": null}}`).
		ok("sandbox rules validate -")
	require.Contains(t, out, "programs[0].instructions is null, which reads as left out: all that the program has by default is allowed.")
	require.Contains(t, out, "limits.per_action_lamports is null, which reads as left out: there is no such limit.")
}
