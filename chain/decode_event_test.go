package chain_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// Two programs whose events and errors have the same numbers.
var (
	emitterA, emitterB = solana.PublicKey{0xa}, solana.PublicKey{0xb}

	emitters = sync.OnceValue(func() *chain.Registry {
		registry, err := chain.LoadRegistry("")
		for id, name := range map[solana.PublicKey]string{emitterA: "A", emitterB: "B"} {
			err = errors.Join(err, registry.AddIDL(id, fmt.Appendf(nil, `{"name": %[1]q, "instructions": [], "errors": [{"code": 6000, "name": "Bad%[1]s"}],
				"events": [{"name": %[1]q, "discriminator": [1], "fields": [{"name": "first_one", "type": "u8"}, {"name": "second", "type": "u8"}]}]}`, name)))
		}
		if err != nil {
			panic(err)
		}
		return registry
	})
)

func emitterCall(program solana.PublicKey, inner ...*chain.Call) *chain.Call {
	return &chain.Call{Program: program, Inner: inner}
}

func selfCall(program solana.PublicKey, value byte) *chain.Call {
	return &chain.Call{Program: program, Data: slices.Concat(idl.EventTag, []byte{1, value, 0})}
}

// emitterLogs spells out "A1" (A starts at height 1), "/A" (A ends) and "=5" (an event with that value); other lines stay.
func emitterLogs(lines ...string) []string {
	programs := map[byte]solana.PublicKey{'A': emitterA, 'B': emitterB}
	for i, line := range lines {
		switch {
		case len(line) != 2:
		case line[0] == '=':
			lines[i] = "Program data: " + base64.StdEncoding.EncodeToString([]byte{1, line[1] - '0', 0})
		case line[0] == '/':
			lines[i] = fmt.Sprintf("Program %s success", programs[line[1]])
		default:
			lines[i] = fmt.Sprintf("Program %s invoke [%c]", programs[line[0]], line[1])
		}
	}
	return lines
}

func TestRegistry_Describe_CreditsEventsByTheStack(t *testing.T) {
	t.Parallel()
	a, b := emitterA, emitterB
	for name, c := range map[string]struct {
		calls []*chain.Call
		logs  []string
		want  string
	}{
		"before, in and after an inner call": {
			[]*chain.Call{emitterCall(a, emitterCall(b))}, emitterLogs("A1", "=1", "B2", "=2", "/B", "=3", "/A", "=4"), "A1 B2 A3",
		},
		"a log and its self-call are one": {
			[]*chain.Call{emitterCall(a, selfCall(a, 1), selfCall(a, 1))}, emitterLogs("A1", "=1", "A2", "/A", "=1", "A2", "/A", "=1", "/A"), "A1 A1 A1",
		},
		"equal bytes in another call are no twin": {
			[]*chain.Call{emitterCall(a), emitterCall(baseline.System), emitterCall(a, selfCall(a, 1))},
			emitterLogs("A1", "=1", "/A", "A1", "A2", "/A", "/A"), "A1 A1",
		},
		"only the program itself can emit by a call": {
			[]*chain.Call{selfCall(a, 1), emitterCall(b, selfCall(a, 2))}, emitterLogs("A1", "/A", "B1", "A2", "/A", "/B"), "",
		},
		"printed text imitates nothing": {
			[]*chain.Call{emitterCall(b)},
			emitterLogs("B1", "Program log: "+emitterLogs("A2")[0], "Program log: invoke [2]", "Program log: x\n"+emitterLogs("A2")[0],
				"Program log: "+emitterLogs("=1")[0], "Program log: success", "Program log: Log truncated", "=2", "/B"), "B2",
		},
		"past a cut only self-calls count": {
			[]*chain.Call{emitterCall(a, emitterCall(b, selfCall(b, 3)))}, emitterLogs("A1", "=1", "Log truncated", "=2"), "A1 B3",
		},
		"no logs": {[]*chain.Call{emitterCall(a, selfCall(a, 1))}, nil, "A1"},
	} {
		effects := emitters().Describe(&chain.Trace{Calls: c.calls, Logs: c.logs}, solana.PublicKey{})
		var got []string
		for _, event := range effects.Events {
			require.Equal(t, map[string]string{"A": a.String(), "B": b.String()}[event.Name], event.Program, name)
			got = append(got, fmt.Sprint(event.Name, event.Fields["firstOne"]))
		}
		require.Equal(t, c.want, strings.Join(got, " "), name)
		require.Equal(t, name == "past a cut only self-calls count", effects.LogsTruncated, name)
	}
}

func TestRegistry_Describe_EventKeepsBytesAndReason(t *testing.T) {
	t.Parallel()
	both := map[string]any{"firstOne": "2", "second": "3"}
	for text, want := range map[string]sandbox.Event{
		"AQID":      {Name: "A", Fields: both},
		"AQ== AgM=": {Name: "A", Fields: both},
		"AQI=":      {Name: "A", Fields: map[string]any{"firstOne": "2"}},
		"AQ==":      {Name: "A", Fields: map[string]any{}, Data: "AQ==", Error: "shorter than the IDL's layout; missing: firstOne, second"},
		"AQIDBA==":  {Name: "A", Fields: both, Data: "AQIDBA=="},
		"Ag==":      {Data: "Ag==", Error: "the IDL has no event with this discriminator"},
		"!!!":       {Data: "ISEh", Error: "the log line is not base64"},
	} {
		trace := &chain.Trace{Calls: []*chain.Call{emitterCall(emitterA)}, Logs: emitterLogs("A1", "Program data: "+text, "/A")}
		want.Program = emitterA.String()
		require.Equal(t, []sandbox.Event{want}, emitters().Describe(trace, solana.PublicKey{}).Events)
	}
}

func TestRegistry_ErrorText_NamesTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		err     string
		culprit solana.PublicKey
		want    string
	}{
		{`{"InstructionError":[0,{"Custom":6000}]}`, emitterA, "instruction 0 (A) failed: BadA (6000)"},
		{`{"InstructionError":[0,{"Custom":6000}]}`, emitterB, "instruction 0 (A) failed in B: BadB (6000)"},
		{`{"InstructionError":[0,{"Custom":1}]}`, baseline.Token, "instruction 0 (A) failed in Token: InsufficientFunds (1)"},
		{`{"InstructionError":[0,{"Custom":3012}]}`, emitterA, "instruction 0 (A) failed: AccountNotInitialized (3012)"},
		{`{"InstructionError":[0,{"Custom":4294967295}]}`, baseline.System, "instruction 0 (A) failed in System: custom error 4294967295"},
		{`{"InstructionError":[0,"InvalidAccountData"]}`, emitterA, "instruction 0 (A) failed: InvalidAccountData"},
		{`{"InstructionError":[9,"X"]}`, emitterA, `{"InstructionError":[9,"X"]}`},
		{`{"InsufficientFundsForRent":{"account_index":0}}`, emitterA, "InsufficientFundsForRent: " + emitterB.String() + " would be left below the rent-exempt minimum"},
		{`"BlockhashNotFound"`, emitterA, "BlockhashNotFound"},
	} {
		require.Equal(t, c.want, emitters().ErrorText(&chain.Trace{
			Err: json.RawMessage(c.err), Keys: []chain.Key{{Address: emitterB}}, Calls: []*chain.Call{emitterCall(emitterA)},
			Logs: []string{fmt.Sprintf("Program %s failed: x", c.culprit), fmt.Sprintf("Program %s failed: x", emitterA)},
		}))
	}
	require.Empty(t, emitters().ErrorText(&chain.Trace{}))
}
