package teststack_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestStack_InProcess_TradesRefusesAndWithdraws(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true})
	box := stack.NewSandbox(t, teststack.PumpRules, 2*teststack.SOL)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)

	box.Land(t, teststack.Withdraw(1000))
	require.Equal(t, teststack.SOL+1000, stack.Chain.Balance(box.Owner.Address))

	box.Refused(t, teststack.Transfer(solana.NewWallet().PublicKey(), teststack.SOL), sandbox.CodeDestinationNotAllowed)

	box.Land(t, teststack.Buy(mint, teststack.SOL/10))
	require.Positive(t, stack.Chain.TokenBalance(box.Wallet, mint))
	box.Land(t, teststack.SellAll(mint))
	require.Zero(t, stack.Chain.TokenBalance(box.Wallet, mint))
}

func TestProcesses_EachHasItsOwnSettingsAndLife(t *testing.T) {
	t.Parallel()
	var secondNode *localnet.Endpoint
	stack := teststack.Processes(t, dev.Config{
		Workers: 2, NoDemo: true, RedisURL: testenv.Redis(t),
		Env: func(stack *dev.Stack, service string, index int) []string {
			if service != dev.Worker || index != 1 {
				return nil
			}
			var err error
			secondNode, err = stack.Chain.NewEndpoint()
			require.NoError(t, err)
			return []string{"A4_RPC_URL=" + secondNode.URL()}
		},
	})
	require.Empty(t, stack.SandboxID)
	box := teststack.NewOwnerOn(t, stack).NewSandbox(t, teststack.BaselineRules, teststack.SOL)

	stack.Workers[0].Kill()
	require.NoError(t, stack.Workers[1].Stop())
	queued, err := box.ActJSON(t.Context(), []byte(teststack.Withdraw(1000)), client.ActOptions{Wait: client.NoWait, IdempotencyKey: "once"})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusQueued, queued.Status)

	require.NoError(t, stack.Workers[1].Start(t.Context()))
	landed, err := box.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(1000)), client.ActOptions{IdempotencyKey: "once"})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusLanded, landed.Status)
	require.Zero(t, stack.Workers[0].Pid())
	require.Positive(t, secondNode.Calls()["sendTransaction"])
}
