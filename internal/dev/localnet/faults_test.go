package localnet_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
)

func TestEndpoint_Sends_AreDroppedHeldOrLate(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	dropped, held, late := n.transfer(newAddress(), sol), n.transfer(newAddress(), sol), n.transfer(newAddress(), sol)
	n.SetFaults(localnet.Faults{Sends: localnet.Hold})
	n.Before("sendTransaction", localnet.Times(1, localnet.Accept(localnet.Drop)))
	require.Nil(t, n.land(dropped))
	require.Nil(t, n.land(held))
	require.Nil(t, n.land(late))
	require.Equal(t, []solana.Signature{held.signature, late.signature}, n.Waiting())

	n.Release(localnet.Deliver, held.signature)
	n.Release(localnet.LastValidBlock)
	n.advance(1)
	require.NotNil(t, n.landed(held))
	n.advance(200)
	require.Equal(t, late.lastValid+1, n.landed(late).BlockHeight)
	require.Nil(t, n.landed(dropped))
}

func TestEndpoint_After_HangsASendThatLands(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	tx := n.transfer(newAddress(), sol)
	ctx, giveUp := context.WithCancel(t.Context())
	remove := n.After("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if call.Signature() == tx.signature && call.Names(n.wallet.PublicKey()) && string(call.Result) == string(encode(tx.signature)) {
			giveUp()
			return localnet.Hang()
		}
		return nil
	})
	_, _, err := n.post(ctx, encode(call("sendTransaction", tx.text, object{"encoding": "base64", "skipPreflight": true})))
	require.ErrorIs(t, err, context.Canceled)
	n.advance(1)
	require.NotNil(t, n.landed(tx))
	remove()
	n.push(tx)
}

func TestEndpoint_Before_ReplacesRepliesOnOneNodeOnly(t *testing.T) {
	t.Parallel()
	healthy := still(t, localnet.Config{})
	n, endpoint := healthy.second()
	request := encode([]object{call("getHealth"), call("getSlot")})
	for _, body := range []string{localnet.BodyText, localnet.BodyJSONRPC, localnet.BodyEmpty} {
		endpoint.Before("getSlot", localnet.Times(1, localnet.RateLimited(body, 1500*time.Millisecond)))
		healthy.call("getSlot", confirmed).has(t, object{"result": n.Slot()})
		response, got, err := n.post(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, []any{http.StatusTooManyRequests, "2", body}, []any{response.StatusCode, response.Header.Get("Retry-After"), string(got)})
	}
	endpoint.Before("", localnet.Times(1, localnet.Disconnect()))
	_, _, err := n.post(t.Context(), request)
	require.Error(t, err)

	tx := n.transfer(newAddress(), sol)
	endpoint.Before("sendTransaction", localnet.Times(1, localnet.AlreadyProcessed()))
	n.send(tx).has(t, object{"error.code": -32002, "error.data.err": `"AlreadyProcessed"`})
	require.Empty(t, n.Waiting())
	endpoint.After("getSlot", localnet.Times(1, localnet.Result("7")))
	n.call("getSlot").has(t, object{"result": 7})

	endpoint.SetFaults(localnet.Faults{Down: true})
	_, _, err = n.post(t.Context(), request)
	require.Error(t, err)
	endpoint.SetFaults(localnet.Faults{PriorityFees: []uint64{5, 9}})
	n.call("getRecentPrioritizationFees", []any{newAddress()}).has(t, object{"result.0.prioritizationFee": 5, "result.1.prioritizationFee": 9})
}

func TestEndpoint_Lag_ShowsAnOlderChain(t *testing.T) {
	t.Parallel()
	current := still(t, localnet.Config{})
	n, endpoint := current.second()
	then, to := n.Slot(), newAddress()
	tx := n.transfer(to, 60*sol)
	n.land(tx)
	n.advance(9)
	endpoint.SetFaults(localnet.Faults{Lag: 10})

	n.status(tx, true).has(t, object{"result.value.0": nil, "result.context.slot": then})
	n.call("getBalance", to, confirmed).has(t, object{"result.value": 0})
	n.call("getSlot", object{"commitment": "confirmed", "minContextSlot": then + 1}).has(t, object{"error.code": -32016})
	again := n.transfer(to, 61*sol)
	n.send(again).has(t, object{"error.data.err": `"BlockhashNotFound"`})
	n.simulate(again, object{"replaceRecentBlockhash": true}).has(t, object{"result.value.err": nil, "result.value.postBalances.1": 61 * sol})
	current.simulate(again, object{}).has(t, object{"result.value.err": `{"InstructionError":[0,{"Custom":1}]}`})

	endpoint.SetFaults(localnet.Faults{Lag: 150})
	n.call("getHealth").has(t, object{"error.code": -32005, "error.data.numSlotsBehind": 150})
}

func TestEndpoint_History_IsHiddenPrunedOrUnreadable(t *testing.T) {
	t.Parallel()
	n, to := still(t, localnet.Config{}), newAddress()
	old, recent := n.transfer(to, sol), n.transfer(to, 2*sol)
	n.land(old)
	first := n.land(recent).Slot
	read := func(tx signed) document { return n.call("getTransaction", tx.signature, confirmed) }

	n.SetFaults(localnet.Faults{NullStatuses: true, Unreadable: []solana.Signature{old.signature}})
	n.status(recent, true).has(t, object{"result.value.0": nil})
	read(old).has(t, object{"result.meta.fee": `"unreadable"`})
	read(recent).has(t, object{"result.meta.fee": baseFee})

	n.SetFaults(localnet.Faults{NullTransactions: true})
	n.status(recent, true).has(t, object{"result.value.0.slot": first})
	read(recent).has(t, object{"result": nil})

	n.SetFaults(localnet.Faults{PrunedBefore: first})
	n.call("getFirstAvailableBlock").has(t, object{"result": first})
	n.status(old, true).has(t, object{"result.value.0": nil})
	read(old).has(t, object{"result": nil})
	n.call("getSignaturesForAddress", to, confirmed).has(t, object{"result.#": 1})

	n.SetFaults(localnet.Faults{NoHistory: true})
	n.status(recent, true).has(t, object{"error.code": -32011})
}

func TestEndpoint_SlotSubscribe_FallsSilentAndIsCut(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	ctx, cancel := context.WithTimeout(t.Context(), patient)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, n.WSURL(), nil)
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	next := func() document {
		_, message, err := conn.Read(ctx)
		require.NoError(t, err)
		return decode(t, message)
	}
	ask := func(method string) document {
		require.NoError(t, conn.Write(ctx, websocket.MessageText, encode(call(method))))
		return next()
	}
	ask("slotSubscribe").has(t, object{"result": 1})
	parent := n.Slot()
	n.advance(1)
	next().has(t, object{"method": `"slotNotification"`, "params.result.slot": n.Slot(), "params.result.parent": parent})

	n.SetFaults(localnet.Faults{SilentSlots: true})
	n.advance(1)
	for range 2 { // a notification would come before the second answer
		ask("voteSubscribe").has(t, object{"error.code": -32601})
	}
	n.SetFaults(localnet.Faults{Down: true})
	_, _, err = conn.Read(ctx)
	require.Error(t, err)
	require.NoError(t, ctx.Err())
}

func TestChain_DropFork_UndoesWhatIsNotFinal(t *testing.T) {
	t.Parallel()
	n, to, funded, placed := still(t, localnet.Config{}), newAddress(), newAddress(), newAddress()
	final, lost, kept := n.transfer(to, sol), n.transfer(to, 2*sol), n.transfer(to, 4*sol)
	n.land(final)
	require.NoError(t, n.Finalize())
	n.SetFinality(32)
	n.land(lost)
	_, err := n.Airdrop(funded, sol)
	require.NoError(t, err)
	require.NoError(t, n.SetAccount(placed, &localnet.Account{Lamports: sol}))
	n.land(kept)

	undone, err := n.DropFork(lost.signature, final.signature)
	require.NoError(t, err)
	require.Equal(t, []solana.Signature{lost.signature}, undone)
	n.status(lost, true).has(t, object{"result.value.0": nil})
	n.call("getSignaturesForAddress", to, confirmed).has(t, object{"result.#": 2})
	require.Equal(t, []uint64{5 * sol, sol, sol}, []uint64{n.Balance(to), n.Balance(funded), n.Balance(placed)})

	require.Equal(t, 7*sol, n.land(lost).PostBalances[1])
	undone, err = n.DropFork()
	require.NoError(t, err)
	require.Equal(t, []solana.Signature{kept.signature, lost.signature}, undone)
	require.Equal(t, []uint64{sol, sol, sol}, []uint64{n.Balance(to), n.Balance(funded), n.Balance(placed)})
}
