package chain_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
)

// sampleLanding has A call B, which calls System, in the json encoding with one account from a lookup table.
var sampleLanding = strings.NewReplacer(
	"PAYER", solana.PublicKey{1}.String(), "LOADED", solana.PublicKey{2}.String(), "SYSTEM", baseline.System.String(),
	"PROGRAM_A", emitterA.String(), "PROGRAM_B", emitterB.String(), "SIGNATURE", solana.Signature{3}.String(),
).Replace(`{"slot": 7, "blockTime": null, "version": 0,
	"transaction": {"signatures": ["SIGNATURE"], "message": {
		"header": {"numRequiredSignatures": 1, "numReadonlySignedAccounts": 0, "numReadonlyUnsignedAccounts": 3},
		"accountKeys": ["PAYER", "PROGRAM_A", "PROGRAM_B", "SYSTEM"],
		"addressTableLookups": [{"writableIndexes": [9], "readonlyIndexes": []}],
		"instructions": [{"programIdIndex": 1, "accounts": [0, 4], "data": "DATA"}]}},
	"meta": {"err": null, "fee": 5000, "preBalances": [9000, 1, 1, 1, 0], "postBalances": [3000, 1, 1, 1, 1000],
		"loadedAddresses": {"writable": ["LOADED"], "readonly": []}, "postTokenBalances": [],
		"preTokenBalances": [{"accountIndex": 4, "mint": "LOADED", "owner": "PAYER", "uiTokenAmount": {"amount": "5", "decimals": 0}}],
		"innerInstructions": [{"index": 0, "instructions": [
			{"programId": "PROGRAM_B", "accounts": ["LOADED"], "data": "", "stackHeight": 2},
			{"programId": "SYSTEM", "parsed": {"type": "transfer", "info": {"source": "PAYER", "destination": "LOADED", "lamports": 1000}}, "stackHeight": 3}]}],
		"logMessages": ["Program PROGRAM_A invoke [1]", "Program data: AQID", "Program PROGRAM_B invoke [2]", "Program SYSTEM invoke [3]", "Program log: \u0000"]}}`)

func sampleLandingWith(oldAndNew ...string) []byte {
	return []byte(strings.NewReplacer(oldAndNew...).Replace(sampleLanding))
}

func TestParseTransaction_RestoresHeightsOfOldLandings(t *testing.T) {
	t.Parallel()
	want, err := chain.ParseTransaction(sampleLandingWith())
	require.NoError(t, err)
	require.Equal(t, baseline.System, want.Calls[0].Inner[0].Inner[0].Program)
	require.Equal(t, chain.Key{Address: solana.PublicKey{2}, Writable: true, After: 1000}, want.Keys[4])
	require.Equal(t, "Program log: \ufffd", want.Logs[4])

	got, err := chain.ParseTransaction(sampleLandingWith(`"stackHeight": 2`, `"stackHeight": null`, `"stackHeight": 3`, `"stackHeight": null`))
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestParseTransaction_RefusesAGap(t *testing.T) {
	t.Parallel()
	for _, change := range [][]string{
		{`"err": null,`, ``},
		{`"fee": 5000`, `"fee": null`},
		{`"fee": 5000`, `"fee": -1`},
		{`[9000, 1,`, `[null, 1,`},
		{`[3000, 1,`, `[3000,`},
		{`"postTokenBalances": []`, `"postTokenBalances": null`},
		{`"accountIndex": 4`, `"accountIndex": 5`},
		{`"amount": "5"`, `"uiAmount": 5`},
		{`"loadedAddresses"`, `"other"`},
		{`"innerInstructions"`, `"other"`},
		{`"innerInstructions"`, `"innerInstructions": [], "other"`},
		{`"index": 0`, `"index": 1`},
		{`"stackHeight": 2`, `"stackHeight": 3`},
		{`"stackHeight": 3`, `"stackHeight": null`},
		{`"stackHeight"`, `"other"`, `"logMessages"`, `"other"`},
		{`[0, 4]`, `[0, 5]`},
		{`"programIdIndex": 1`, `"programIdIndex": 5`},
		{`"DATA"`, `"0"`},
		{`"DATA"`, `"` + strings.Repeat("z", 1<<20) + `"`},
		{`"numRequiredSignatures": 1`, `"numRequiredSignatures": 0`},
		{`"header"`, `"other"`},
		{`"meta"`, `"other"`},
		{`"blockTime": null`, `"blockTime": 9000000000000`},
		{`"slot": 7`, `"slot": ` + strings.Repeat("[", 1<<20)},
	} {
		_, err := chain.ParseTransaction(sampleLandingWith(change...))
		require.ErrorIs(t, err, chain.ErrIncomplete, "%.80s", change)
	}
	_, err := chain.ParseTransaction(sampleLandingWith(`"version": 0`, `"version": 2`))
	require.ErrorContains(t, err, "not supported")
}

func TestParseTransaction_ReadsAnyData(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := append(make([]byte, rapid.IntRange(0, 3).Draw(t, "zeros")), rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "data")...)
		trace, err := chain.ParseTransaction(sampleLandingWith("DATA", solana.Base58(data).String()))
		require.NoError(t, err)
		require.Equal(t, data, trace.Calls[0].Data)
	})
}

func sampleWire(t testing.TB, format string, price uint64) []byte {
	unsigned, err := chain.Compile(nil, chain.Envelope{Payer: solana.PublicKey{1}, Memo: "m", UnitLimit: 1_400_000, UnitPrice: price, Format: format})
	require.NoError(t, err)
	return unsigned.Wire(solana.Signature{})
}

const unloadedTrial = `{"context": {"slot": 1}, "value": {"err": "InsufficientFundsForFee"}}`

func TestParseSimulation_PriorityFeeDoesNotWrap(t *testing.T) {
	t.Parallel()
	for price, want := range map[uint64]uint64{0: 0, 1: 2, 1 << 60: 1_614_090_106_449_585_767, math.MaxUint64: math.MaxUint64} {
		for _, format := range []string{"v0", "v1"} {
			trace, err := chain.ParseSimulation(sampleWire(t, format, price), []byte(unloadedTrial))
			require.NoError(t, err)
			require.Equal(t, want, trace.PriorityFee, "%s at %d", format, price)
		}
	}
}

// requireStorable describes a trace as the indexer does, and wants JSON that Postgres takes.
func requireStorable(t *testing.T, trace *chain.Trace) {
	text, err := json.Marshal(emitters().Record(trace, trace.Keys[0].Address))
	require.NoError(t, err)
	require.True(t, utf8.Valid(text))
	require.NotContains(t, strings.ReplaceAll(string(text), `\\`, ""), `\u0000`)
}

func FuzzParseTransaction(f *testing.F) {
	f.Add(sampleLandingWith())
	f.Add(sampleLandingWith(`"err": null`, `"err": {"InstructionError": [0, {"BorshIoError": "\u0000"}]}`))
	f.Add(sampleLandingWith(`"type": "transfer"`, `"type": "\u0000"`))
	f.Add(fmt.Appendf(nil, `{"result": {"transaction": [%q, "base64"], "meta": {"err": "x", "fee": 1, "preBalances": [1, 1], "postBalances": [0, 1]}}}`,
		base64.StdEncoding.EncodeToString(sampleWire(f, "v1", 5))))
	f.Fuzz(func(t *testing.T, result []byte) {
		if trace, err := chain.ParseTransaction(result); err == nil {
			requireStorable(t, trace)
		}
	})
}

func FuzzParseSimulation(f *testing.F) {
	f.Add(sampleWire(f, "v0", 5), []byte(unloadedTrial))
	f.Add(sampleWire(f, "v1", 0), fmt.Appendf(nil, `{"context": {"slot": 1}, "value": {"err": null, "fee": 1, "logs": [], "unitsConsumed": 1,
		"preBalances": [2, 1], "postBalances": [1, 1], "preTokenBalances": [], "postTokenBalances": [], "innerInstructions": [], "loadedAddresses": {},
		"accounts": [{"lamports": 1, "owner": %q, "data": ["", "base64"]}]}}`, baseline.System))
	f.Fuzz(func(t *testing.T, wire, result []byte) {
		if trace, err := chain.ParseSimulation(wire, result); err == nil {
			requireStorable(t, trace)
		}
	})
}

// FuzzRegistry_Describe gives any bytes to each known program, as an instruction, an event and a log line.
func FuzzRegistry_Describe(f *testing.F) {
	programs := emitters().Programs()
	for i := range programs {
		f.Add(uint8(i), []byte{255, 0, 1, 3}, "Program data: AQID")
		f.Add(uint8(i), append([]byte{0xbd, 0xdb, 0x7f, 0xd3, 0x4e, 0xe6, 0x61, 0xee}, make([]byte, 400)...), fmt.Sprintf("Program %s invoke [99]", emitterA))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte, line string) {
		program := programs[int(which)%len(programs)].ID
		event := &chain.Call{Program: program, Data: append(slices.Clone(idl.EventTag), data...)}
		requireStorable(t, &chain.Trace{
			Keys:  []chain.Key{{}},
			Calls: []*chain.Call{{Program: program, Data: data, Inner: []*chain.Call{event}}},
			Logs:  []string{fmt.Sprintf("Program %s invoke [1]", program), line, "Program data: " + base64.StdEncoding.EncodeToString(data)},
		})
	})
}
