package idl_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain/internal/idl"
)

func load(t testing.TB, path string) *idl.IDL {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	parsed, err := idl.Parse(text)
	require.NoError(t, err, path)
	return parsed
}

// withArgs is a program whose one instruction has the discriminator 07.
func withArgs(args, types string) []byte {
	return fmt.Appendf(nil, `{"instructions": [{"name": "run", "discriminator": [7], "args": [%s]}], "types": [%s]}`, args, types)
}

const sampleTypes = `
	{"name": "Flag", "type": {"kind": "struct", "fields": ["bool"]}},
	{"name": "Empty", "type": {"kind": "struct"}},
	{"name": "Lamports", "type": {"kind": "type", "alias": "u64"}},
	{"name": "Chain", "type": {"kind": "struct", "fields": [{"name": "next", "type": {"option": {"defined": "Chain"}}}]}},
	{"name": "Side", "type": {"kind": "enum", "variants": [
		{"name": "Bid"}, {"name": "Ask", "fields": [{"name": "min_out", "type": "u8"}]}, {"name": "Both", "fields": ["u8", "bool"]}]}},
	{"name": "Row", "generics": [{"kind": "type", "name": "T"}, {"kind": "const", "name": "N"}],
		"type": {"kind": "struct", "fields": [{"name": "cells", "type": {"array": [{"generic": "T"}, {"generic": "N"}]}}]}},
	{"name": "Loose", "serialization": "bytemuckunsafe", "repr": {"kind": "c"}, "type": {"kind": "struct", "fields": [
		{"name": "a", "type": "u8"}, {"name": "b", "type": "u32"}, {"name": "c", "type": "u8"}]}}`

// holding gives an instruction whose one argument, v, has a type.
func holding(t testing.TB, spec string) *idl.Instruction {
	t.Helper()
	parsed, err := idl.Parse(withArgs(`{"name": "v", "type": `+spec+`}`, sampleTypes))
	require.NoError(t, err)
	return parsed.Instructions[0]
}

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return data
}

func TestLayout_EncodeAndDecode_EveryType(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		spec, bytes, decoded string
		also                 []string
	}{
		{`"u64"`, "ffffffffffffffff", `"18446744073709551615"`, []string{`18446744073709551615`}},
		{`"i8"`, "80", `"-128"`, []string{`-128`}},
		{`"i128"`, "feffffffffffffffffffffffffffffff", `"-2"`, nil},
		{`"u128"`, "00000000000000000100000000000000", `"18446744073709551616"`, nil},
		{`"f32"`, "0000c03f", `"1.5"`, []string{`1.5`}},
		{`"string"`, "02000000 c3a9", `"é"`, nil},
		{`"publicKey"`, strings.Repeat("00", 32), `"11111111111111111111111111111111"`, nil},
		{`"bytes"`, "02000000 01ff", `["1", "255"]`, []string{`"0x01ff"`, `"Af8="`, `[1, 255]`}},
		{`{"vec": {"option": "u16"}}`, "02000000 00 010500", `[null, "5"]`, nil},
		{`{"coption": "u16"}`, "00000000 0000", `null`, nil},
		{`{"coption": "u16"}`, "01000000 0500", `"5"`, nil},
		{`{"defined": "Flag"}`, "01", `{"0": true}`, []string{`true`, `[true]`}},
		{`{"defined": {"name": "Lamports"}}`, "0100000000000000", `"1"`, nil},
		{`{"defined": "Side"}`, "00", `{"Bid": {}}`, []string{`"bid"`, `{"BID": null}`}},
		{`{"defined": "Side"}`, "01 09", `{"Ask": {"minOut": "9"}}`, []string{`{"ask": {"min_out": 9}}`}},
		{`{"defined": "Side"}`, "02 09 01", `{"Both": {"0": "9", "1": true}}`, []string{`{"Both": [9, true]}`}},
		{`{"defined": "Chain"}`, "01 00", `{"next": {"next": null}}`, []string{`{"next": {}}`}},
		{`{"defined": "Loose"}`, "01000000 02000000 03000000", `{"a": "1", "b": "2", "c": "3"}`, nil},
		{
			`{"defined": {"name": "Row", "generics": [{"kind": "type", "type": "u16"}, {"kind": "const", "value": "2"}]}}`,
			"0100 0200", `{"cells": ["1", "2"]}`, nil,
		},
	} {
		instruction, data := holding(t, c.spec), fromHex(t, "07"+c.bytes)
		for _, input := range append(c.also, c.decoded) {
			encoded, err := instruction.Encode(map[string]json.RawMessage{"V": []byte(input)})
			require.NoError(t, err, input)
			require.Equal(t, data, encoded, input)
		}
		decoded := instruction.Decode(data)
		require.Empty(t, decoded.Problem(), c.spec)
		text, err := json.Marshal(decoded.Fields["v"])
		require.NoError(t, err)
		require.JSONEq(t, c.decoded, string(text))
	}
}

func TestLayout_Encode_NamesTheFault(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`"u8"`, `{"v": 256}`, "v: want a whole number from 0 to 255 (u8), not 256"},
		{`"i8"`, `{"v": "-129"}`, "from -128 to 127"},
		{`"u64"`, `{"v": -1}`, "want a whole number"},
		{`"u64"`, `{"v": 1e3}`, "want a whole number"},
		{`"u64"`, `{"v": null}`, "v (u64) is missing"},
		{`"u64"`, `{"v": 1, "w": 2}`, `unknown name "w"; it takes v (u64)`},
		{`"u64"`, `{"v": 1, "V": 2}`, "v is given twice"},
		{`"bool"`, `{"v": [1]}`, "want true or false"},
		{`"pubkey"`, `{"v": "abc"}`, "want a base58 address"},
		{`{"array": ["u8", 2]}`, `{"v": "0x01"}`, "want 2 items, not 1"},
		{`{"vec": "u8"}`, `{"v": [1, "x"]}`, "v: item 1: want a whole number"},
		{`{"defined": "Side"}`, `{"v": "Up"}`, "want one of Bid, Ask, Both"},
		{`{"defined": "Side"}`, `{"v": "Ask"}`, "v: Ask: minOut (u8) is missing"},
	} {
		var args map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(c[1]), &args))
		_, err := holding(t, c[0]).Encode(args)
		require.ErrorContains(t, err, c[2])
	}
}

func TestLayout_Decode_BadData(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`"u16"`, "", "shorter than the IDL's layout; missing: v"},
		{`"u16"`, "01", "field v: the data ends too soon; missing: v"},
		{`"u16"`, "010203", "longer than the IDL's layout; bytes left over: 1"},
		{`"bool"`, "02", "2 is neither 0 nor 1"},
		{`"string"`, "ffffffff 41", "the data ends too soon"},
		{`{"vec": "string"}`, "ffffffff 00", "a list of 4294967295 does not fit"},
		{`{"vec": {"defined": "Empty"}}`, "ffffffff", "more values than it has room for"},
		{`{"array": [{"array": [{"defined": "Empty"}, 10000000]}, 10000000]}`, "00", "more values than it has room for"},
		{`{"defined": "Chain"}`, strings.Repeat("01", 100_000), "nest more than 64 deep"},
		{`{"defined": "Side"}`, "03", "Side has no variant 3"},
	} {
		require.Contains(t, holding(t, c[0]).Decode(fromHex(t, "07"+c[1])).Problem(), c[2])
	}
	require.Equal(t, "a\ufffd\ufffd", holding(t, `"string"`).Decode(fromHex(t, "07 03000000 6100ff")).Fields["v"])
}

func TestLayout_Bytes_PastVariableFields(t *testing.T) {
	t.Parallel()
	parsed, err := idl.Parse(withArgs(`{"name": "memo", "type": "string"}, {"name": "max_cost", "type": {"array": ["u16", 2]}}`, ""))
	require.NoError(t, err)
	instruction, data := parsed.Instructions[0], fromHex(t, "07 01000000 41 0500 0600")

	value, ok := instruction.Uint64(data, "maxCost.1")
	require.True(t, ok)
	require.EqualValues(t, 6, value)
	_, _, ok = instruction.Offset("maxCost")
	require.False(t, ok, "its place varies")
	for path, data := range map[string][]byte{
		"maxCost.1": data[:len(data)-1], "maxCost.2": data, "maxCost.-1": data, "memo": data, "other": data,
		"maxCost.0": append([]byte{8}, data[1:]...),
	} {
		_, ok := instruction.Uint64(data, path)
		require.False(t, ok, path)
	}
}

func TestParse_BothFormats(t *testing.T) {
	t.Parallel()
	buy, ok := load(t, "../venues/pump/programs/pump/idl.json").Instruction("BUY")
	require.True(t, ok)
	require.Equal(t, "66063d1201daebea", hex.EncodeToString(buy.Discriminator))
	at, _ := buy.AccountIndex("creator_vault")
	require.Equal(t, idl.Account{Name: "creatorVault", Writable: true, PDA: &idl.PDA{Seeds: []idl.Seed{
		{Kind: idl.SeedConst, Value: []byte("creator-vault")},
		{Kind: idl.SeedAccount, Path: "bonding_curve.creator", Account: "BondingCurve"},
	}}}, buy.Accounts[at])

	deposit, ok := load(t, "../venues/kamino/programs/kamino/idl.json").Instruction("deposit_reserve_liquidity_and_obligation_collateral_v2")
	require.True(t, ok)
	require.Equal(t, "d8e0bf1bcc9766af", hex.EncodeToString(deposit.Discriminator))
	require.Len(t, deposit.Accounts, 17)
	require.Equal(t, idl.Account{Name: "owner", Group: "depositAccounts", Writable: true, Signer: true}, deposit.Accounts[0])
	at, _ = deposit.AccountIndex("obligationFarmUserState")
	require.True(t, deposit.Accounts[at].Optional)

	legacy, err := idl.Parse([]byte(`{"instructions": [{"name": "a", "accounts": [
		{"name": "vault", "pda": {"seeds": [{"kind": "const", "type": "string", "value": "hi"}, {"kind": "const", "type": "u16", "value": 1}]}}]}]}`))
	require.NoError(t, err)
	require.Equal(t, []idl.Seed{{Kind: idl.SeedConst, Value: []byte("hi")}, {Kind: idl.SeedConst, Value: []byte{1, 0}}}, legacy.Instructions[0].Accounts[0].PDA.Seeds)
}

func TestParse_NamesTheFault(t *testing.T) {
	t.Parallel()
	arg := func(spec, types string) string { return string(withArgs(`{"name": "v", "type": `+spec+`}`, types)) }
	for text, want := range map[string]string{
		`{}`:                                   `it has no "instructions"`,
		`[`:                                    "not an Anchor IDL",
		`{"address": "x", "instructions": []}`: "is not an address",
		`{"instructions": [{"name": "a_b"}, {"name": "AB"}]}`: "its name is empty or is another's",
		`{"instructions": [], "events": [{"name": "Gone"}]}`:  `event "Gone": type "Gone" is not defined`,
		arg(`"u7"`, ""):                  `instruction "run": field v: unknown type "u7"`,
		arg(`{"array": ["u8", -1]}`, ""): "is not an array length",
		arg(`{"array": [{"array": ["u64", 99999]}, 99999]}`, ""):                                       "larger than any account",
		arg(`{"defined": "Row"}`, sampleTypes):                                                         "takes 2 generic arguments, not 0",
		arg(`{"defined": "A"}`, `{"name": "A", "type": {"kind": "type", "alias": {"defined": "A"}}}`):  "nest more than 64 deep",
		`{"instructions": [{"name": "a", "discriminator": [1]}, {"name": "b", "discriminator": [1]}]}`: "the same discriminator",
	} {
		_, err := idl.Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"Flag", "Chain", "Side", "Loose"} {
		f.Add(withArgs(`{"name": "v", "type": {"vec": {"defined": "`+name+`"}}}`, sampleTypes), []byte{7, 2, 0, 0, 0, 1, 1, 0, 1})
	}
	f.Fuzz(func(t *testing.T, text, data []byte) {
		parsed, err := idl.Parse(text)
		if err != nil {
			return
		}
		for _, instruction := range parsed.Instructions {
			decoded := instruction.Decode(data)
			require.LessOrEqual(t, decoded.Extra, len(data))
			instruction.Bytes(data, "v.0.a")
			_, _ = instruction.Encode(map[string]json.RawMessage{"v": data})
		}
	})
}

func TestParse_OwnDiscriminants_TagInstructionsAndAccounts(t *testing.T) {
	t.Parallel()
	const text = `{"instructions": [
		{"name": "Swap", "discriminant": {"type": "u8", "value": 0}, "args": [{"name": "pair", "type": {"tuple": ["u8", "u16"]}}]},
		{"name": "Log", "discriminant": {"type": "%s", "value": 258}, "args": []}],
		"accounts": [{"name": "Seat", "discriminant": {"type": "u8", "value": 9}, "type": {"kind": "struct", "fields": []}}]}`
	parsed, err := idl.Parse(fmt.Appendf(nil, text, "u32"))
	require.NoError(t, err)
	swap, found := parsed.MatchInstruction([]byte{0, 1, 2, 0})
	require.True(t, found)
	require.Equal(t, "Swap", swap.Name)
	data, err := swap.Encode(map[string]json.RawMessage{"pair": json.RawMessage(`[1, 2]`)})
	require.NoError(t, err)
	require.Equal(t, []byte{0, 1, 2, 0}, data)
	require.Equal(t, []byte{2, 1, 0, 0}, parsed.Instructions[1].Discriminator)
	require.Equal(t, []byte{9}, parsed.Accounts[0].Discriminator)

	_, err = idl.Parse(fmt.Appendf(nil, text, "u8"))
	require.ErrorContains(t, err, `instruction "Log": its discriminant`)
}
