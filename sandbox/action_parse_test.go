package sandbox_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestParseAction_AnySpelling_ReadsLikeTheCleanOne(t *testing.T) {
	t.Parallel()
	want := &sandbox.Action{Action: "withdraw", ValidForSeconds: 60, Args: sandbox.Args{Lamports: &sandbox.Quantity{Amount: 18446744073709551615}, TransactionFormat: "v1"}}
	for _, body := range []string{
		`{"action":"withdraw","args":{"lamports":"18446744073709551615","transactionFormat":"v1"}}`,
		"\ufeff{\r\n\"Action\": \" Withdraw\", \"valid_for_seconds\": \"60\",\r\n\"ARGS\": {\"lamports\": 18446744073709551615, \"transaction-format\": \"V1\"}}\r\n",
		string(mustMarshal(t, want)),
	} {
		action, err := sandbox.ParseAction([]byte(body))
		require.NoError(t, err, body)
		require.Equal(t, want, action)
	}
}

func mustMarshal(t *testing.T, action *sandbox.Action) []byte {
	t.Helper()
	body, err := json.Marshal(action)
	require.NoError(t, err)
	return body
}

func TestParseAction_BadRequest_NamesTheCause(t *testing.T) {
	t.Parallel()
	const memo = `{"program":"Memo","instruction":"memo"}`
	invoke := func(args string) string { return `{"action":"invoke","args":{` + args + `}}` }
	withdraw := func(args string) string { return `{"action":"withdraw","args":{` + args + `}}` }
	for code, bodies := range map[sandbox.Code]map[string]string{
		sandbox.CodeRequestInvalid: {
			``:                                      "empty",
			`[]`:                                    "an object",
			`null`:                                  "no action",
			`{"action":"invoke"`:                    "ends too soon",
			`{"action":"launch"}`:                   "launch",
			`{"action":"call","action":"withdraw"}`: "twice",
			`{"action":"withdraw","validForSeconds":0}`:    "from 1 to 3600",
			`{"action":"withdraw","validForSeconds":3601}`: "from 1 to 3600",
			withdraw(`"lamports":"1","to":"someone"`):      "args.to",
			withdraw(`"lamports":0.5`):                     "whole number",
			withdraw(`"lamports":"18446744073709551616"`):  "whole number",
			invoke(`"instructions":[{"program":"Memo","instruction":"memo","remainingAccounts":[{"signer":true}]}]`): "remainingAccounts[0].signer",
			strings.Repeat(" ", sandbox.MaxActionBytes+1):                                                            "bytes",
		},
		sandbox.CodeIntentInvalid: {
			invoke(``): "1 to 32",
			invoke(`"instructions":[` + strings.Repeat(memo+",", 32) + memo + `]`): "33 instructions",
			invoke(`"instructions":[` + memo + `,{"program":"Memo"}]`):             "instructions[1].instruction is missing",
			invoke(`"instructions":[` + memo + `],"lamports":1`):                   "no args.lamports",
			invoke(`"instructions":[` + memo + `],"transactionFormat":"legacy"`):   "v0 or v1",
			invoke(`"instructions":[` + memo + `],"computeUnitLimit":1400001`):     "1400000",
			`{"action":"call","args":{"program":"Pump.fun"}}`:                      "args.function is missing",
			withdraw(``):                        "args.lamports is missing",
			withdraw(`"lamports":0`):            "of 0",
			withdraw(`"amount":1`):              "token withdrawal",
			withdraw(`"mint":"m"`):              "args.amount is missing",
			withdraw(`"mint":"m","lamports":1`): "not both",
		},
	} {
		for body, says := range bodies {
			_, err := sandbox.ParseAction([]byte(body))
			var refusal *sandbox.Refusal
			require.ErrorAs(t, err, &refusal, says)
			require.Equal(t, code, refusal.Code, says)
			require.Contains(t, refusal.Message, says)
			require.NotEmpty(t, refusal.Hint, says)
		}
	}
}
