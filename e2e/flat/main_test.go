package flat

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{Pump: true, Workers: 2, APIs: 2, Indexers: 2})

const sol = teststack.SOL

var all = sandbox.Selection{All: true}

// rulesWith enables Pump.fun and PumpSwap, with more keys.
func rulesWith(keys string) string {
	return fmt.Sprintf(`{"version": 3, "programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}], "transferAllowlist": [] %s}`, keys)
}

func only(boxes ...*teststack.Sandbox) (selection sandbox.Selection) {
	for _, box := range boxes {
		selection.Sandboxes = append(selection.Sandboxes, box.ID)
	}
	return selection
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// codeOf takes a call's results as they come, and gives its refusal's code, or else its error.
func codeOf[T any](_ T, err error) sandbox.Code {
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return refusal.Code
	}
	return sandbox.Code(fmt.Sprint(err))
}

func newCoin(t testing.TB, stack *teststack.Stack) solana.PublicKey {
	return must(stack.Chain.CreateCoin(localnet.CoinOptions{}))(t)
}

func status(t testing.TB, box *teststack.Sandbox) *sandbox.Detail {
	return must(box.Status(teststack.Context(t)))(t)
}

func logOf(t testing.TB, box *teststack.Sandbox, operation string) (events []sandbox.OwnerEvent) {
	for _, event := range must(box.Owner.Log(teststack.Context(t), sandbox.LogQuery{Sandbox: box.ID}))(t).Items {
		if event.Operation == operation {
			events = append(events, event)
		}
	}
	return events
}

func liquidate(t testing.TB, owner *client.Owner, selection sandbox.Selection) []sandbox.Liquidation {
	return must(owner.Liquidate(teststack.Context(t), sandbox.LiquidationRequest{Selection: selection}, client.ActOptions{}))(t)
}

// holders makes sandboxes that have each bought one of the coins, in turn.
func holders(t testing.TB, owner *teststack.Owner, count int, lamports uint64, coins ...solana.PublicKey) []*teststack.Sandbox {
	boxes, turns := make([]*teststack.Sandbox, count), make(chan struct{}, 16)
	var making sync.WaitGroup
	for i := range boxes {
		making.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			box := owner.NewSandbox(t, rulesWith(""), sol)
			box.Land(t, fmt.Sprintf(`{"action": "swap", "args": {"from": "SOL", "to": "%s", "amount": "%d", "slippageBps": 5000}}`, coins[i%len(coins)], lamports))
			boxes[i] = box
		})
	}
	making.Wait()
	require.NotContains(t, boxes, (*teststack.Sandbox)(nil))
	return boxes
}

// act has the faucet, which is another trader, do what an agent could ask for.
func act(t testing.TB, stack *teststack.Stack, request string) {
	action := must(sandbox.ParseAction([]byte(request)))(t)
	faucet := stack.Chain.Faucet()
	instructions := must(chain.NewBuilder(stack.Registry, stack.RPC).Plan(teststack.Context(t), chain.PlanRequest{Action: action, Wallet: faucet, Owner: faucet}))(t)
	must(stack.Chain.Send(instructions))(t)
}

func tokenAccount(wallet, mint solana.PublicKey) solana.PublicKey {
	address, _, _ := solana.FindAssociatedTokenAddress(wallet, mint)
	return address
}
