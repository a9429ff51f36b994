package dashboard_test

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/api/dashboard"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	pumpID       = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"
	sandboxNames = `<td class="name"><a href="[^"]*">([^<]*)`
)

func TestDashboard_Sandboxes_SearchesPagesAndPauses2000(t *testing.T) {
	t.Parallel()
	owner := stack(t).NewOwner(t)
	var names []string
	var specs []sandbox.Spec
	for i := range 2000 {
		names = append(names, fmt.Sprintf("bot-%04d", i))
		specs = append(specs, sandbox.Spec{Name: names[i], Labels: []string{fmt.Sprintf("shift-%d", i%20)}})
	}
	created, err := owner.EnsureSandboxes(t.Context(), specs)
	require.NoError(t, err)
	v := visitAs(t, owner)
	walk := func(path, rel string) (pages [][]string, last string) {
		for links := []string{path}; len(links) > 0; {
			page := v.get(links[0]).is(http.StatusOK)
			pages, last, links = append(pages, page.all(sandboxNames)), links[0], page.all(`rel="`+rel+`" href="([^"]*)"`)
		}
		return pages, last
	}

	pages, _ := walk("/", "next")
	require.Len(t, pages, 40)
	require.Equal(t, names, slices.Concat(pages...))
	pages, last := walk("/?search=BOT-19", "next")
	require.Equal(t, [][]string{names[1900:1950], names[1950:]}, pages)
	pages, _ = walk(last, "prev")
	require.Equal(t, [][]string{names[1950:], names[1900:1950]}, pages)
	require.Equal(t, names[1234:1235], v.get("/?search="+created[1234].ID).all(sandboxNames))
	require.Equal(t, []string{"bot-0007"}, v.get("/?search=bot-000&label=shift-7").all(sandboxNames))
	v.get("/?search=nobody").is(http.StatusOK, "No sandbox matches")

	v.post("/pause", "sandbox", created[7].ID).is(http.StatusSeeOther)
	require.Equal(t, names[7:8], v.get("/?status=paused").all(sandboxNames))
	require.Contains(t, v.post("/pause", "all", "").is(http.StatusSeeOther).Cookies()[0].Value, "Paused+1999+sandboxes.+bot-0007+was+already+paused.")
	require.Empty(t, v.get("/?status=active").all(sandboxNames))
}

func TestDashboard_Withdraw_IsExactAndRunsOnceForAForm(t *testing.T) {
	t.Parallel()
	s := stack(t)
	box := s.NewSandbox(t, "", 3*teststack.SOL)
	mint, err := s.Chain.CreateMint(localnet.MintOptions{Decimals: 6})
	require.NoError(t, err)
	_, err = s.Chain.MintTo(mint, box.Wallet, 5_000_000)
	require.NoError(t, err)
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	review := func(asset, amount string) answer {
		query := url.Values{"asset": {asset}, "amount": {amount}, "key": {v.get(base + "/withdraw").input("key")}}
		return v.get(base + "/withdraw/confirm?" + query.Encode())
	}

	for amount, complaint := range map[string]string{
		"1,5": "no comma", "-1": "in digits", "1e9": "in digits", "": "in digits", "0": "more than zero",
		"0.0000000001": "9 decimal places", "18446744074": "more SOL than there can be", "4": `or write "all"`,
	} {
		page := review("SOL", amount).is(http.StatusUnprocessableEntity, complaint)
		require.Equal(t, amount, page.input("amount"))
	}
	review(mint.String(), "0.0000001").is(http.StatusUnprocessableEntity, "6 decimal places")
	v.post(base+"/withdraw", "asset", "SOL", "units", "1").is(http.StatusUnprocessableEntity, "no idempotency key")

	// In a float, 1.005 times a billion is just under 1005000000.
	for _, form := range []answer{review("SOL", " 1.005 sol").is(http.StatusOK, "Withdraw 1.005 SOL?"), review(mint.String(), "1.000001").is(http.StatusOK)} {
		confirm := func() string {
			return v.post(base+"/withdraw", form.inputs("key", "asset", "units")...).is(http.StatusSeeOther).Header.Get("Location")
		}
		action := confirm()
		require.Equal(t, action, confirm())
		testenv.Eventually(t, "the withdrawal to land", func() bool { return len(v.get(action).all(`(badge landed)`)) > 0 })
		require.Equal(t, action, confirm())
	}
	require.EqualValues(t, teststack.SOL+1_005_000_000, s.Chain.Balance(box.Owner.Address))
	require.EqualValues(t, 1_000_001, s.Chain.TokenBalance(box.Owner.Address, mint))
}

func TestDashboard_Withdraw_KeepsItsKeyWhenTheAnswerIsLost(t *testing.T) {
	t.Parallel()
	s := stack(t)
	box := s.NewSandbox(t, "", teststack.SOL)
	losing, err := dashboard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			s.Handler.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		s.Handler.ServeHTTP(w, r)
	}), dashboard.Config{})
	require.NoError(t, err)
	v, path := visitAs(t, box.Owner), "/sandboxes/"+box.ID+"/withdraw"

	v.handler = losing
	again := v.post(path, "key", "first", "asset", "SOL", "units", "1000").is(http.StatusServiceUnavailable, "not known whether")
	v.handler = s.Handler
	v.post(path, again.inputs("key", "asset", "units")...).is(http.StatusSeeOther)
	history, err := box.HistoryPage(t.Context(), sandbox.HistoryQuery{})
	require.NoError(t, err)
	require.Len(t, history.Items, 1)
}

func TestDashboard_Rules_WarnsOfWhatItStrandsAndKeepsPastRevisions(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := stack(t).Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	box.Land(t, teststack.Buy(mint, teststack.SOL/100))
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	form := v.get(base+"/rules/edit").inputs("base", pumpID+".spend.amount", pumpID+".spend.window")

	v.post(base+"/rules/review", append(form, "program", pumpID)...).is(http.StatusOK, "Nothing changes")
	v.post(base+"/rules/review", append(form, "allowlist", "nonsense")...).is(http.StatusUnprocessableEntity, "is not a Solana address", ">nonsense</textarea>")
	review := v.post(base+"/rules/review", append(form, "perAction", "0.1")...).is(http.StatusOK, "Before you sign")
	require.Contains(t, review.all(`(?s)id="warnings">(.*?)</div>`)[0], mint.String())
	require.Equal(t, "0.1", v.post(base+"/rules/edit", review.inputs("document")...).input("perAction"))

	submit := func(key solana.PrivateKey) answer {
		signature, err := key.Sign([]byte(review.input("message")))
		require.NoError(t, err)
		return v.post(base+"/rules/sign", append(review.inputs("revision", "document", "message"), "signature", hex.EncodeToString(signature[:]))...)
	}
	submit(solana.NewWallet().PrivateKey).is(http.StatusUnprocessableEntity)
	submit(box.Owner.Key).is(http.StatusSeeOther)
	v.get(base+"/rules").is(http.StatusOK, "Revision 2", "in force", "0.1 SOL")
	v.get(base+"/rules/revisions/1").is(http.StatusOK, "replaced", "10 SOL in 1 day")
	v.get(base+"/rules/revisions/3").is(http.StatusNotFound, "no revision 3")
}

func TestDashboard_History_TakesTheFiltersOfTheCLI(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := stack(t).Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	bought := box.Land(t, teststack.Buy(mint, teststack.SOL/100)).ID
	thief := solana.NewWallet().PublicKey()
	refused := box.Refused(t, teststack.Transfer(thief, teststack.SOL/2), sandbox.CodeDestinationNotAllowed).ActionID
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID

	for _, path := range []string{"/history?", base + "/history?"} {
		for query, want := range map[string][]string{
			"": {refused, bought}, "status=rejected": {refused}, "program=pump.fun": {bought}, "mint=" + mint.String(): {bought},
			"agent=" + box.AgentName + "&since=1h": {refused, bought}, "since=" + time.Now().AddDate(0, 0, 2).Format(time.DateOnly): nil,
		} {
			require.Equal(t, want, v.get(path+query).is(http.StatusOK).all(`/actions/([^"]+)"`), query)
		}
		v.get(path+"since=soon").is(http.StatusUnprocessableEntity, `"soon" is not a time`, `value="soon"`)
	}
	v.get(base+"/actions/"+refused).is(http.StatusOK, "transfer-allowlist", "<dd>0.5 SOL</dd>", thief.String())
}

func TestDashboard_Agents_ShowAKeyOnceAndGrantOnTheTermsGiven(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	v.post(base+"/grant", "agent", box.AgentName, "expires", "soon").is(http.StatusUnprocessableEntity, "not a length of time")
	v.post(base+"/grant", "agent", box.AgentName, "action", "invoke", "expires", "7d").is(http.StatusSeeOther)
	v.get(base+"/agents").is(http.StatusOK, `"tag">invoke<`, "Until <time")
	box.Refused(t, teststack.Withdraw(1000), sandbox.CodeActionNotGranted)

	key := v.post("/agents/" + box.AgentName + "/key").is(http.StatusOK).all(`id="agent-key">([^<]*)`)[0]
	require.True(t, sandbox.IsAgentKey(key))
	require.NotContains(t, v.get("/agents").is(http.StatusOK, box.AgentName).html, key)
	box.Refused(t, teststack.Withdraw(1000), sandbox.CodeUnauthorized)
}

func TestDashboard_UnknownPath_StaysTheAPIsForAProgram(t *testing.T) {
	t.Parallel()
	v := newVisitor(t, stack(t).Handler)
	v.header.Set("Accept", "application/json")
	v.get("/v2/sandboxes").is(http.StatusNotFound, string(sandbox.CodeNotFound))
}
