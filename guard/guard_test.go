package guard_test

import (
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func signedBy(key solana.PrivateKey, document string) (sandbox.SignedRules, sandbox.RulesSubject) {
	subject := sandbox.RulesSubject{Cluster: "genesis", SandboxID: "id", Wallet: wallet.String(), Owner: key.PublicKey().String()}
	message := must(sandbox.RulesMessage(subject, 1, document))
	return sandbox.SignedRules{Revision: 1, Document: document, Message: message, Signature: must(key.Sign([]byte(message))).String()}, subject
}

func TestOpen_AnyChange_IsRefused(t *testing.T) {
	t.Parallel()
	key, document := solana.NewWallet().PrivateKey, must(guard.Spell(rulesOf(pumpLimited), registry()))
	signed, subject := signedBy(key, document)
	must(guard.Open(signed, subject, registry()))
	type (
		rules = sandbox.SignedRules
		about = sandbox.RulesSubject
	)
	for name, change := range map[string]func(*rules, *about){
		"a limit":      func(r *rules, _ *about) { r.Document = strings.Replace(r.Document, "1000000000", "9000000000", 1) },
		"the revision": func(r *rules, _ *about) { r.Revision++ },
		"the message":  func(r *rules, _ *about) { r.Message += " " },
		"no signature": func(r *rules, _ *about) { r.Signature = "" },
		"the signer": func(r *rules, _ *about) {
			r.Signature = must(solana.NewWallet().PrivateKey.Sign([]byte(r.Message))).String()
		},
		"the cluster": func(_ *rules, a *about) { a.Cluster = "devnet" },
		"the sandbox": func(_ *rules, a *about) { a.SandboxID = "other" },
		"the wallet":  func(_ *rules, a *about) { a.Wallet = stranger.String() },
		"the owner":   func(_ *rules, a *about) { a.Owner = stranger.String() },
		"defaults that are not spelled out": func(r *rules, _ *about) {
			*r, _ = signedBy(key, `{"version": 3, "programs": [{"programId": "`+programID("Pump.fun").String()+`"}]}`)
		},
	} {
		changed, changedSubject := signed, subject
		change(&changed, &changedSubject)
		_, err := guard.Open(changed, changedSubject, registry())
		var refusal *sandbox.Refusal
		require.ErrorAs(t, err, &refusal, name)
		require.Equal(t, sandbox.CodeRulesUnsigned, refusal.Code, name)
	}
}

// The document stands for one signed by an older build, whose policies had less, and a program that is now gone.
func TestOpen_AfterAnUpgrade_AllowsOnlyWhatWasSigned(t *testing.T) {
	t.Parallel()
	pump := programID("Pump.fun")
	signed, subject := signedBy(solana.NewWallet().PrivateKey, `{"version": 3, "programs": [
		{"programId": "`+pump.String()+`", "instructions": ["buy", "create"], "helpers": [], "exits": []},
		{"programId": "`+stranger.String()+`", "instructions": ["swap"], "helpers": [], "exits": []},
		{"programId": "`+programID("Kamino").String()+`", "helpers": [], "exits": [], "instructions": ["depositReserveLiquidityAndObligationCollateralV2"]}],
		"limits": {"maxNetworkFeeLamports": 5000, "priorityFees": {"lamports": 1, "windowSeconds": 1}}}`)
	g := must(guard.Open(signed, subject, registry()))
	require.Nil(t, g.Screen(pump, "buy"))
	for _, instruction := range []string{"buyV2", "sell", "create"} {
		require.Equal(t, sandbox.CodeInstructionNotAllowlisted, codeOf(g.Screen(pump, instruction)), instruction)
	}
	require.NotNil(t, g.Screen(stranger, "swap"))
	require.NotNil(t, g.Screen(programID("PumpSwap"), "sell"))
	s := newScene()
	require.Equal(t, sandbox.CodeDestinationNotAllowed, codeOf(g.Judge(s.run(s.deposit(mainMarket, 1)), false).Refusal))
}

func TestGuard_Screen_NamesInARequest(t *testing.T) {
	t.Parallel()
	g := guardOf(nothingLeft)
	const program, instruction = sandbox.CodeProgramNotAllowlisted, sandbox.CodeInstructionNotAllowlisted
	for _, c := range []struct {
		program     address
		instruction string
		want        sandbox.Code
	}{
		{programID("Pump.fun"), "BUY", passes}, {programID("Pump.fun"), "sell_v2", passes}, {programID("Pump.fun"), "buyV2", instruction},
		{programID("Pump.fun"), "nonsense", instruction}, {programID("PumpSwap"), "", passes}, {programID("PumpSwap"), "sell", passes},
		{programID("PumpSwap"), "buy", program}, {programID("Pump Fees"), "", program}, {programID("Kamino"), "", program},
		{baseline.Token, "transfer_checked", passes}, {baseline.Token, "approve", instruction}, {baseline.Token, "batch", instruction},
		{baseline.System, "createAccount", instruction}, {baseline.ComputeBudget, "setComputeUnitPrice", instruction},
	} {
		require.Equal(t, c.want, codeOf(g.Screen(c.program, c.instruction)), "%s %s", c.program, c.instruction)
	}
}

func TestSpell_Defaults_AreWrittenOutOnce(t *testing.T) {
	t.Parallel()
	document := must(guard.Spell(rulesOf(anyProgram), registry()))
	spelled := must(sandbox.ParseRules([]byte(document)))
	require.Equal(t, document, must(guard.Spell(spelled, registry())))
	pump, kamino := spelled.Programs[0], spelled.Programs[2]
	require.Contains(t, pump.Instructions, "buyExactSolIn")
	require.Equal(t, []string{"getFees", "getFeesWithQuoteMint"}, pump.Helpers[0].Instructions)
	require.Equal(t, "PumpSwap", pump.Exits[1].Name)
	require.Equal(t, []string{mainMarket.String()}, kamino.Markets)
	require.Equal(t, sandbox.Limits{
		MaxNetworkFeeLamports: new(sandbox.Amount(1_000_000)), PriorityFees: &sandbox.LamportLimit{Lamports: sol / 20, WindowSeconds: 86_400},
	}, spelled.Limits)
}

func TestSpell_Faulty_NamesThePlace(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]string{
		`{"name": "Drift"}`:                      `programs[0].name: "Drift" has no policy`,
		`{"name": "Pump Fees"}`:                  "has no policy",
		`{"name": "Token"}`:                      "part of the baseline",
		`{"name": "pump"}, {"name": "Pump.fun"}`: "programs[1].programId",
		`{"name": "Kamino", "programId": "` + programID("Pump.fun").String() + `"}`:  "programs[0].name",
		`{"name": "pump", "instructions": ["buy", "set_params"]}`:                    "programs[0].instructions[1]",
		`{"name": "pump", "helpers": [{"programId": "` + stranger.String() + `"}]}`:  "programs[0].helpers[0]",
		`{"name": "pump", "exits": [{"name": "Pump.fun", "instructions": ["buy"]}]}`: "programs[0].exits[0].instructions[0]",
		`{"name": "pump", "markets": []}`:                                            "programs[0].markets",
	} {
		_, err := guard.Spell(rulesOf(`"programs": [`+program+`]`), registry())
		require.ErrorContains(t, err, want, program)
	}
}

func TestCompare_Revisions_InPlainWords(t *testing.T) {
	t.Parallel()
	limited := func(lamports, seconds string) string {
		return `"programs": [{"name": "pump", "spendLimit": {"lamports": ` + lamports + `, "windowSeconds": ` + seconds + `}}]`
	}
	holdings := &sandbox.Holdings{
		Tokens:    []sandbox.TokenHolding{{Mint: "bought", Amount: 5, AcquiredBySandbox: true}},
		Positions: []sandbox.Position{{Program: programID("Kamino").String(), Account: "place", Label: "obligation"}},
	}
	for _, c := range []struct{ from, to, change, warning string }{
		{pumpLimited, limited("500000000", "3600"), "Changes the limit on Pump.fun spend from 1 SOL in 1 hour to 0.5 SOL in 1 hour.", ""},
		{pumpLimited, limited("600000000", "1800"), "0.6 SOL in 30 minutes", "Looser"},
		{pumpLimited, pumpOnly, "Lifts the limit on Pump.fun spend", "Looser"},
		{pumpOnly + spendLimit("*", 5), pumpOnly + spendLimit(usdc, 5), "Lifts the limit on spending each unlisted mint", "Looser"},
		{pumpOnly + `, "onlyListedTokens": true`, pumpOnly, "Lets any token be bought.", "Looser"},
		{pumpOnly, `"programs": [{"name": "pump", "instructions": []}]`, "Removes buy, ", ""},
		{pumpOnly, `"programs": []`, "Disables Pump.fun.", "Strands 5 units of bought"},
	} {
		changes, warnings := guard.Compare(rulesOf(c.from), rulesOf(c.to), registry(), holdings)
		require.Len(t, changes, 1, c.to)
		require.Contains(t, changes[0], c.change)
		require.Len(t, warnings, min(1, len(c.warning)), c.to)
		require.Contains(t, strings.Join(warnings, ""), c.warning)
	}
	changes, warnings := guard.Compare(rulesOf(`"programs": [{"name": "Kamino"}]`), rulesOf(`"programs": [{"name": "Kamino", "markets": []}]`), registry(), holdings)
	require.Len(t, changes, 1)
	require.Contains(t, changes[0], "from the markets of")
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], "has no market")
	require.Contains(t, warnings[1], "May strand the obligation place")

	changes, warnings = guard.Compare(nil, rulesOf(pumpOnly), registry(), nil)
	require.Len(t, changes, 2)
	require.Len(t, warnings, 3)
	require.Contains(t, warnings[0], "Pump.fun has no spend limit")
}
