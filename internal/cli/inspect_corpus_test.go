package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/names"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

const (
	jupiterID = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4"
	raydiumID = "CPMMoo8L3F4NbTegBCKVNunggL7H1ZpdTHKxQB5qKP1C"
	orcaID    = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"
)

// expectedTransaction is a mainnet transaction as Anchor's own coder reads it.
type expectedTransaction struct {
	Signature, FeePayer, Fee, FeePayerLamportChange string
	Slot                                            uint64
	Err                                             any
	FeePayerTokenChanges                            []struct {
		Mint, Change string
		Decimals     uint8
	}
	LogsTruncated bool
	Instructions  []expectedCall
	Events        []expectedEvent
}

type expectedCall struct {
	Program, Name    string
	Args, PrefixArgs map[string]any
	StackHeight      int
	EventCpi         bool
	Inner            []expectedCall
}

type expectedEvent struct {
	Program, Name, Data  string
	Fields, PrefixFields map[string]any
	MissingFields        []string
	DuplicateOf          *int
}

func TestInspect_Corpus_WithItsIDLs(t *testing.T) {
	t.Parallel()
	idls := map[string]string{
		"6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P": "pump", "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA": "pump_amm",
		"pfeeUxB6jkeY1Hxd7CsFCAjcbHA9rWtchMGdZ6VojVZ": "pump_fees", "LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo": "meteora_dlmm",
		jupiterID: "jupiter_v6", raydiumID: "raydium_cpmm",
	}
	for id, name := range idls {
		idls[id] = filepath.Join(testenv.Corpus(t), "idls", name+".json")
	}
	idls[orcaID] = orcaWithTraded(t)
	checkCorpus(t, idls, func(string, string) bool { return false })
}

// orcaWithTraded adds to the built-in IDL the one newer event that the corpus has. The corpus has no IDL of Orca's.
func orcaWithTraded(t *testing.T) (path string) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "chain/internal/decodeonly", orcaID+".json"))
	require.NoError(t, err)
	var idl map[string]any
	require.NoError(t, json.Unmarshal(text, &idl))
	var fields []map[string]string
	for field := range strings.FieldsSeq("whirlpool:pubkey aToB:bool preSqrtPrice:u128 postSqrtPrice:u128 inputAmount:u64 " +
		"outputAmount:u64 inputTransferFee:u64 outputTransferFee:u64 lpFee:u64 protocolFee:u64") {
		name, kind, _ := strings.Cut(field, ":")
		fields = append(fields, map[string]string{"name": name, "type": kind})
	}
	idl["events"] = []any{map[string]any{"name": "Traded", "fields": fields}}
	text, err = json.Marshal(idl)
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "orca.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// TestInspect_Corpus_WithBuiltIns allows for what the makers' permissively licensed packages do not describe.
func TestInspect_Corpus_WithBuiltIns(t *testing.T) {
	t.Parallel()
	checkCorpus(t, nil, func(program, name string) bool {
		return program == raydiumID || (program == orcaID && name == "Traded") ||
			(program == jupiterID && slices.Contains(strings.Fields("route route_v2 shared_accounts_route shared_accounts_route_v2 SwapsEvent"), name))
	})
}

// corpusCheck compares one transaction. An undecodable call or event may be left so, but never decoded wrongly.
type corpusCheck struct {
	*testing.T
	undecodable func(program, name string) bool
}

func checkCorpus(t *testing.T, idls map[string]string, undecodable func(program, name string) bool) {
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "*.expected.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			var want expectedTransaction
			require.NoError(t, json.Unmarshal(text, &want))
			args := []string{strings.Replace(file, ".expected", "", 1)}
			for id, path := range idls {
				if strings.Contains(string(text), id) {
					args = append(args, "--idl", id+"="+path)
				}
			}
			if idls != nil && len(args) == 1 {
				return // with no IDL to give, this is the run with the built-ins
			}
			got, check := inspectJSON(t, "", args...), corpusCheck{t, undecodable}
			check.amounts(want, got)
			check.calls(want.Instructions, got.Instructions)
			check.events(want.Events, got.Events)
		})
	}
}

func (c corpusCheck) amounts(want expectedTransaction, got inspected) {
	require.Equal(c,
		[]any{want.Signature, want.Slot, want.FeePayer, want.Fee, want.FeePayerLamportChange, want.LogsTruncated, want.Err != nil, want.Err != nil},
		[]any{got.Signature, got.Slot, got.Wallet, got.NetworkFeeLamports.String(), got.SolDelta.String(), got.LogsTruncated, got.Status == sandbox.StatusFailed, got.Error != ""})
	require.GreaterOrEqual(c, *got.OutflowLamports, *got.NetworkFeeLamports)
	var wanted, changes [][]any
	for _, change := range want.FeePayerTokenChanges {
		wanted = append(wanted, []any{change.Mint, change.Change, change.Decimals})
	}
	for _, delta := range got.TokenDeltas {
		changes = append(changes, []any{delta.Mint, delta.Delta.String(), delta.Decimals})
	}
	require.ElementsMatch(c, wanted, changes)
}

func (c corpusCheck) calls(top []expectedCall, got []sandbox.Instruction) {
	var pending []expectedCall
	for _, call := range top {
		call.StackHeight = 1
		pending = append(append(pending, call), call.Inner...)
	}
	var walk func(calls []sandbox.Instruction, height int)
	walk = func(calls []sandbox.Instruction, height int) {
		for _, call := range calls {
			require.NotEmpty(c, pending)
			c.call(pending[0], call, height)
			if pending = pending[1:]; call.Name != "batch" {
				walk(call.Inner, height+1)
			}
		}
	}
	walk(got, 1)
	require.Empty(c, pending)
}

func (c corpusCheck) call(want expectedCall, got sandbox.Instruction, height int) {
	require.Equal(c, []any{want.Program, want.StackHeight, want.EventCpi}, []any{got.Program, height, got.EventCall})
	if got.ProgramName == "System" || got.ProgramName == "Token" || got.ProgramName == "Compute Budget" || got.ProgramName == "Associated Token" {
		require.NotEmpty(c, got.Name)
		require.Empty(c, got.Error)
	}
	if want.Name == "" || (c.undecodable(want.Program, want.Name) && (got.Name == "" || got.Error != "")) {
		return
	}
	require.Equal(c, names.Fold(want.Name), names.Fold(got.Name))
	require.Equal(c, inCamelCase(want.Args, want.PrefixArgs), inCamelCase(got.Args), want.Name)
}

func (c corpusCheck) events(want []expectedEvent, got []sandbox.Event) {
	want = slices.DeleteFunc(want, func(event expectedEvent) bool { return event.DuplicateOf != nil })
	require.Len(c, got, len(want))
	for _, event := range want {
		at := slices.IndexFunc(got, func(candidate sandbox.Event) bool { return c.sameEvent(event, candidate) })
		require.GreaterOrEqual(c, at, 0, "no event is %+v\namong %+v", event, got)
		got = slices.Delete(got, at, at+1)
	}
}

func (c corpusCheck) sameEvent(want expectedEvent, got sandbox.Event) bool {
	keptBytes := got.Data == want.Data && got.Error != ""
	switch {
	case got.Program != want.Program:
		return false
	case got.Name == "":
		return keptBytes && (want.Name == "" || c.undecodable(want.Program, want.Name))
	case got.Name != want.Name || !assert.ObjectsAreEqual(inCamelCase(want.Fields, want.PrefixFields), inCamelCase(got.Fields)):
		return false
	default:
		return got.Error == "" && (got.Data == "" || got.Data == want.Data)
	}
}

// inCamelCase merges maps and respells their keys at every depth.
func inCamelCase(objects ...map[string]any) map[string]any {
	var respell func(value any) any
	respell = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			return inCamelCase(value)
		case []any:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = respell(item)
			}
			return list
		default:
			return value
		}
	}
	merged := map[string]any{}
	for _, object := range objects {
		for key, value := range object {
			merged[names.Camel(key)] = respell(value)
		}
	}
	return merged
}
