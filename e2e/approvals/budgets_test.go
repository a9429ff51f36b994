package approvals

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestBudget_Of200RacingActionsWhere10Fit_LandsExactly10(t *testing.T) {
	t.Parallel()
	const amount = sol / 100
	owner := stack(t).NewOwner(t)
	boxes := make([]*teststack.Sandbox, 20)
	for i := range boxes {
		boxes[i] = owner.NewSandbox(t, teststack.BaselineRules, sol)
		must(boxes[i].Owned.SetLabels(t.Context(), "desk"))(t)
	}
	outside := owner.NewSandbox(t, teststack.BaselineRules, sol)
	ownerShell(t, owner).run(0, "owner", "budget", "set", "desk", "--label", "desk", "--sol", "0.10005", "--window", "24h")

	counts := race(200, func(i int) (*sandbox.Record, error) { return ask(t, boxes[i%20], pay(boxes[i%20], amount)) })

	assert.Equal(t, map[string]int{"landed": 10, string(sandbox.CodeLimitBudget): 190}, counts)
	var spent uint64
	for _, box := range boxes {
		spent += sol - stack(t).Chain.Balance(box.Wallet)
	}
	assert.Equal(t, 10*(amount+fee), spent)
	assert.EqualValues(t, spent, must(owner.Budgets(t.Context()))(t)[0].Used)
	outside.Land(t, pay(outside, amount))
}

func TestApply_WithABudget_SetsItOnceAndOnlyForTheOwner(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	owner, manager := ownerShell(t, box.Owner), tokenShell(t, box.Owner, sandbox.RoleManager)
	file := func(lamports string) string {
		return "\ufeff" + `{"Budgets": [{"name": " Desk ", "lamports": "` + lamports + `", "windowSeconds": 60}]}` + "\r\n"
	}
	owner.write("fleet.json", file("7000"))
	owner.write("zero.json", file("0"))
	manager.write("fleet.json", file("9000000000"))

	out, _ := owner.run(0, "owner", "apply", "fleet.json")
	assert.Contains(t, out, "set the budget desk to 0.000007 SOL of outflow in 1m, over all sandboxes")
	out, _ = owner.run(0, "owner", "apply", "fleet.json")
	assert.Contains(t, out, "Nothing to do")
	_, notes := owner.run(1, "owner", "apply", "zero.json")
	assert.Contains(t, notes, "budgets[0].lamports: it must be above 0")
	manager.run(77, "owner", "apply", "fleet.json")
	manager.run(77, "owner", "budget", "set", "desk", "--sol", "9", "--window", "1m")
	manager.run(77, "owner", "budget", "remove", "desk")

	box.Refused(t, pay(box, 2001), sandbox.CodeLimitBudget)
	box.Land(t, pay(box, 2000))
}

func TestBudget_OnceSpent_StopsEvenApprovedActionsAndNoWayOut(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	owner, mint := ownerShell(t, box.Owner), must(stack(t).Chain.CreateCoin(localnet.CoinOptions{}))(t)
	box.Land(t, teststack.Buy(mint, above/2))
	held := hold(t, box, pay(box, sol))

	owner.run(0, "owner", "budget", "set", "All", "--sol", "0.01", "--window", "1 day")

	must(approve(t, box, held.ID))(t)
	assert.Equal(t, sandbox.CodeLimitBudget, outcome(t, box, held.ID).Code)
	box.Refused(t, pay(box, 1), sandbox.CodeLimitBudget)
	box.Land(t, teststack.SellAll(mint))
	box.Land(t, teststack.Withdraw(sol))
	owner.run(0, "owner", "budget", "remove", "all")
	box.Land(t, pay(box, 1))
	address := box.Owner.Address
	assert.Equal(t, []string{fmt.Sprint("budget.remove ", address), fmt.Sprint("budget.set ", address)}, logOf(t, box.Owner, "budget."))
}
