package rpc_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
)

type asked struct {
	ID     int
	Params []any
}

// slotOf answers with the signature's first byte as the slot.
func slotOf(call asked) string {
	return fmt.Sprintf(`{"id":%d,"result":{"slot":%d}}`, call.ID, solana.MustSignatureFromBase58(call.Params[0].(string))[0])
}

// backwards answers a batch in reverse order, leaving out the items for which item gives nothing.
func backwards(item func(asked) string) answer {
	return func(w http.ResponseWriter, r *http.Request, body string) {
		var calls []asked
		if json.Unmarshal([]byte(body), &calls) != nil {
			var call asked
			_ = json.Unmarshal([]byte(body), &call)
			status(200, item(call))(w, r, body)
			return
		}
		var items []string
		for _, call := range slices.Backward(calls) {
			if text := item(call); text != "" {
				items = append(items, text)
			}
		}
		status(200, "["+strings.Join(items, ",")+"]")(w, r, body)
	}
}

func requireAllRead(t *testing.T, client *rpc.Client, count int) {
	t.Helper()
	signatures := make([]solana.Signature, count)
	for i := range signatures {
		signatures[i][0] = byte(i)
	}
	found, errs := client.Transactions(t.Context(), signatures)
	for i := range signatures {
		require.NoError(t, errs[i])
		require.JSONEq(t, fmt.Sprintf(`{"slot":%d}`, i), string(found[i]))
	}
}

func TestClient_Transactions_MatchesRepliesByID(t *testing.T) {
	t.Parallel()
	node := newFake(t, backwards(slotOf))
	requireAllRead(t, clientOf(t, rpc.Config{}, node), 120)
	assert.Equal(t, 3, node.calls())
}

func TestClient_Transactions_OneBadItemSpoilsNoOther(t *testing.T) {
	t.Parallel()
	spotty := backwards(func(call asked) string {
		return []string{"", `{"id":1,"result":null}`, `{"id":2,"error":{"code":-32015,"message":"version"}}`, slotOf(call)}[call.ID]
	})
	found, errs := clientOf(t, rpc.Config{}, newFake(t, spotty)).Transactions(t.Context(), []solana.Signature{{0}, {1}, {2}, {3}})
	assert.ErrorIs(t, errs[0], rpc.ErrMalformed)
	assert.NoError(t, errs[1])
	assert.ErrorIs(t, errs[2], rpc.ErrUnsupported)
	assert.NoError(t, errs[3])
	assert.Equal(t, []json.RawMessage{nil, nil, nil, json.RawMessage(`{"slot":3}`)}, found)
}

func TestClient_Transactions_AsksTheNextEndpointForTheRest(t *testing.T) {
	t.Parallel()
	evenOnly := newFake(t, backwards(func(call asked) string { return []string{slotOf(call), ""}[call.ID%2] }))
	second := newFake(t, backwards(slotOf))
	requireAllRead(t, clientOf(t, rpc.Config{}, evenOnly, second), 10)
	assert.Equal(t, 5, strings.Count(second.bodies[0], "getTransaction"))
}

func TestClient_Transactions_ProviderWithoutBatches(t *testing.T) {
	t.Parallel()
	for _, refusal := range []answer{status(403, "upgrade your plan"), status(413, ""), nodeError(-32600, "no batches")} {
		node := newFake(t, inTurn(refusal, backwards(slotOf)))
		client := clientOf(t, rpc.Config{}, node)
		requireAllRead(t, client, 4)
		requireAllRead(t, client, 4)
		assert.Equal(t, 1+4+4, node.calls())
	}
}
