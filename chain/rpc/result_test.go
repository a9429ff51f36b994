package rpc

import (
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/base/fastjson"
)

var wholeResults = []string{
	`{"context":{"slot":1},"value":[{"slot":1,"err":null,"confirmationStatus":"confirmed"}]}`,
	`{"context":{"slot":1},"value":[{"lamports":1,"owner":"11111111111111111111111111111111","data":["AA==","base64"]}]}`,
	`{"context":{"slot":1},"value":{"err":{"a":[1,"\\"]},"fee":5000,"accounts":[null],"logs":["\ud83d\ude00"]}}`,
	`[{"signature":"1","slot":1,"err":{"a":[1]},"memo":"\u00e9","blockTime":null}]`,
	`{"jsonrpc":"2.0","id":1,"result":{"slot":1},"error":{"code":-1,"message":"a\n"}}`,
	`[{"id":0,"result":null},{"id":"1","error":{"code":1}}]`,
}

func TestResult_Read_DamagedBytesNeverPanic(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		result := []byte(rapid.SampledFrom(wholeResults).Draw(t, "result"))
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			from := rapid.IntRange(0, len(result)).Draw(t, "from")
			to := rapid.IntRange(from, len(result)).Draw(t, "to")
			patch := rapid.SliceOfN(rapid.SampledFrom([]byte("{}[]\",:\\u0-9.en \x00\xff")), 0, 4).Draw(t, "patch")
			result = slices.Concat(result[:from], patch, result[to:])
		}
		require.NotPanics(t, func() {
			_, _, _ = readStatuses(result, 1)
			_, _, _ = readAccounts(result, 0, make([]solana.PublicKey, 1))
			_, _, _ = readKeyedAccounts(result, 0)
			_, _ = readSignatures(result)
			_, _ = notifiedSlot(result)
			_, _, _ = decodeInContext[simulationFields](result, 0)
			_ = decode(result, new([]reply))
			_ = decode(result, new(reply))
		}, "%q", result)
	})
}

func TestResult_Decode_EscapedKeyBeforeAWrongType(t *testing.T) {
	t.Parallel()
	_, _, failure := decodeInContext[simulationFields]([]byte(`{"abcdef\\":1,"context":{"slot":"x"},"value":[]}`), 0)
	require.ErrorIs(t, failure, ErrMalformed)
}

func TestResult_Decode_BothDecodersTellNullFromAbsent(t *testing.T) {
	t.Parallel()
	for _, note := range []string{`"plain"`, `"\u00e9"`} {
		var parsed reply
		require.NoError(t, fastjson.Unmarshal([]byte(`{"note":`+note+`,"result":null}`), &parsed))
		require.Equal(t, "null", string(parsed.Result))
		var fields simulationFields
		require.NoError(t, fastjson.Unmarshal([]byte(`{"note":`+note+`,"err":null,"fee":1}`), &fields))
		require.Equal(t, simulationFields{Err: null, Fee: given}, fields)
	}
}
