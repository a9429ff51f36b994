package flat

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestLossLimit_ABoughtTokenPaidToTheOwner_StillCounts(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	coin, box := newCoin(t, stack), stack.NewSandbox(t, rulesWith(lossRules), sol)
	box.Land(t, teststack.Buy(coin, sol/5))

	box.Land(t, fmt.Sprintf(`{"action": "invoke", "args": {"instructions": [
		{"program": "Associated Token", "instruction": "createIdempotent", "accounts": {"owner": "%s", "mint": "%s"}},
		{"program": "Token", "instruction": "transferChecked", "args": {"amount": "%d", "decimals": 6}, "accounts": {"mint": "%[2]s", "destination": "%[4]s"}}]}}`,
		box.Owner.Address, coin, stack.Chain.TokenBalance(box.Wallet, coin), tokenAccount(box.Owner.Address, coin)))
	check(t, stack)

	assert.NotEmpty(t, status(t, box).LossStop, "no later fall of that token can show in the sandbox")
}

func TestManager_Withdrawing_CanNeitherBurnFeesNorStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, rulesWith(`, "limits": {"priorityFees": {"lamports": "1", "windowSeconds": 86400}}`), sol)
	managed := box.Owner.As(t, sandbox.RoleManager).Sandbox(box.ID)
	withdraw := func(more string) []byte {
		return fmt.Appendf(nil, `{"action": "withdraw", "args": {"lamports": "1000000"%s}}`, more)
	}
	const costly = `, "computeUnitLimit": 1000000, "computeUnitPriceMicroLamports": "500000"`

	for _, fees := range []string{costly, `, "computeUnitLimit": 1400000`, `, "computeUnitPriceMicroLamports": "500000"`} {
		assert.Equal(t, sandbox.CodeActionNotGranted, codeOf(managed.ActJSON(ctx, withdraw(fees), client.ActOptions{})), fees)
	}
	for _, key := range []string{"sweep:mine", "liquidate:mine"} {
		assert.Equal(t, sandbox.CodeRequestInvalid, codeOf(managed.ActJSON(ctx, withdraw(""), client.ActOptions{IdempotencyKey: key})), key)
	}
	assert.Equal(t, sol, stack.Chain.Balance(box.Wallet))

	must(managed.ActJSON(ctx, withdraw(`, "computeUnitPriceMicroLamports": "0"`), client.ActOptions{}))(t)
	must(box.Owned.ActJSON(ctx, withdraw(costly), client.ActOptions{}))(t)
	assert.Len(t, logOf(t, box, "sandbox.withdraw"), 2)
}
