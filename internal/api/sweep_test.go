package api_test

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// Parts of a token account's layout.
const (
	amountOffset         = 64
	nativeOffset         = 109
	stateOffset          = 108
	stateFrozen          = 2
	closeAuthorityOffset = 129
)

// giveTokens fills an associated account or, given an edit, one of the kind that a stranger can hand over.
func giveTokens(t *testing.T, stack *teststack.Stack, to solana.PublicKey, token2022 bool, amount uint64, edit func([]byte)) (mint, account solana.PublicKey) {
	t.Helper()
	mint = must(stack.Chain.CreateMint(localnet.MintOptions{Token2022: token2022, Decimals: 6}))(t)
	account = must(stack.Chain.MintTo(mint, to, amount))(t)
	if edit != nil {
		state := stack.Chain.Account(account)
		require.NoError(t, stack.Chain.SetAccount(account, nil))
		account = solana.NewWallet().PublicKey()
		edit(state.Data)
		require.NoError(t, stack.Chain.SetAccount(account, state))
	}
	return mint, account
}

func TestSweep_ReturnsTokensRentAndSolFromAPausedSandbox(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, "", sol)
	classic, classicAccount := giveTokens(t, stack, box.Wallet, false, 111, nil)
	modern, modernAccount := giveTokens(t, stack, box.Wallet, true, 222, nil)
	_, emptyAccount := giveTokens(t, stack, box.Wallet, false, 0, nil)
	emptyRent := stack.Chain.Balance(emptyAccount)
	must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)

	started := must(box.Owned.Sweep(ctx, client.ActOptions{IdempotencyKey: "all of it", Wait: client.NoWait}))(t)
	assert.NotEmpty(t, started.Actions)
	elsewhere := must(client.ResumeOwner(stack.APIURLs[1], tokenOf(t, box.Owner), nil))(t).Sandbox(box.ID)
	sweep := must(elsewhere.Sweep(ctx, client.ActOptions{IdempotencyKey: "all of it"}))(t)
	require.True(t, sweep.Done)
	assert.Empty(t, sweep.Remaining)
	require.Len(t, sweep.Actions, 4)

	var fees uint64
	for _, action := range sweep.Actions {
		require.Equal(t, sandbox.StatusLanded, action.Status, action.Error)
		fees += uint64(*action.NetworkFeeLamports)
	}
	for _, address := range []solana.PublicKey{box.Wallet, classicAccount, modernAccount, emptyAccount} {
		assert.Zero(t, stack.Chain.Balance(address))
	}
	assert.Equal(t, uint64(111), stack.Chain.TokenBalance(box.Owner.Address, classic))
	assert.Equal(t, uint64(222), stack.Chain.TokenBalance(box.Owner.Address, modern))
	// The rent of the two accounts that held tokens now keeps the owner's own open.
	assert.Equal(t, 2*sol+emptyRent-fees, stack.Chain.Balance(box.Owner.Address))

	assert.Len(t, must(box.Owned.Sweep(ctx, client.ActOptions{IdempotencyKey: "all of it"}))(t).Actions, 4, "a repeat sends nothing")
	assert.Equal(t, &sandbox.Sweep{Done: true, Actions: []sandbox.Record{}, Remaining: []sandbox.Leftover{}}, must(box.Owned.Sweep(ctx, client.ActOptions{}))(t))
}

func TestSweep_UnwrapsSolAndOutlastsOneWave(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, "", sol)
	_, first := giveTokens(t, stack, box.Wallet, false, 0, nil)
	empty := stack.Chain.Account(first)
	wrapped := &localnet.Account{Lamports: empty.Lamports + sol, Owner: empty.Owner, Data: slices.Clone(empty.Data)}
	copy(wrapped.Data, solana.WrappedSol[:])
	binary.LittleEndian.PutUint64(wrapped.Data[amountOffset:], sol)
	copy(wrapped.Data[nativeOffset:], binary.LittleEndian.AppendUint64([]byte{1, 0, 0, 0}, empty.Lamports))
	accounts := map[solana.PublicKey]*localnet.Account{solana.NewWallet().PublicKey(): wrapped}
	for range 68 {
		accounts[solana.NewWallet().PublicKey()] = empty
	}
	require.NoError(t, stack.Chain.SetAccounts(accounts))

	sweep := must(box.Owned.Sweep(ctx, client.ActOptions{}))(t)
	assert.Empty(t, sweep.Remaining)
	require.Len(t, sweep.Actions, 71)
	want := 3*sol + 70*empty.Lamports
	for _, action := range sweep.Actions {
		require.Equal(t, sandbox.StatusLanded, action.Status, action.Error)
		want -= uint64(*action.NetworkFeeLamports)
	}
	assert.Equal(t, want, stack.Chain.Balance(box.Owner.Address))
}

func TestSweep_ListsWhatRemainsAndWhy(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, "", 0)
	closer := solana.NewWallet().PublicKey()
	_, frozen := giveTokens(t, stack, box.Wallet, false, 5, func(data []byte) { data[stateOffset] = stateFrozen })
	plantedMint, planted := giveTokens(t, stack, box.Wallet, false, 7, func(data []byte) {
		copy(data[closeAuthorityOffset:], append([]byte{1, 0, 0, 0}, closer[:]...))
	})
	reasons := func() map[string]string {
		byAccount := map[string]string{}
		for _, leftover := range must(box.Owned.Sweep(ctx, client.ActOptions{}))(t).Remaining {
			byAccount[leftover.Account] = leftover.Reason
		}
		return byAccount
	}
	assert.Contains(t, reasons()[planted.String()], "did not buy")
	must(stack.Chain.MintTo(plantedMint, box.Owner.Address, 0))(t)
	assert.Contains(t, reasons()[planted.String()], "no SOL to pay the fee")

	must(stack.Chain.Airdrop(box.Wallet, sol))(t)
	left := reasons()
	assert.Len(t, left, 2)
	assert.Contains(t, left[frozen.String()], "frozen")
	assert.Contains(t, left[planted.String()], closer.String())
	assert.Equal(t, uint64(7), stack.Chain.TokenBalance(box.Owner.Address, plantedMint))
	assert.Zero(t, stack.Chain.Balance(box.Wallet))
}

func TestSweep_ListsAProgramPositionAndTakesTheRest(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	const kamino, ownerOffset = "KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD", 64
	box := stack.NewSandbox(t, `{"version": 3, "programs": [{"programId": "`+kamino+`", "enabled": true}], "transferAllowlist": []}`, sol)
	// An obligation as the program lays it out: Anchor's tag, and the owner among zeroes.
	tag, data := sha256.Sum256([]byte("account:Obligation")), make([]byte, 3344)
	copy(data, tag[:8])
	copy(data[ownerOffset:], box.Wallet[:])
	obligation := solana.NewWallet().PublicKey()
	require.NoError(t, stack.Chain.SetAccount(obligation, &localnet.Account{Lamports: sol / 50, Owner: solana.MustPublicKeyFromBase58(kamino), Data: data}))

	sweep := must(box.Owned.Sweep(ctx, client.ActOptions{}))(t)
	require.True(t, sweep.Done)
	require.Len(t, sweep.Remaining, 1)
	assert.Equal(t, []string{"position", obligation.String()}, []string{sweep.Remaining[0].Kind, sweep.Remaining[0].Account})
	assert.Contains(t, sweep.Remaining[0].Reason, "Kamino Lending obligation")
	assert.Zero(t, stack.Chain.Balance(box.Wallet))
}
