package rpc_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
)

func TestClient_OnTheLocalChain(t *testing.T) {
	t.Parallel()
	local := localnettest.Start(t, localnet.Config{SlotTime: 50 * time.Millisecond})
	for name, test := range map[string]func(*testing.T, *localnet.Chain, *localnet.Endpoint, *rpc.Client){
		"a transfer from blockhash to history": transferStory,
		"accounts":                             readAccounts,
		"a lagging node":                       laggingNode,
		"an incomplete simulation":             incompleteSimulation,
		"slots through faults":                 slotsThroughFaults,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node, err := local.NewEndpoint()
			require.NoError(t, err)
			test(t, local, node, clientOf(t, rpc.Config{
				URLs: []string{node.URL()}, Timeout: time.Minute, PollInterval: 100 * time.Millisecond, StallTimeout: time.Second,
			}))
		})
	}
}

func transferStory(t *testing.T, local *localnet.Chain, node *localnet.Endpoint, client *rpc.Client) {
	ctx, payer := t.Context(), localnettest.Wallet(t, local, 1e9)
	hash, err := client.GenesisHash(ctx)
	require.NoError(t, err)
	assert.Equal(t, local.GenesisHash().String(), hash)
	latest, err := client.LatestBlockhash(ctx)
	require.NoError(t, err)
	tx, err := solana.NewTransaction([]solana.Instruction{system.NewTransferInstruction(1e8, payer.PublicKey(), local.Faucet()).Build()}, latest.Hash)
	require.NoError(t, err)
	signatures, err := tx.Sign(func(solana.PublicKey) *solana.PrivateKey { return &payer })
	require.NoError(t, err)
	wire, err := tx.MarshalBinary()
	require.NoError(t, err)

	require.NoError(t, client.Send(ctx, wire))
	simulation, err := client.Simulate(ctx, wire, []solana.PublicKey{payer.PublicKey()}, latest.Slot)
	require.NoError(t, err)
	assert.Contains(t, string(simulation), `"fee":5000`)
	both := []solana.Signature{{9}, signatures[0]}
	var statuses []*rpc.Status
	testenv.Eventually(t, "the transfer to be finalized", func() bool {
		statuses, _, err = client.Statuses(ctx, both, true)
		return err == nil && statuses[1] != nil && statuses[1].Commitment == rpc.Finalized
	})
	assert.Nil(t, statuses[0])
	assert.Nil(t, statuses[1].Err)
	require.NoError(t, client.Resend(ctx, wire))

	found, errs := client.Transactions(ctx, both)
	assert.Equal(t, []error{nil, nil}, errs)
	assert.Nil(t, found[0])
	assert.Contains(t, string(found[1]), `"fee":5000`)
	epoch, err := client.Epoch(ctx, rpc.Finalized)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, epoch.Slot, statuses[1].Slot)

	var none solana.Signature
	page, err := client.Signatures(ctx, payer.PublicKey(), none, none, 0)
	require.NoError(t, err)
	require.Len(t, page, 2)
	assert.Equal(t, signatures[0], page[0].Signature)
	assert.False(t, page[0].BlockTime.IsZero())
	older, err := client.Signatures(ctx, payer.PublicKey(), signatures[0], none, 5)
	require.NoError(t, err)
	assert.Equal(t, page[1:], older)
	_, err = client.Signatures(ctx, payer.PublicKey(), both[0], none, 5)
	require.ErrorIs(t, err, rpc.ErrUnknownCursor)

	node.SetFaults(localnet.Faults{PriorityFees: []uint64{77}})
	fees, err := client.PriorityFees(ctx, make([]solana.PublicKey, 200))
	require.NoError(t, err)
	assert.Contains(t, fees, uint64(77))
}

func readAccounts(t *testing.T, local *localnet.Chain, _ *localnet.Endpoint, client *rpc.Client) {
	ctx, owner := t.Context(), localnettest.Wallet(t, local, 1e9).PublicKey()
	mint, err := local.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	holding, err := local.MintTo(mint, owner, 5)
	require.NoError(t, err)
	slot := local.Slot()

	accounts, readAt, err := client.Accounts(ctx, slot, append(slices.Repeat([]solana.PublicKey{{7}}, 150), owner)...)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, readAt, slot)
	assert.Nil(t, accounts[149])
	assert.Equal(t, &chain.Account{Address: owner, Lamports: 1e9, Data: []byte{}}, accounts[150])

	tokens, _, err := client.TokenAccounts(ctx, slot, owner, solana.TokenProgramID)
	require.NoError(t, err)
	require.Len(t, tokens, 1)
	assert.Equal(t, holding, tokens[0].Address)
	filtered, _, err := client.ProgramAccounts(ctx, slot, solana.TokenProgramID, chain.Filter{Size: 165}, chain.Filter{Offset: 32, Bytes: owner[:]})
	require.NoError(t, err)
	assert.Equal(t, tokens, filtered)
	rent, err := client.RentMinimum(ctx, 165)
	require.NoError(t, err)
	assert.Equal(t, tokens[0].Lamports, rent)
}

func laggingNode(t *testing.T, local *localnet.Chain, node *localnet.Endpoint, _ *rpc.Client) {
	require.NoError(t, local.AdvanceSlots(25))
	node.SetFaults(localnet.Faults{Lag: 25})
	wallet := localnettest.Wallet(t, local, 1e9).PublicKey()
	accounts, _, err := clientOf(t, rpc.Config{URLs: []string{node.URL(), local.URL()}}).Accounts(t.Context(), local.Slot(), wallet)
	require.NoError(t, err)
	require.NotNil(t, accounts[0])
	assert.Equal(t, 1, node.Calls()["getMultipleAccounts"])
}

func incompleteSimulation(t *testing.T, local *localnet.Chain, node *localnet.Endpoint, client *rpc.Client) {
	for range 2 {
		node.SetFaults(localnet.Faults{})
		require.NoError(t, client.CheckSimulation(t.Context()))
		for _, field := range []string{"fee", "innerInstructions", "postTokenBalances", "accounts"} {
			node.SetFaults(localnet.Faults{OmitFromSimulation: []string{field}})
			err := client.CheckSimulation(t.Context())
			require.ErrorIs(t, err, rpc.ErrUnsupported)
			require.ErrorContains(t, err, "lack "+field)
		}
		node.Before("getSlotLeader", localnet.Always(localnet.Error(-32601, "Method not found")))
	}
	assert.NoError(t, clientOf(t, rpc.Config{URLs: []string{node.URL(), local.URL()}}).CheckSimulation(t.Context()), "the next endpoint has a whole one")
}

func slotsThroughFaults(t *testing.T, local *localnet.Chain, node *localnet.Endpoint, client *rpc.Client) {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	slots := client.Slots(ctx)
	awaitNewSlot := func(how string) {
		for target := local.Slot() + 2; <-slots < target; {
			require.NoError(t, ctx.Err(), "no slot %s", how)
		}
	}
	noPolling := localnet.Always(localnet.Error(-32601, "Method not found"))

	allowPolling := node.Before("getSlot", noPolling)
	awaitNewSlot("by subscription")
	node.CutWebSockets()
	awaitNewSlot("after a reconnection")

	allowPolling()
	node.SetFaults(localnet.Faults{SilentSlots: true})
	awaitNewSlot("by polling")
	node.SetFaults(localnet.Faults{Down: true})
	node.SetFaults(localnet.Faults{})
	node.Before("getSlot", noPolling)
	awaitNewSlot("after an outage")

	cancel()
	testenv.Eventually(t, "the channel to close", func() bool { _, open := <-slots; return !open })
}
