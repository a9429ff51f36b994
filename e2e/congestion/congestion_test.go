// Package congestion_test runs the services against the local chain's fee market, and its stand-ins for relays.
package congestion_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	sol = teststack.SOL
	// The least price beats the floor in most slots, and not in all.
	floor, leastPrice = 500_000, 600_000
	maxFee, feeBudget = 200_000, 4_000_000
	actions, boxes    = 100, 5
	blocksToLapse     = 200
)

var market = localnet.Market{Floor: floor, Seed: 1}

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rules(moreLimits string) string {
	return fmt.Sprintf(`{"version": 3, "programs": [{"name": "Pump.fun"}], "limits": {"maxNetworkFeeLamports": %d,
		"priorityFees": {"lamports": %d, "windowSeconds": 3600}%s}}`, maxFee, feeBudget, moreLimits)
}

func withLeastPrice(*localnet.Chain) *jobs.Delivery {
	return &jobs.Delivery{MinUnitPrice: new(uint64(leastPrice))}
}

// landings asks for a seeded mix of buys, transfers in both formats and withdrawals, and counts those that land.
func landings(t *testing.T, stack *teststack.Stack, lapse bool) (landed int) {
	mint, owner, random := must(stack.Chain.CreateCoin(localnet.CoinOptions{})), stack.NewOwner(t), rand.New(rand.NewPCG(market.Seed, 0))
	asked := map[*teststack.Sandbox][]string{}
	for range boxes {
		box := owner.NewSandbox(t, rules(""), 10*sol)
		transfer := teststack.Transfer(owner.Address, sol/100)
		mix := []string{teststack.Buy(mint, sol/1000), teststack.Withdraw(sol / 100), transfer, transfer[:len(transfer)-2] + `, "transactionFormat": "v1"}}`}
		for range actions / boxes {
			record := must(box.ActJSON(teststack.Context(t), []byte(mix[random.IntN(len(mix))]), client.ActOptions{Wait: client.NoWait}))
			asked[box] = append(asked[box], record.ID)
		}
	}
	awaitAll := func(reached func(*sandbox.Record) bool, each func(*teststack.Sandbox, *sandbox.Record)) {
		for box, ids := range asked {
			for _, id := range ids {
				var record *sandbox.Record
				testenv.Eventually(t, "the action moves on", func() bool {
					record = must(box.Owned.Action(teststack.Context(t), id, 0, false))
					return reached(record)
				})
				each(box, record)
			}
		}
	}
	if lapse {
		awaitAll(func(r *sandbox.Record) bool { return r.Status != sandbox.StatusQueued }, func(*teststack.Sandbox, *sandbox.Record) {})
		require.NoError(t, stack.Chain.AdvanceSlots(blocksToLapse))
	}
	paid := map[*teststack.Sandbox]sandbox.Amount{}
	awaitAll((*sandbox.Record).Done, func(box *teststack.Sandbox, record *sandbox.Record) {
		require.Nil(t, record.Violation)
		require.Contains(t, []sandbox.Status{sandbox.StatusLanded, sandbox.StatusExpired}, record.Status, record.Error)
		if record.Status == sandbox.StatusLanded {
			landed, paid[box] = landed+1, paid[box]+*record.NetworkFeeLamports-5000
			require.LessOrEqual(t, *record.NetworkFeeLamports, sandbox.Amount(maxFee))
			require.LessOrEqual(t, paid[box], sandbox.Amount(feeBudget))
		}
	})
	t.Logf("%d of %d landed, with %d sends", landed, actions, stack.Chain.Calls()["sendTransaction"])
	return landed
}

func TestWorker_Congestion_WithTheLeastPrice99PercentLand(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true, SlotTime: 400 * time.Millisecond, Delivery: withLeastPrice})
	stack.Chain.Congest(market)
	require.GreaterOrEqual(t, landings(t, stack, false), actions*99/100)
	require.Equal(t, 1, stack.Chain.Calls()["getPriorityFeeEstimate"], "a node with no estimator is asked once")
}

func TestWorker_Congestion_WithoutTheLeastPriceMostExpire(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true})
	stack.Chain.Congest(market)
	require.Less(t, landings(t, stack, true), actions/2)
}

func TestWorker_Congestion_AnEstimatorSetsThePriceOfPreviewsToo(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	stack.Chain.Congest(localnet.Market{Floor: floor, Estimator: true})
	box := stack.NewSandbox(t, rules(""), sol)
	preview := must(box.PreviewJSON(teststack.Context(t), []byte(teststack.Withdraw(1000))))
	record := box.Land(t, teststack.Withdraw(1000))
	require.Greater(t, *record.NetworkFeeLamports, sandbox.Amount(5000))
	require.InEpsilon(t, uint64(*record.NetworkFeeLamports), uint64(*preview.NetworkFeeLamports), 0.01)
	require.Zero(t, stack.Chain.Calls()["getRecentPrioritizationFees"])
}

func TestOwner_Congestion_FundsAndSweeps(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Delivery: func(*localnet.Chain) *jobs.Delivery {
		return &jobs.Delivery{MinUnitPrice: new(uint64(2 * floor))}
	}})
	stack.Chain.Congest(market)
	box := stack.NewSandbox(t, "", 0)
	// These are more than one transaction holds.
	wallets := []sandbox.Summary{{WalletAddress: box.Wallet.String()}}
	for range 20 {
		wallets = append(wallets, sandbox.Summary{WalletAddress: solana.NewWallet().PublicKey().String()})
	}
	funder := fleet.Funder{Node: stack.RPC, Key: box.Owner.Key, MinUnitPrice: new(uint64(3 * floor))}
	fundings, _, err := funder.Plan(teststack.Context(t), wallets, sandbox.Amount(sol/50), false)
	require.NoError(t, err)
	funder.Send(teststack.Context(t), fundings, func(string, int, int) {})
	for _, funding := range fundings {
		require.NoError(t, funding.Err)
	}
	require.Equal(t, sol/50, stack.Chain.Balance(box.Wallet))

	must(stack.Chain.MintTo(must(stack.Chain.CreateMint(localnet.MintOptions{})), box.Wallet, 5))
	swept := must(box.Owned.Sweep(teststack.Context(t), client.ActOptions{}))
	require.True(t, swept.Done)
	require.Empty(t, swept.Remaining)
	require.Zero(t, stack.Chain.Balance(box.Wallet))
}

func TestWorker_DataLimit_FollowsTheTrialInBothFormats(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	// A transfer beats this floor at the base fee only if it does not ask for 64 MiB.
	stack.Chain.Congest(localnet.Market{Floor: 170_000})
	box := stack.NewSandbox(t, rules(""), sol)
	large := solana.NewWallet().PublicKey()
	require.NoError(t, stack.Chain.SetAccount(large, &localnet.Account{Lamports: stack.Chain.Rent(2 << 20), Data: make([]byte, 2<<20)}))
	for _, format := range []string{"v0", "v1"} {
		// The second has the first's shape, and loads far more than the limit that is remembered for it.
		for _, named := range []solana.PublicKey{box.Owner.Address, large} {
			record := box.Land(t, fmt.Sprintf(`{"action": "invoke", "args": {"transactionFormat": %q, "instructions": [{"program": "System",
				"instruction": "transfer", "args": {"lamports": 1}, "accounts": {"to": %q}, "remainingAccounts": [{"address": %q}]}]}}`, format, box.Owner.Address, named))
			require.EqualValues(t, 5000, *record.NetworkFeeLamports)
		}
	}
}
