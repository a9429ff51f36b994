package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestOwner_ExitsOnlyAndLiquidate_ReportEachSandboxAndExitByTheOutcome(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	trader, idle := owner.NewSandbox(t, teststack.PumpRules, teststack.SOL), owner.NewSandbox(t, teststack.PumpRules, 0)
	coin, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	trader.Land(t, teststack.Buy(coin, teststack.SOL/10))
	sh := ownerShell(t, stack, owner)
	guardian := sh.with("A4_OWNER_KEYPAIR", "").with("A4_OWNER_TOKEN", owner.As(t, sandbox.RoleGuardian).Token())
	guardian.ok("owner pause " + idle.Name)

	guardian.fails(77, "owner pause --exits-only "+idle.Name)
	table, _ := guardian.exits(77, "owner pause --exits-only --all")
	assert.Regexp(t, trader.Name+` +paused \(exits only\)\s+`+idle.Name+` +paused +stays in a full pause`, table)
	assert.Contains(t, sh.ok("owner list"), "paused (exits only)")

	guardian.fails(77, "owner liquidate --all --slippage-bps 501")
	guardian.fails(2, "owner liquidate --all --slippage-bps 10001")
	guardian.fails(1, "owner liquidate --label nothing")
	assert.Regexp(t, `(?s)`+trader.Name+`  sold\n.*landed.*`+idle.Name+`  nothing to sell`, guardian.ok("owner liquidate --all --slippage-bps 500"))

	plain, err := stack.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	_, err = stack.Chain.MintTo(plain, trader.Wallet, 5)
	require.NoError(t, err)
	left := asJSON[sandbox.Page[sandbox.Liquidation]](sh, 1, "owner liquidate "+trader.Name).Items[0].Remaining
	require.Len(t, left, 1)
	assert.Equal(t, plain.String(), left[0].Mint)
}

func TestOwnerBudget_LossSol_StopsItsSandboxesUntilTheOwnerResumes(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	sh := ownerShell(t, stack, box.Owner)
	manager := sh.with("A4_OWNER_KEYPAIR", "").with("A4_OWNER_TOKEN", box.Owner.As(t, sandbox.RoleManager).Token())
	assert.Contains(t, sh.ok("owner budget set fees --loss-sol 0.000001 --window 1h"), "0.000001 SOL of loss")

	box.Land(t, teststack.Withdraw(1000))

	testenv.Eventually(t, "the stop", func() bool { return strings.Contains(sh.ok("owner list"), "exits only") })
	assert.Contains(t, manager.fails(77, "owner resume --all"), "loss stop")
	assert.Contains(t, sh.ok("owner resume --all"), "active")
}

func TestOwnerApply_ExitsOnlyAndLiquidate_OnlyEverTighten(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	trader, paused := owner.NewSandbox(t, teststack.PumpRules, teststack.SOL), owner.NewSandbox(t, teststack.PumpRules, 0)
	coin, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	trader.Land(t, teststack.Buy(coin, teststack.SOL/10))
	sh := ownerShell(t, stack, owner)
	sh.ok("owner pause " + paused.Name)
	sh.write("flat.json", `{"sandboxes": [{"name": "sandbox-{n}", "count": 3, "exitsOnly": true, "liquidate": true}]}`)

	plan := sh.ok("owner apply flat.json")

	assert.Contains(t, plan, "sell every token: "+trader.Name+"\n")
	assert.Zero(t, stack.Chain.TokenBalance(trader.Wallet, coin))
	boxes := asJSON[sandbox.Page[sandbox.Summary]](sh, 0, "owner list --status paused").Items
	require.Len(t, boxes, 3)
	assert.Equal(t, []bool{true, false, true}, []bool{boxes[0].ExitsOnly, boxes[1].ExitsOnly, boxes[2].ExitsOnly})
	assert.Contains(t, sh.ok("owner apply flat.json"), "Nothing to do")
}
