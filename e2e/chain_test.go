package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// A witness asks the chain directly, with none of Paddock's code in between.
type witness struct {
	t   *testing.T
	url string
}

var confirmed = map[string]any{"commitment": "confirmed", "encoding": "jsonParsed", "maxSupportedTransactionVersion": 1}

func (w witness) ask(result any, method string, params ...any) {
	w.t.Helper()
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	require.NoError(w.t, err)
	response, err := http.Post(w.url, "application/json", bytes.NewReader(request))
	require.NoError(w.t, err)
	defer response.Body.Close()
	reply := struct{ Result, Error any }{Result: result}
	require.NoError(w.t, json.NewDecoder(response.Body).Decode(&reply))
	require.Nil(w.t, reply.Error, method)
}

func (w witness) lamports(address string) int64 {
	w.t.Helper()
	var balance struct{ Value int64 }
	w.ask(&balance, "getBalance", address, confirmed)
	return balance.Value
}

func (w witness) tokens(owner, mint string) (total int64) {
	w.t.Helper()
	var accounts struct{ Value []struct{ Pubkey string } }
	w.ask(&accounts, "getTokenAccountsByOwner", owner, map[string]string{"mint": mint}, confirmed)
	for _, account := range accounts.Value {
		var balance struct {
			Value struct {
				Amount int64 `json:",string"`
			}
		}
		w.ask(&balance, "getTokenAccountBalance", account.Pubkey, confirmed)
		total += balance.Value.Amount
	}
	return total
}

// signatures lists the transactions that name an address, newest first.
func (w witness) signatures(address string) (signatures []string) {
	w.t.Helper()
	var found []struct{ Signature string }
	w.ask(&found, "getSignaturesForAddress", address, confirmed)
	for _, each := range found {
		signatures = append(signatures, each.Signature)
	}
	return signatures
}

func (w witness) landing(signature string) (slot uint64, fee int64) {
	w.t.Helper()
	var landed struct {
		Slot uint64
		Meta struct{ Fee int64 }
	}
	w.ask(&landed, "getTransaction", signature, confirmed)
	require.NotZero(w.t, landed.Slot, "the chain has no transaction %s", signature)
	return landed.Slot, landed.Meta.Fee
}
