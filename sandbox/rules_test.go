package sandbox_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

const (
	pumpAddress = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"
	usdcAddress = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"

	everyRuleKey = `{"version": 3,
		"programs": [{"programId": "` + pumpAddress + `", "name": "Pump.fun", "enabled": true, "instructions": ["buy", "sell"],
			"spendLimit": {"lamports": "1000000000", "windowSeconds": 86400}, "helpers": [], "exits": [{"name": "Pump.fun", "instructions": ["sell"]}]}],
		"transferAllowlist": ["` + usdcAddress + `"],
		"limits": {"perActionLamports": 5, "window": {"lamports": "6", "windowSeconds": 7}, "maxNetworkFeeLamports": "8",
			"priorityFees": {"lamports": "9", "windowSeconds": 10}, "maxTipLamports": "4"},
		"tokens": [{"mint": "*", "buyLimit": {"lamports": "11", "windowSeconds": 12}, "spendLimit": {"amount": "18446744073709551615", "windowSeconds": 13}}],
		"approval": {"aboveLamports": 0, "window": {"lamports": 1, "windowSeconds": 2}}, "assertOnChain": false,
		"trading": {"maxSlippageBps": 0, "maxPriceImpactBps": 10000, "refuseTokensWith": []}, "onlyListedTokens": true}`
)

var faultyRules = map[string]string{
	`{"version": 3, "approval": {}}`:                                                   "approval.aboveLamports",
	`{"version": 3, "approval": {"aboveLamports": 1, "window": {}}}`:                   "approval.window.lamports",
	`{"version": 3, "limits": {"loss": {"lamports": 1}}}`:                              "limits.loss.windowSeconds",
	`{"version": 3, "trading": {"maxSlippageBps": 10001}}`:                             "trading.maxSlippageBps",
	`{"version": 3, "trading": {"maxPriceImpactBps": -1}}`:                             "trading.maxPriceImpactBps",
	`{"version": 3, "trading": {"refuseTokensWith": ["freeze"]}}`:                      `"freeze" is not freezeAuthority,`,
	`{"version": 3, "trading": {"refuseTokensWith": ["transferFee", "transfer fee"]}}`: "listed twice",
	`{"version": 3, "tokens": [{"mint": "*", "minSellPrice": 0}]}`:                     "tokens[0].minSellPrice",
	`{"programs": []}`:                                    `version: write "version": 3`,
	`{"version": 3, "allowlist": []}`:                     "allowlist",
	`{"version": 3, "version": 3}`:                        "version",
	`{"version": 3} {}`:                                   "line 1",
	`{"version": 3, "programs": [{}]}`:                    "programs[0]: a program needs",
	`{"version": 3, "programs": [null]}`:                  "programs[0]",
	`{"version": 3, "tokens": [{}]}`:                      "tokens[0].mint",
	`{"version": 3, "programs": [{"programId": "0x12"}]}`: "programs[0].programId",
	`{"version": 3, "programs": [{"name": "Pump.fun\nTransfer allowlist: none"}]}`:                                                         "programs[0].name",
	`{"version": 3, "programs": [{"name": "a", "instructions": ["buyV2", "buy_v2"]}]}`:                                                     "programs[0].instructions[1]",
	`{"version": 3, "programs": [{"name": "a", "spendLimit": {"lamports": 0, "windowSeconds": 1}}]}`:                                       "programs[0].spendLimit.lamports",
	`{"version": 3, "programs": [{"name": "a", "spendLimit": {"lamports": 1}}]}`:                                                           "programs[0].spendLimit.windowSeconds",
	`{"version": 3, "programs": [{"name": "a", "spendLimit": {"lamports": 1.5}}]}`:                                                         "programs[0].spendLimit.lamports",
	`{"version": 3, "transferAllowlist": ["` + pumpAddress + `", "` + pumpAddress + ` "]}`:                                                 "transferAllowlist[1]",
	`{"version": 3, "limits": {"perActionLamports": "-1"}}`:                                                                                "limits.perActionLamports",
	`{"version": 3, "limits": {"maxNetworkFeeLamports": "0"}}`:                                                                             "limits.maxNetworkFeeLamports",
	`{"version": 3, "limits": {"maxTipLamports": 0}}`:                                                                                      "limits.maxTipLamports: must be above zero",
	`{"version": 3, "limits": {"window": {"lamports": 1, "windowSeconds": 99999999}}}`:                                                     "limits.window.windowSeconds",
	`{"version": 3, "tokens": [{"mint": "*"}, {"mint": "*"}]}`:                                                                             "tokens[1].mint",
	`{"version": 3, "tokens": [{"mint": "So11111111111111111111111111111111111111112", "spendLimit": {"amount": 1, "windowSeconds": 1}}]}`: "wrapped SOL",
}

func TestParseRules_Faulty_NamesThePlace(t *testing.T) {
	t.Parallel()
	for document, place := range faultyRules {
		_, err := sandbox.ParseRules([]byte(document))
		require.ErrorContains(t, err, place, document)
	}
	_, err := sandbox.ParseRules([]byte(everyRuleKey + strings.Repeat(" ", sandbox.MaxRulesBytes)))
	require.ErrorContains(t, err, "the most is")
}

func TestParseRules_LeftOut_DiffersFromEmpty(t *testing.T) {
	t.Parallel()
	rules, err := sandbox.ParseRules([]byte(`{"version": 3, "programs": [{"name": " a\u00a0b "}, {"name": "b", "enabled": false, "instructions": []}]}`))
	require.NoError(t, err)
	require.Equal(t, []sandbox.ProgramRule{{Name: "a b", Enabled: true}, {Name: "b", Instructions: []string{}}}, rules.Programs)
}

func TestParseRules_Traits_AreReadInAnySpelling(t *testing.T) {
	t.Parallel()
	rules, err := sandbox.ParseRules([]byte(`{"version": 3, "trading": {"refuseTokensWith":
		[" Freeze Authority", "mint-authority", "PERMANENT_DELEGATE", "transferhook", "transferFee"]}}`))
	require.NoError(t, err)
	require.Equal(t, sandbox.TokenTraits(), rules.Trading.RefuseTokensWith)
}

// A key that is new must not change the document of rules that do not use it.
func TestParseRules_OptionalKeys_AreNotWrittenOut(t *testing.T) {
	t.Parallel()
	const document = `{"version":3,"programs":[],"transferAllowlist":[],"limits":{"perActionLamports":"1"},"tokens":[{"mint":"*"}]}`
	rules, err := sandbox.ParseRules([]byte(document))
	require.NoError(t, err)
	written, err := json.Marshal(rules)
	require.NoError(t, err)
	require.Equal(t, document, string(written))
}

// Owners have signed messages in this form, so it can never change.
func TestRulesMessage_Form_IsFixed(t *testing.T) {
	t.Parallel()
	const document = `{"version":3,"programs":[{"programId":"` + pumpAddress + `","name":"Pump.fun"},{"name":"Off","enabled":false}]}`
	subject := sandbox.RulesSubject{Cluster: "genesis", SandboxID: "id", Wallet: "wallet", Owner: "owner"}
	message, err := sandbox.RulesMessage(subject, 7, document)
	require.NoError(t, err)
	require.Equal(t, `Paddock: put these rules in force.

Cluster: genesis
Sandbox: id
Wallet: wallet
Owner: owner
Revision: 7
Programs:
- Pump.fun `+pumpAddress+`
Transfer allowlist: none
Rules SHA-256: 52a28f07c431d18fd88f8121633ba77ded979d8b36716dccfe99042211020f36`, message)

	subject.SandboxID = "id\nRevision: 1"
	_, err = sandbox.RulesMessage(subject, 7, document)
	require.Error(t, err)
}

// What is accepted must mean the same once it is written out and read again, since that is what gets signed.
func FuzzParseRules(f *testing.F) {
	f.Add(everyRuleKey)
	for document := range faultyRules {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		rules, err := sandbox.ParseRules([]byte(document))
		if err != nil {
			require.NotEqual(t, everyRuleKey, document, err)
			return
		}
		written, err := json.Marshal(rules)
		require.NoError(t, err)
		again, err := sandbox.ParseRules(written)
		require.NoError(t, err)
		require.Equal(t, rules, again)
	})
}
