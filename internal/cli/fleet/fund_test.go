package fleet_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/cli/fleet"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/sandbox"
)

func TestFunder_Send_CallsItSafeToSendAgainOnlyWhenNothingLanded(t *testing.T) {
	t.Parallel()
	for name, fate := range map[string]localnet.Delivery{"hidden": localnet.Deliver, "dropped": localnet.Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chain := localnettest.Start(t, localnet.Config{})
			node, err := rpc.New(rpc.Config{URLs: []string{chain.URL()}})
			require.NoError(t, err)
			t.Cleanup(node.Close)
			funder := fleet.Funder{Node: node, Key: localnettest.Wallet(t, chain, 2_000_000_000)}
			fundings, _, err := funder.Plan(t.Context(), []sandbox.Summary{{WalletAddress: solana.NewWallet().PublicKey().String()}}, 1_000_000_000, false)
			require.NoError(t, err)

			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			var proofs atomic.Int32
			chain.SetFaults(localnet.Faults{Sends: fate, NullStatuses: true})
			chain.After("sendTransaction", func(*localnet.Call) *localnet.Reply { _ = chain.AdvanceSlots(160); return nil })
			chain.Before("getSignaturesForAddress", func(*localnet.Call) *localnet.Reply {
				if proofs.Add(1) > 1 {
					giveUp()
				}
				return nil
			})
			funder.Send(ctx, fundings, func(string, int, int) {})
			if fate == localnet.Drop {
				require.ErrorContains(t, fundings[0].Err, "safe to send again")
			} else {
				require.ErrorIs(t, fundings[0].Err, fleet.ErrFundingUnknown)
			}
		})
	}
}
