package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

type summaries = sandbox.Page[sandbox.Summary]

func TestOwner_Sandbox_FromCreateToSweep(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	sh := ownerShell(t, stack, owner)
	wallet := solana.MustPublicKeyFromBase58(asJSON[sandbox.Summary](sh, 0, "owner create Trader").WalletAddress)
	sh.fails(1, "owner create trader")
	sh.ok("owner fund --sol 0.5")
	require.Equal(t, teststack.SOL/2, stack.Chain.Balance(wallet))

	sh.write("rules.json", "\ufeff{\"version\": 3,\r\n\"programs\": [{\"name\": \"pump.fun\"}]}\r\n")
	require.Regexp(t, `(?s)Pump.fun\n.*instructions +buy,`, sh.ok("sandbox rules validate rules.json"))
	require.Contains(t, sh.ok("owner rules sign rules.json --dry-run"), "revision 1 would be signed")
	require.Contains(t, sh.ok("owner rules sign rules.json"), "revision 1 signed")
	require.Contains(t, sh.piping(sh.ok("owner rules get")).ok("owner rules sign -"), "revision 1 already says this")
	require.Len(t, asJSON[sandbox.Page[sandbox.SignedRules]](sh, 0, "owner rules list").Items, 1)
	require.Contains(t, sh.piping("{\"version\": 3,\n\"program\": []}").fails(1, "owner rules sign -"), "line 2")

	agent := agentShell(t, stack, asJSON[sandbox.Agent](sh, 0, "owner agent create bot").Key)
	agent.fails(77, "sandbox status")
	sh.ok("owner grant bot --actions Invoke")
	agent.fails(77, "sandbox withdraw --lamports 1000")
	sh.ok("owner grant bot --actions invoke,withdraw --expires 1h")
	require.Contains(t, sh.ok("owner grants"), "invoke, withdraw until")
	agent.ok("sandbox withdraw --lamports 1000")
	rotated := agent.with("A4_API_KEY", asJSON[sandbox.Agent](sh, 0, "owner agent rotate bot").Key)
	agent.fails(77, "sandbox status")
	sh.ok("owner pause")
	require.Contains(t, rotated.fails(1, "sandbox withdraw --lamports 1000"), "sandbox-paused")
	sh.ok("owner revoke bot")
	rotated.fails(77, "sandbox withdraw --lamports 1000 --sandbox trader")

	mint, err := stack.Chain.CreateMint(localnet.MintOptions{Decimals: 2})
	require.NoError(t, err)
	_, err = stack.Chain.MintTo(mint, wallet, 500)
	require.NoError(t, err)
	sh.ok("owner withdraw --amount 100 --mint " + mint.String())
	require.EqualValues(t, 100, stack.Chain.TokenBalance(owner.Address, mint))
	require.Contains(t, sh.ok("owner sweep"), "trader  swept\n")
	require.EqualValues(t, 500, stack.Chain.TokenBalance(owner.Address, mint))
	require.Zero(t, stack.Chain.Balance(wallet))
	require.Contains(t, sh.ok("owner resume trader"), "active")
	require.Contains(t, sh.ok("owner log"), "grant.revoke")

	hook := asJSON[sandbox.Webhook](sh, 0, "owner webhook add "+stack.APIURL+"/hook --events landing.violation")
	require.Contains(t, sh.ok("owner webhook list"), hook.ID)
	sh.ok("owner webhook remove " + hook.ID)
	require.Contains(t, sh.ok("owner webhook list"), "No webhooks")
}

func TestOwner_Sweep_ListsWhatItCouldNotReturn(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, "", 0)
	mint, err := stack.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	_, err = stack.Chain.MintTo(mint, box.Wallet, 7)
	require.NoError(t, err)

	// The wallet has no SOL for the fee.
	stdout, _ := ownerShell(t, stack, box.Owner).exits(1, "owner sweep")
	require.Contains(t, stdout, "remains: token 7 raw units of "+mint.String())
}

func TestOwner_Session_IsKeptPrivatelyUntilSignOut(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	sh := ownerShell(t, stack, stack.NewOwner(t))
	sh.ok("owner list")
	kept, err := filepath.Glob(filepath.Join(sh.env["XDG_CACHE_HOME"], "a4", "*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	before, err := os.Stat(kept[0])
	require.NoError(t, err)
	require.EqualValues(t, 0o600, before.Mode().Perm())

	sh.ok("owner list")
	after, err := os.Stat(kept[0])
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after), "it signed in again")
	sh.ok("owner sign-out")
	require.NoFileExists(t, kept[0])
}

func fleetFile(count int, label, grants string) string {
	return fmt.Sprintf(`{"rules": {"calm": %s}, "sandboxes": [
		{"name": "bot-{nn}", "count": %d, "labels": [%q], "rules": "calm", "grants": [%s]}, {"name": "spare"}]}`,
		teststack.BaselineRules, count, label, grants)
}

func TestOwner_Apply_IsRepeatableAndKeepsKeys(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	sh := ownerShell(t, stack, stack.NewOwner(t))
	const grant = `{"agent": "t{n}", "actions": ["withdraw"]}`
	keysPath := filepath.Join(sh.dir, "fleet.keys.json")
	readKeys := func() map[string]string {
		var stored struct{ Keys map[string]string }
		text, err := os.ReadFile(keysPath)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &stored))
		return stored.Keys
	}

	sh.write("fleet.json", strings.Replace(fleetFile(2, "bots", grant), `"programs": []`, `"programs": [{"name": "Pump.fan"}]`, 1))
	require.Contains(t, sh.fails(1, "owner apply fleet.json"), `"Pump.fan" is not a program`)
	sh.write("fleet.json", fleetFile(2, "bots", grant))
	require.Contains(t, sh.ok("owner apply fleet.json --dry-run"), "create: bot-01, bot-02, spare")
	sh.fails(1, "owner apply fleet.json --keys missing/keys.json")
	require.Empty(t, asJSON[summaries](sh, 0, "owner list").Items)
	require.Contains(t, sh.ok("owner agent list"), "No agents")
	require.NoFileExists(t, keysPath)

	require.NotContains(t, sh.ok("owner apply fleet.json"), sandbox.AgentKeyPrefix)
	info, err := os.Stat(keysPath)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	first := readKeys()
	second := agentShell(t, stack, first["t2"])
	detail := asJSON[sandbox.Detail](second, 0, "sandbox status")
	require.Equal(t, []any{"bot-02", 1, []string{"withdraw"}}, []any{detail.Name, detail.RulesRevision, detail.Actions})
	require.Contains(t, sh.ok("owner apply fleet.json"), "0 sandboxes to change, 3 unchanged")

	sh.write("fleet.json", fleetFile(3, "red", strings.Replace(grant, "t{n}", "t1", 1)+`, {"agent": "auditor", "actions": []}`))
	require.Contains(t, sh.ok("owner apply fleet.json"), "revoke t2: bot-02")
	require.Subset(t, readKeys(), first)
	second.fails(77, "sandbox status")
	require.Len(t, asJSON[summaries](agentShell(t, stack, readKeys()["auditor"]), 0, "sandbox list").Items, 3)
	require.Len(t, asJSON[summaries](sh, 0, "owner list --label Red").Items, 3)
	require.Contains(t, sh.ok("owner apply fleet.json"), "Nothing to do")
	_, note := sh.exits(0, "owner revoke auditor --sandbox bot-01")
	require.Contains(t, note, "auditor still has a grant on bot-0")
}

func TestOwner_Fleet_ActsOnALabel(t *testing.T) {
	t.Parallel()
	const size = 21 // One more than a funding transaction holds.
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	sh := ownerShell(t, stack, owner)
	sh.piping(fleetFile(size, "bots", "")).ok("owner apply -")
	bots := asJSON[summaries](sh, 0, "owner list --label bots").Items
	requireBalances := func(want uint64) {
		for _, bot := range bots {
			require.Equal(t, want, stack.Chain.Balance(solana.MustPublicKeyFromBase58(bot.WalletAddress)), bot.Name)
		}
	}

	require.Contains(t, sh.fails(1, "owner fund --label bots --sol 1"), "nothing was sent")
	sh.fails(1, "owner fund --label bots --lamports 5")
	sh.fails(1, "owner fund --label bost --sol 0.01")
	sh.ok("owner fund --label bots --sol 0.01 --dry-run")
	requireBalances(0)
	sh.ok("owner fund bot-03 --lamports 4000000")
	sh.ok("owner fund --label bots --to-balance 0.01")
	require.Equal(t, size, strings.Count(sh.ok("owner fund --label bots --to-balance 10000000"), "already has"))
	requireBalances(10_000_000)

	tighter := sh.piping(`{"version": 3, "limits": {"perActionLamports": 1000}}`)
	require.Equal(t, size, strings.Count(tighter.ok("owner rules sign - --label bots"), "revision 2 signed"))
	require.Len(t, asJSON[sandbox.Page[sandbox.StateChange]](sh, 0, "owner pause --label bots").Items, size)
	require.Len(t, asJSON[summaries](sh, 0, "owner list --status Paused").Items, size)
	require.Equal(t, size, strings.Count(sh.ok("owner sweep --label bots"), "  swept\n"))
	requireBalances(0)
	require.Equal(t, size, strings.Count(sh.ok("owner history --label bots --all"), "  landed    withdraw  -0.01 SOL"))
	require.Equal(t, size+1, asJSON[sandbox.FleetHoldings](sh, 0, "owner holdings").Sandboxes)
	require.Len(t, asJSON[sandbox.Page[sandbox.StateChange]](sh, 0, "owner resume --all").Items, size+1)
}

func TestOwner_Fund_PaysOnceThroughAFaultyNode(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, "", 0)
	node, err := stack.Chain.NewEndpoint()
	require.NoError(t, err)
	sh := ownerShell(t, stack, box.Owner).with("A4_RPC_URL", node.URL())

	remove := node.Before("getGenesisHash", localnet.Always(localnet.Result(`"`+solana.SysVarClockPubkey.String()+`"`)))
	require.Contains(t, sh.fails(1, "owner fund --sol 0.1"), "another chain")
	require.Zero(t, node.Calls()["sendTransaction"])
	remove()

	node.Before("sendTransaction", localnet.Times(1, localnet.Accept(localnet.Drop)))
	node.After("sendTransaction", localnet.Always(localnet.Disconnect()))
	sh.ok("owner fund --sol 0.1")
	require.Equal(t, teststack.SOL/10, stack.Chain.Balance(box.Wallet))
}

func TestOwner_Withdraw_TakesFromEachOfManyOnce(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	sh := ownerShell(t, stack, owner)
	first, second, empty := owner.NewSandbox(t, "", teststack.SOL), owner.NewSandbox(t, "", teststack.SOL), owner.NewSandbox(t, "", 0)
	const line = "owner withdraw --all --lamports 1000 --idempotency-key once"

	stdout, stderr := sh.exits(1, line)
	require.Equal(t, 2, strings.Count(stdout, "  landed    withdraw"))
	require.Contains(t, stdout, empty.Name+"  failed: ")
	require.Contains(t, stderr, "--idempotency-key once")
	again := asJSON[sandbox.Page[struct{ Action *sandbox.Record }]](sh, 1, line).Items
	require.True(t, again[0].Action.Replayed)
	require.Equal(t, 2*1000+teststack.SOL, stack.Chain.Balance(owner.Address))
	require.Equal(t, stack.Chain.Balance(first.Wallet), stack.Chain.Balance(second.Wallet))
	require.Contains(t, sh.ok("sandbox history --csv --sandbox "+first.ID), ","+first.ID+","+first.Name+",")
}
