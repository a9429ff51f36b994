package localnet_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
)

func TestEndpoint_Call_RefusesBadRequests(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	for body, code := range map[string]int{
		`{"jsonrpc":`: -32700, ``: -32700, `[]`: -32600, `7`: -32600, `{"id":1,"method":"getSlot"}`: -32600,
		string(encode(call("getNothing"))):                                                   -32601,
		string(encode(call("getBalance"))):                                                   -32602,
		string(encode(call("getBalance", "0OIl"))):                                           -32602,
		string(encode(call("getSlot", object{"commitment": "soon"}))):                        -32602,
		string(encode(call("getAccountInfo", solana.TokenProgramID, object{"encoding": 1}))): -32602,
		string(encode(call("getAccountInfo", solana.MemoProgramID))):                         -32600,
		string(encode(call("getMultipleAccounts", make([]solana.PublicKey, 101)))):           -32602,
		string(encode(call("getSignatureStatuses", make([]solana.Signature, 257)))):          -32602,
		string(encode(call("sendTransaction", strings.Repeat("z", 1<<20)))):                  -32602,
		string(encode(call("getTokenAccountsByOwner", newAddress(), object{}))):              -32602,
	} {
		_, reply, err := n.post(t.Context(), []byte(body))
		require.NoError(t, err)
		decode(t, reply).has(t, object{"error.code": code, "result": "absent"})
	}
	for _, body := range []string{strings.Repeat("[", 1<<20), `{"jsonrpc":"2.0","method":"getSlot","params":` + strings.Repeat("[", 1<<20)} {
		_, reply, err := n.post(t.Context(), []byte(body))
		require.NoError(t, err)
		decode(t, reply).has(t, object{"error.code": -32700})
	}
	_, reply, err := n.post(t.Context(), []byte(`{"abcdef\\":1,"method":7}`))
	require.NoError(t, err, "an escaped key before a wrong type")
	decode(t, reply).has(t, object{"error.code": -32600})
	if response, _, err := n.post(t.Context(), make([]byte, 5<<20)); err == nil {
		require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
	}
}

func TestEndpoint_Batch_AnswersAndCountsEachCall(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	n.advance(40)
	_, body, err := n.post(t.Context(), encode([]object{
		call("getEpochInfo", confirmed), call("getNothing"), call("getBlockHeight"), call("getBlockHeight", confirmed),
		call("getGenesisHash"), call("getMinimumBalanceForRentExemption", 165), call("getHealth"), call("getSlotLeader"),
		call("getBlockTime", n.Slot()/17*17), call("getBlockTime", n.Slot()+1),
	}))
	require.NoError(t, err)
	decode(t, body).has(t, object{
		"0.id": `"a"`, "0.result.absoluteSlot": n.Slot(), "0.result.blockHeight": n.BlockHeight(), "1.error.code": -32601,
		"2.result": n.BlockHeight() - localnet.DefaultFinality, "3.result": n.BlockHeight(), "4.result": n.GenesisHash(),
		"5.result": 1_488_440, "6.result": `"ok"`, "7.result": n.Faucet(), "8.error.code": -32007, "9.error.code": -32004,
	})
	require.Equal(t, 2, n.Calls()["getBlockHeight"])
	clock := n.Account(solana.SysVarClockPubkey).Data
	require.Equal(t, n.Slot(), binary.LittleEndian.Uint64(clock))
	n.call("getBlockTime", n.Slot()).has(t, object{"result": binary.LittleEndian.Uint64(clock[32:])})
}

func TestChain_GetSignaturesForAddress_Pages(t *testing.T) {
	t.Parallel()
	n, to := still(t, localnet.Config{}), newAddress()
	var sent []solana.Signature
	for i := range 5 {
		tx := n.sign([]solana.Instruction{n.pay(to, sol), solana.NewInstruction(solana.MemoProgramID, nil, fmt.Appendf(nil, "no. %d", i))})
		n.push(tx)
		n.advance(i % 2)
		sent = append(sent, tx.signature)
	}
	require.NoError(t, n.AdvanceSlots(1+localnet.DefaultFinality))
	page := func(options object) document { return n.call("getSignaturesForAddress", to, options) }
	page(object{"limit": 2}).has(t, object{"result.#": 2, "result.0.signature": sent[4], "result.1.memo": `"[5] no. 3"`})
	page(object{"before": sent[3], "until": sent[0]}).has(t, object{"result.#": 2, "result.0.signature": sent[2], "result.1.signature": sent[1]})
	page(object{"before": sent[0]}).has(t, object{"result": "[]"})
	page(object{"before": solana.Signature{1}}).has(t, object{"error.code": -32020})
	page(object{"limit": 1001}).has(t, object{"error.code": -32602})
	page(object{"commitment": "processed"}).has(t, object{"error.code": -32602})
}

func TestChain_TokenReads_CoverBothPrograms(t *testing.T) {
	t.Parallel()
	n, owner := still(t, localnet.Config{}), newAddress()
	for program, token2022 := range map[solana.PublicKey]bool{solana.TokenProgramID: false, solana.Token2022ProgramID: true} {
		mint, err := n.CreateMint(localnet.MintOptions{Token2022: token2022, Decimals: 6})
		require.NoError(t, err)
		account, err := n.MintTo(mint, owner, 1_500_000)
		require.NoError(t, err)
		_, err = n.MintTo(mint, newAddress(), 1)
		require.NoError(t, err)

		n.call("getTokenAccountsByOwner", owner, object{"programId": program}, confirmed).has(t, object{"result.value.#": 1, "result.value.0.pubkey": account})
		n.call("getTokenAccountsByOwner", owner, object{"programId": program}).has(t, object{"result.value": "[]"})
		n.call("getTokenAccountsByOwner", owner, object{"mint": mint}, object{"commitment": "confirmed", "encoding": "jsonParsed"}).
			has(t, object{"result.value.0.account.data.parsed.info.tokenAmount.uiAmountString": `"1.5"`})
		n.call("getTokenAccountBalance", account, confirmed).has(t, object{"result.value.amount": `"1500000"`, "result.value.decimals": 6})
		n.call("getTokenSupply", mint, confirmed).has(t, object{"result.value.amount": `"1500001"`})
		n.call("getMultipleAccounts", []any{newAddress(), mint}, confirmed).has(t, object{"result.value.0": nil, "result.value.1.owner": program})
		n.call("getProgramAccounts", program, object{
			"commitment": "confirmed", "encoding": "base64", "withContext": true, "dataSlice": object{"offset": 0, "length": 32},
			"filters": []any{object{"memcmp": object{"offset": 32, "bytes": owner}}, object{"dataSize": len(n.Account(account).Data)}},
		}).has(t, object{"result.value.#": 1, "result.value.0.account.data.0": mint[:]})
	}
}
