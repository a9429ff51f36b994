package render

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/base58"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/dev/localnet/internal/wire"
	"paddock/internal/testkit/testenv"
)

func TestJSON_Base58AndText_MatchOtherEncoders(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data, text := rapid.SliceOfN(rapid.Byte(), 0, 500).Draw(t, "data"), rapid.String().Draw(t, "text")
		var got []string
		require.NoError(t, json.Unmarshal(*new(JSON).S("[").Base58(data).S(",").Text([]byte(text)).S("]"), &got))
		require.Equal(t, []string{base58.Encode(data), text}, got)
	})
}

func TestJSON_TokenAmount_IsExact(t *testing.T) {
	t.Parallel()
	for want, in := range map[string][2]uint64{"0": {0, 6}, "100": {100, 0}, "10": {10_000, 3}, "0.000001": {1, 6}, "18446744073.709551615": {1<<64 - 1, 9}} {
		var got struct{ UIAmountString string }
		require.NoError(t, json.Unmarshal(*new(JSON).TokenAmount(in[0], uint8(in[1])), &got))
		require.Equal(t, want, got.UIAmountString)
	}
}

type shownInstruction struct {
	ProgramID solana.PublicKey
	Data      *string
	Parsed    json.RawMessage
}

type parsedPart struct {
	Type string
	Info map[string]json.RawMessage
}

func show(t require.TestingT, program solana.PublicKey, accounts int, data []byte) (shown shownInstruction) {
	j := new(JSON)
	j.parsedInstruction(wire.Instruction{Accounts: make([]byte, accounts), Data: data}, []solana.PublicKey{program})
	require.NoError(t, json.Unmarshal(*j.S("}"), &shown), "%s", *j)
	return shown
}

func TestJSON_ParsedInstruction_IsParsedOrKeepsItsBytes(t *testing.T) {
	t.Parallel()
	programs := []solana.PublicKey{solana.SystemProgramID, solana.TokenProgramID, solana.SPLAssociatedTokenAccountProgramID, solana.MemoProgramID}
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.OneOf(rapid.Just[byte](0), rapid.ByteMax(46), rapid.Just[byte](255)), 0, 90).Draw(t, "data")
		shown := show(t, rapid.SampledFrom(programs).Draw(t, "program"), rapid.IntRange(0, 8).Draw(t, "accounts"), data)
		require.NotEqual(t, shown.Parsed == nil, shown.Data == nil)
	})
}

func TestJSON_ParsedInstruction_OpensABatch(t *testing.T) {
	t.Parallel()
	var got struct {
		Info struct{ Instructions []parsedPart }
	}
	require.NoError(t, json.Unmarshal(show(t, solana.TokenProgramID, 5, []byte{255, 1, 1, 17, 4, 9, 3, 7, 0, 0, 0, 0, 0, 0, 0}).Parsed, &got))
	require.Equal(t, "syncNative", got.Info.Instructions[0].Type)
	require.Equal(t, `"7"`, string(got.Info.Instructions[1].Info["amount"]))
	require.Contains(t, got.Info.Instructions[1].Info, "multisigAuthority")
}

// ourFields lists, by program and type, the fields that each form shows.
func ourFields(t *testing.T) map[solana.PublicKey]map[string][]string {
	fields := map[solana.PublicKey]map[string][]string{}
	for program, forms := range map[solana.PublicKey]map[int]form{
		solana.SystemProgramID: systemForms, solana.TokenProgramID: tokenForms, solana.SPLAssociatedTokenAccountProgramID: associatedForms,
	} {
		fields[program] = map[string][]string{}
		for tag, f := range forms {
			data := append([]byte{byte(tag)}, make([]byte, 100)...)
			if f.name == "getAccountDataSize" {
				data = []byte{byte(tag), 7, 0}
			}
			var part parsedPart
			require.NoError(t, json.Unmarshal(show(t, program, len(f.accounts), data).Parsed, &part), f.name)
			fields[program][part.Type] = slices.Sorted(maps.Keys(part.Info))
		}
	}
	return fields
}

func TestJSON_ParsedInstruction_NamesFieldsAsMainnetDoes(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "*.parsed.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	ours, compared := ourFields(t), map[string]bool{}
	for _, file := range files {
		type group struct{ Instructions []shownInstruction }
		var tx struct {
			Transaction struct{ Message group }
			Meta        struct{ InnerInstructions []group }
		}
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &tx))
		for _, calls := range append(tx.Meta.InnerInstructions, tx.Transaction.Message) {
			for _, call := range calls.Instructions {
				var theirs parsedPart
				if json.Unmarshal(call.Parsed, &theirs) != nil || theirs.Info["signers"] != nil || ours[call.ProgramID] == nil {
					continue
				}
				require.Equal(t, slices.Sorted(maps.Keys(theirs.Info)), ours[call.ProgramID][theirs.Type], "%s in %s", theirs.Type, file)
				compared[theirs.Type] = true
			}
		}
	}
	t.Logf("compared %d types", len(compared))
	require.Greater(t, len(compared), 8)
}
