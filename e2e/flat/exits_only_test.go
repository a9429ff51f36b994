package flat

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestExitsOnly_LetsAgentsSellAndWithdrawAndNothingElse(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin := newCoin(t, stack)
	box := holders(t, stack.NewOwner(t), 1, sol/10, coin)[0]

	change := must(box.Owner.PauseExitsOnly(ctx, all))(t)[0]

	assert.Equal(t, sandbox.StateChange{ID: box.ID, Name: box.Name, Status: sandbox.StatePaused, ExitsOnly: true, Changed: true}, change)
	assert.True(t, status(t, box).ExitsOnly)
	sell := fmt.Sprintf(`{"program": "Pump.fun", "instruction": "sell", "args": {"amount": "1000000000", "minSolOutput": "0"}, "accounts": {"mint": "%s"}}`, coin)
	pay := fmt.Sprintf(`{"program": "System", "instruction": "transfer", "args": {"lamports": "1"}, "accounts": {"to": "%s"}}`, box.Owner.Address)
	buy := fmt.Sprintf(`{"program": "Pump.fun", "instruction": "buy", "args": {"amount": "1000000", "maxSolCost": "1000000"}, "accounts": {"mint": "%s"}}`, coin)
	invoke := func(instructions ...string) string {
		return `{"action": "invoke", "args": {"instructions": [` + strings.Join(instructions, ",") + `]}}`
	}
	for _, action := range []string{teststack.Buy(coin, sol/10), invoke(pay), invoke(buy), invoke(sell, pay), invoke(sell, buy)} {
		assert.Contains(t, box.Refused(t, action, sandbox.CodePaused).Message, "exits")
		assert.Equal(t, sandbox.CodePaused, codeOf(box.PreviewJSON(ctx, []byte(action))))
	}
	box.Land(t, invoke(sell))
	box.Land(t, teststack.Withdraw(1000))

	assert.True(t, must(box.Owner.Pause(ctx, all))(t)[0].Changed)
	box.Refused(t, teststack.SellAll(coin), sandbox.CodePaused)
	must(box.Owner.Resume(ctx, all))(t)
	assert.False(t, status(t, box).ExitsOnly)
	box.Land(t, invoke(buy))
}

func TestExitsOnly_FromAFullPause_IsAResume(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	owner := stack.NewOwner(t)
	paused, active := owner.NewSandbox(t, rulesWith(""), 0), owner.NewSandbox(t, rulesWith(""), 0)
	guardian := owner.As(t, sandbox.RoleGuardian)
	must(guardian.Pause(ctx, only(paused)))(t)

	assert.Equal(t, sandbox.CodeUnauthorized, codeOf(guardian.PauseExitsOnly(ctx, only(paused))))
	changes := must(guardian.PauseExitsOnly(ctx, all))(t)

	assert.Equal(t, []bool{false, true}, []bool{changes[0].ExitsOnly, changes[1].ExitsOnly}, "one full pause does not hold up the rest")
	assert.False(t, status(t, paused).ExitsOnly)
	assert.Contains(t, logOf(t, active, "sandbox.pause")[0].Actor, "guardian")

	must(owner.As(t, sandbox.RoleManager).PauseExitsOnly(ctx, only(paused)))(t)
	assert.True(t, status(t, paused).ExitsOnly)
	assert.Contains(t, logOf(t, paused, "sandbox.resume")[0].Actor, "manager")
}

// onCall runs a hook for each call that carries a transaction of the wallet.
func onCall(t *testing.T, stack *teststack.Stack, method string, wallet solana.PublicKey, hook localnet.Hook) {
	t.Cleanup(stack.Chain.Before(method, func(call *localnet.Call) *localnet.Reply {
		var encoded string
		_ = json.Unmarshal(call.Params[0], &encoded)
		if wire, _ := base64.StdEncoding.DecodeString(encoded); bytes.Contains(wire, wallet[:]) {
			return hook(call)
		}
		return nil
	}))
}

func TestExitsOnly_BetweenTheTrialAndTheSigning_StopsAPurchase(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, box := newCoin(t, stack), stack.NewSandbox(t, rulesWith(""), sol)
	var once sync.Once
	onCall(t, stack, "simulateTransaction", box.Wallet, func(*localnet.Call) *localnet.Reply {
		once.Do(func() {
			_, err := box.Owner.PauseExitsOnly(ctx, all)
			assert.NoError(t, err)
		})
		return nil
	})

	box.Refused(t, teststack.Buy(coin, sol/10), sandbox.CodePaused)

	assert.Equal(t, sol, stack.Chain.Balance(box.Wallet))
}

func TestPause_ALostSend_IsRepeatedOnlyForAWayOut(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, owner := newCoin(t, stack), stack.NewOwner(t)
	boxes := holders(t, owner, 3, sol/100, coin)
	buyer, seller, liquidated := boxes[0], boxes[1], boxes[2]
	must(owner.Pause(ctx, only(liquidated)))(t)
	var sends [3]atomic.Int32
	lost := make(chan struct{}, len(boxes))
	for i, box := range boxes {
		onCall(t, stack, "sendTransaction", box.Wallet, func(*localnet.Call) *localnet.Reply {
			if sends[i].Add(1) > 1 {
				return nil
			}
			if box != liquidated {
				_, err := owner.PauseExitsOnly(ctx, only(box))
				assert.NoError(t, err)
			}
			lost <- struct{}{}
			return localnet.Accept(localnet.Drop)
		})
	}
	must(buyer.ActJSON(ctx, []byte(teststack.Buy(coin, sol/100)), client.ActOptions{Wait: client.NoWait}))(t)
	<-lost

	var selling sync.WaitGroup
	selling.Go(func() { seller.Land(t, teststack.SellAll(coin)) })
	result := liquidate(t, owner.Owner, only(liquidated))[0]
	selling.Wait()

	require.Len(t, result.Actions, 1)
	assert.Equal(t, sandbox.StatusLanded, result.Actions[0].Status)
	assert.Equal(t, int32(1), sends[0].Load(), "the purchase was due before the sales were")
	assert.Len(t, must(owner.Pause(ctx, only(buyer)))(t)[0].MayStillLand, 1)
}
