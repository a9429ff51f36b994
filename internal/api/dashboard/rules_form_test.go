package dashboard

import (
	"encoding/json"
	"html"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/sandbox"
)

var testCatalogue = []sandbox.CatalogueEntry{
	{ProgramID: testAddress(1), Name: "One", Instructions: []string{"buy", "sell", "create"}, SafeSet: []string{"buy", "sell"}},
	{ProgramID: testAddress(2), Name: "Two", Instructions: []string{"deposit", "borrow"}, SafeSet: []string{"deposit"}, Markets: []string{testAddress(8)}},
}

func testAddress(n byte) string { return solana.PublicKey{n}.String() }

var (
	inputTag  = regexp.MustCompile(`<input[^>]* name="([^"]*)"(?: value="([^"]*)")?[^>]*>`)
	tickable  = regexp.MustCompile(`type="(checkbox|radio)"`)
	textArea  = regexp.MustCompile(`(?s)<textarea name="([^"]*)"[^>]*>(.*?)</textarea>`)
	inertRows = regexp.MustCompile(`(?s)<template.*?</template>`)
)

// submitted renders the builder, and gives what a browser sends if nothing in it is touched.
func submitted(t require.TestingT, form *rulesForm) url.Values {
	recorder := httptest.NewRecorder()
	v := &visit{dashboard: &dashboard{}, w: recorder, r: httptest.NewRequest("GET", "/", nil)}
	require.NoError(t, v.render("rules_edit", form))
	page, values := inertRows.ReplaceAllString(recorder.Body.String(), ""), url.Values{}
	for _, match := range append(inputTag.FindAllStringSubmatch(page, -1), textArea.FindAllStringSubmatch(page, -1)...) {
		if !tickable.MatchString(match[0]) || strings.HasSuffix(match[0], " checked>") {
			values.Add(match[1], html.UnescapeString(match[2]))
		}
	}
	return values
}

func drawRules(t *rapid.T) *sandbox.Rules {
	amount := rapid.Map(rapid.Uint64Min(1), func(n uint64) sandbox.Amount { return sandbox.Amount(n) })
	window := rapid.Int64Range(1, sandbox.MaxWindowSeconds)
	limit := rapid.Ptr(rapid.Custom(func(t *rapid.T) sandbox.LamportLimit {
		return sandbox.LamportLimit{Lamports: amount.Draw(t, "lamports"), WindowSeconds: window.Draw(t, "window")}
	}), true)
	some := func(of ...string) []string {
		return append([]string{}, rapid.Permutation(of).Draw(t, "order")[:rapid.IntRange(0, len(of)).Draw(t, "count")]...)
	}
	rules := &sandbox.Rules{
		Version: sandbox.RulesVersion, Programs: []sandbox.ProgramRule{}, TransferAllowlist: some(testAddress(3), testAddress(4)),
		OnlyListedTokens: rapid.Bool().Draw(t, "only listed"),
		Limits: sandbox.Limits{
			PerActionLamports: rapid.Ptr(amount, true).Draw(t, "per action"), Window: limit.Draw(t, "outflow"),
			MaxNetworkFeeLamports: rapid.Ptr(amount, true).Draw(t, "fee"), PriorityFees: limit.Draw(t, "priority"),
		},
	}
	for _, entry := range rapid.Permutation(testCatalogue).Draw(t, "programs")[:rapid.IntRange(0, 2).Draw(t, "listed")] {
		rules.Programs = append(rules.Programs, sandbox.ProgramRule{
			ProgramID: entry.ProgramID, Name: entry.Name, Enabled: rapid.Bool().Draw(t, "on"), Instructions: some(entry.Instructions...),
			SpendLimit: limit.Draw(t, "spend"), Markets: some(testAddress(5), testAddress(9)),
			Helpers: []sandbox.ProgramCalls{{ProgramID: testAddress(10), Instructions: some("swap")}},
			Exits:   []sandbox.ProgramCalls{{ProgramID: entry.ProgramID, Instructions: some("sell")}},
		})
	}
	for _, mint := range some(sandbox.AnyMint, testAddress(6), testAddress(7)) {
		token := sandbox.TokenRule{Mint: mint, BuyLimit: limit.Draw(t, "buy")}
		if spend := limit.Draw(t, "token spend"); spend != nil {
			token.SpendLimit = &sandbox.TokenLimit{Amount: spend.Lamports, WindowSeconds: spend.WindowSeconds}
		}
		rules.Tokens = append(rules.Tokens, token)
	}
	return rules
}

func TestRulesForm_Untouched_GivesTheSameDocument(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rules := drawRules(t)
		want, err := json.Marshal(rules)
		require.NoError(t, err)

		values := submitted(t, newRulesForm(rules, testCatalogue))
		base, err := parseDocument(values.Get("base"))
		require.NoError(t, err)
		form := newRulesForm(base, testCatalogue)
		form.fill(values)
		read, err := form.rules()
		require.NoError(t, err)
		got, err := json.Marshal(read)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}

func TestRulesForm_NothingPicked_AllowsNoInstruction(t *testing.T) {
	t.Parallel()
	form := newRulesForm(&sandbox.Rules{}, testCatalogue)
	form.fill(url.Values{"program": {testAddress(1)}, testAddress(1) + ".mode": {"pick"}})
	rules, err := form.rules()
	require.NoError(t, err)
	require.Equal(t, []string{}, rules.Programs[0].Instructions)
}

func TestRulesForm_Markets_StartAtTheDefaultAndCanBeEdited(t *testing.T) {
	t.Parallel()
	form, control := newRulesForm(&sandbox.Rules{}, testCatalogue), testAddress(2)+".markets"
	values := submitted(t, form)
	require.NotContains(t, values, testAddress(1)+".markets")
	values.Set("program", testAddress(2))
	for text, want := range map[string][]string{
		values.Get(control): {testAddress(8)}, "": {}, testAddress(5) + "\r\n " + testAddress(9): {testAddress(5), testAddress(9)},
	} {
		values.Set(control, text)
		form.fill(values)
		rules, err := form.rules()
		require.NoError(t, err)
		require.Equal(t, want, rules.Programs[0].Markets)
	}
	values.Set(control, "pool")
	form.fill(values)
	_, err := form.rules()
	require.ErrorContains(t, err, "Two markets: “pool” is not a Solana address")
}

func TestRulesForm_BadInput_NamesTheControl(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"perAction=0":                          "Most per action: a limit must be above zero",
		"maxFee=0.0000000001":                  "Largest network fee: SOL has 9 decimal places",
		"window.amount=1&window.window=":       `All outflow: "" is not a length of time`,
		"window.amount=1&window.window=400d":   "All outflow: a window is from 1s to 366d",
		"token.mint=&token.buy.amount=1":       "Token mint:",
		"token.mint=*&token.spend.amount=1.5":  "Spend limit of *:",
		"allowlist=" + strings.Repeat("5", 88): "Transfer allowlist: “5555…5555” is not a Solana address",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		form := newRulesForm(&sandbox.Rules{}, testCatalogue)
		form.fill(values)
		_, err = form.rules()
		require.ErrorContains(t, err, want)
	}
}
