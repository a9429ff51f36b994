package chain_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

// tracer runs one wallet's transactions on the real runtime and reads them back in every form.
type tracer struct {
	*testing.T
	local    *localnet.Chain
	key      solana.PrivateKey
	wallet   solana.PublicKey
	registry *chain.Registry
}

func (r tracer) ask(method, params string, args ...any) json.RawMessage {
	r.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":[%s]}`, method, fmt.Sprintf(params, args...))
	response, err := http.Post(r.local.URL(), "application/json", strings.NewReader(body))
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	var reply struct{ Result json.RawMessage }
	require.NoError(r, json.Unmarshal(text, &reply))
	require.NotNil(r, reply.Result, "%s", text)
	return reply.Result
}

func (r tracer) sign(format string, instructions ...solana.Instruction) (solana.Signature, []byte) {
	r.Helper()
	blockhash, _ := r.local.LatestBlockhash()
	unsigned, err := chain.Compile(instructions, chain.Envelope{
		Payer: r.wallet, Blockhash: blockhash, Memo: "a memo", UnitLimit: 400_000, UnitPrice: 1001, Format: format,
	})
	require.NoError(r, err)
	signature, err := r.key.Sign(unsigned.Message)
	require.NoError(r, err)
	return signature, unsigned.Wire(signature)
}

func (r tracer) simulate(wire []byte, options string) json.RawMessage {
	r.Helper()
	writable, err := chain.WritableKeys(wire)
	require.NoError(r, err)
	addresses, err := json.Marshal(writable)
	require.NoError(r, err)
	return r.ask("simulateTransaction",
		`%q,{"encoding":"base64","commitment":"confirmed","innerInstructions":true,"accounts":{"encoding":"base64","addresses":%s}%s}`,
		base64.StdEncoding.EncodeToString(wire), addresses, options)
}

// land sends a transaction and gives its trace, after checking that every encoding of it reads the same.
func (r tracer) land(signature solana.Signature, wire []byte) *chain.Trace {
	r.Helper()
	r.ask("sendTransaction", `%q,{"encoding":"base64","skipPreflight":true}`, base64.StdEncoding.EncodeToString(wire))
	fetch := func(encoding string) json.RawMessage {
		return r.ask("getTransaction", `%q,{"encoding":%q,"commitment":"confirmed","maxSupportedTransactionVersion":1}`, signature, encoding)
	}
	testenv.Eventually(r.T, "it lands", func() bool { return string(fetch("base64")) != "null" })
	landed, err := chain.ParseTransaction(fetch("base64"))
	require.NoError(r, err)
	readable, err := chain.Readable(fetch("base64"))
	require.NoError(r, err)
	require.Contains(r, string(readable), `"accountKeys"`)
	inBase58 := bytes.Replace(fetch("base64"), []byte(base64.StdEncoding.EncodeToString(wire)+`","base64"`), []byte(solana.Base58(wire).String()+`","base58"`), 1)
	require.Contains(r, string(inBase58), `"base58"`)
	for _, result := range [][]byte{fetch("json"), fetch("jsonParsed"), readable, inBase58} {
		other, err := chain.ParseTransaction(result)
		require.NoError(r, err)
		require.Equal(r, traceOutline(landed), traceOutline(other))
		require.Equal(r, r.registry.Record(landed, r.wallet), r.registry.Record(other, r.wallet))
	}
	return landed
}

// traceOutline is all that the guard reads of both kinds of trace.
func traceOutline(t *chain.Trace) []string {
	lines := []string{fmt.Sprint(t.Fee, t.PriorityFee, t.Keys, t.TokensBefore, t.TokensAfter)}
	var add func(calls []*chain.Call, indent string)
	add = func(calls []*chain.Call, indent string) {
		for _, call := range calls {
			data := call.Data
			// An event holds the time, which can pass between a trial and its landing.
			if tag := []byte{0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d}; bytes.HasPrefix(data, tag) {
				data = data[:2*len(tag)]
			}
			lines = append(lines, fmt.Sprintf("%s%s %v %x %s", indent, call.Program, call.Accounts, data, call.Unreadable))
			add(call.Inner, indent+" ")
		}
	}
	add(t.Calls, "")
	return lines
}

func TestTrace_OnTheRuntime(t *testing.T) {
	t.Parallel()
	local := localnettest.Start(t, localnet.Config{Pump: true})
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	for name, test := range map[string]func(tracer){
		"a buy in v0":               func(r tracer) { r.buys("v0", false) },
		"a Token-2022 buy in v1":    func(r tracer) { r.buys("v1", true) },
		"a failure":                 tracer.fails,
		"a round trip of SOL":       tracer.wrapsAndUnwraps,
		"a reply with a field lost": tracer.losesFields,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			key := localnettest.Wallet(t, local, 10_000_000_000)
			test(tracer{t, local, key, key.PublicKey(), registry})
		})
	}
}

func (r tracer) buyOf(token2022 bool, maxLamports uint64) (solana.PublicKey, []solana.Instruction) {
	mint, err := r.local.CreateCoin(localnet.CoinOptions{Token2022: token2022, Creator: solana.NewWallet().PublicKey()})
	require.NoError(r, err)
	instructions, err := r.local.BuyInstructions(mint, r.wallet, 1_000_000_000_000, maxLamports)
	require.NoError(r, err)
	return mint, instructions
}

func (r tracer) buys(format string, token2022 bool) {
	mint, instructions := r.buyOf(token2022, 1_000_000_000)
	signature, wire := r.sign(format, instructions...)
	trial, err := chain.ParseSimulation(wire, r.simulate(wire, ""))
	require.NoError(r, err)
	compiled, err := chain.ParseSimulation(wire, r.simulate(wire, `,"innerInstructionsEncoding":"json"`))
	require.NoError(r, err)
	landed := r.land(signature, wire)
	require.Equal(r, traceOutline(landed)[1:], traceOutline(trial)[1:])
	require.Equal(r, traceOutline(landed)[1:], traceOutline(compiled)[1:])
	require.Equal(r, []uint64{5401, 401, 5401, 401}, []uint64{landed.Fee, landed.PriorityFee, trial.Fee, trial.PriorityFee})
	require.Equal(r, trial.Keys[0].After, trial.After[r.wallet].Lamports)

	effects := r.registry.Describe(landed, r.wallet)
	spent := sandbox.Amount(10_000_000_000 - r.local.Balance(r.wallet))
	require.Equal(r, sandbox.Delta{Negative: true, Magnitude: spent}, *effects.SolDelta)
	require.Equal(r, spent, *effects.OutflowLamports)
	require.Equal(r, []sandbox.TokenDelta{{Mint: mint.String(), Delta: sandbox.Delta{Magnitude: 1_000_000_000_000}, Decimals: 6}}, effects.TokenDeltas)
	require.Len(r, effects.Events, 1, "the log and the self-call are one event")
	require.Equal(r, []any{"TradeEvent", "1000000000000", ""}, []any{effects.Events[0].Name, effects.Events[0].Fields["tokenAmount"], effects.Events[0].Error})
}

func (r tracer) fails() {
	_, instructions := r.buyOf(false, 1)
	signature, wire := r.sign("v1", instructions...)
	trial, err := chain.ParseSimulation(wire, r.simulate(wire, ""))
	require.NoError(r, err)
	const why = "instruction 1 (Pump.fun) failed: TooMuchSolRequired (6002)"
	require.Equal(r, why, r.registry.ErrorText(trial))

	record := r.registry.Record(r.land(signature, wire), r.wallet)
	require.Equal(r, []any{sandbox.StatusFailed, why, "-5401", "5401"}, []any{record.Status, record.Error, record.SolDelta.String(), record.OutflowLamports.String()})
	require.Empty(r, record.TokenDeltas)

	r.key = solana.NewWallet().PrivateKey
	r.wallet = r.key.PublicKey()
	_, wire = r.sign("v0")
	unloaded, err := chain.ParseSimulation(wire, r.simulate(wire, ""))
	require.NoError(r, err)
	require.Equal(r, "AccountNotFound", r.registry.ErrorText(unloaded))
}

func (r tracer) wrapsAndUnwraps() {
	account, _, err := solana.FindAssociatedTokenAddress(r.wallet, baseline.WrappedSOL)
	require.NoError(r, err)
	metas := func(keys ...solana.PublicKey) (metas solana.AccountMetaSlice) {
		for _, key := range keys {
			metas = append(metas, solana.NewAccountMeta(key, key == r.wallet || key == account, key == r.wallet))
		}
		return metas
	}
	signature, wire := r.sign("v0",
		solana.NewInstruction(baseline.AssociatedToken, metas(r.wallet, account, r.wallet, baseline.WrappedSOL, baseline.System, baseline.Token), []byte{1}),
		system.NewTransferInstruction(7_000, r.wallet, account).Build(),
		system.NewTransferInstruction(900_000, r.wallet, r.wallet).Build(),
		solana.NewInstruction(baseline.Token, metas(account, account, r.wallet, r.wallet), []byte{255, 1, 1, 17, 3, 1, 9}))
	trial, err := chain.ParseSimulation(wire, r.simulate(wire, ""))
	require.NoError(r, err)
	require.Contains(r, trial.After, account)
	require.Nil(r, trial.After[account], "it is closed")

	effects := r.registry.Describe(r.land(signature, wire), r.wallet)
	require.Equal(r, "-5401", effects.SolDelta.String())
	require.EqualValues(r, 5401+7_000+r.local.Rent(165), *effects.OutflowLamports, "gross, without what it paid itself")
	batch := effects.Instructions[len(effects.Instructions)-2]
	require.Equal(r, []string{"batch", "syncNative", "closeAccount"}, []string{batch.Name, batch.Inner[0].Name, batch.Inner[1].Name})
}

// losesFields removes, then nulls, each member of a real reply in turn. The trace must be refused or be no different.
func (r tracer) losesFields() {
	_, instructions := r.buyOf(false, 1_000_000_000)
	_, wire := r.sign("v0", instructions...)
	whole := r.simulate(wire, "")
	want, err := chain.ParseSimulation(wire, whole)
	require.NoError(r, err)
	var reply map[string]any
	stream := json.NewDecoder(bytes.NewReader(whole))
	stream.UseNumber()
	require.NoError(r, stream.Decode(&reply))

	refused := map[string]bool{}
	spoilEach(reply, "", func(path string) {
		text, err := json.Marshal(reply)
		require.NoError(r, err)
		got, err := chain.ParseSimulation(wire, text)
		if err != nil {
			require.ErrorIs(r, err, chain.ErrIncomplete, path)
			refused[path] = true
			return
		}
		// Nothing else in a reply shows that one of a call's accounts, or an optional argument, is gone.
		untold := strings.HasSuffix(path, "instructions[].accounts[]") || strings.Contains(path, "extensionTypes")
		if !untold && !hasUnreadable(got.Calls) {
			require.Equal(r, traceOutline(want), traceOutline(got), path)
			require.Equal(r, want.After, got.After, path)
		}
	})
	for _, field := range strings.Fields(`err fee logs accounts accounts[] unitsConsumed loadedAddresses preBalances preBalances[]
		postBalances preTokenBalances preTokenBalances[] postTokenBalances postTokenBalances[] postTokenBalances[].owner innerInstructions
		innerInstructions[] innerInstructions[].instructions[] innerInstructions[].instructions[].stackHeight`) {
		require.True(r, refused[".value."+field], field)
	}
}

func hasUnreadable(calls []*chain.Call) bool {
	return slices.ContainsFunc(calls, func(call *chain.Call) bool { return call.Unreadable != "" || hasUnreadable(call.Inner) })
}

// spoilEach calls check once with each member of the document removed, and once with it null.
func spoilEach(object map[string]any, path string, check func(path string)) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		member, path := object[key], path+"."+key
		delete(object, key)
		check(path)
		object[key] = nil
		check(path)
		list, _ := member.([]any)
		for i := range list {
			if key == "logs" || (i > 1 && i < len(list)-3) {
				continue
			}
			object[key] = slices.Delete(slices.Clone(list), i, i+1)
			check(path + "[]")
			object[key] = slices.Replace(slices.Clone(list), i, i+1, nil)
			check(path + "[] null")
			object[key] = member
			if item, ok := list[i].(map[string]any); ok {
				spoilEach(item, path+"[]", check)
			}
		}
		object[key] = member
		if inner, ok := member.(map[string]any); ok {
			spoilEach(inner, path, check)
		}
	}
}
