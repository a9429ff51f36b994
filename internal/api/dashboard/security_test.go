package dashboard_test

import (
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/api/dashboard"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestDashboard_Write_NeedsTheSessionsTokenAndOrigin(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	const refused = "did not come from a page of this dashboard"
	forgeries := map[string]func(*visitor){
		"no token":                func(v *visitor) { v.csrf = "" },
		"another session's token": func(v *visitor) { v.csrf = visitAs(t, stack(t).NewOwner(t)).csrf },
		"another site":            func(v *visitor) { v.header.Set("Sec-Fetch-Site", "cross-site") },
		"another port":            func(v *visitor) { v.header.Set("Sec-Fetch-Site", "same-site") },
		"an old browser":          func(v *visitor) { v.header.Set("Origin", "http://localhost:9999") },
	}
	for _, forge := range forgeries {
		v := visitAs(t, box.Owner)
		forge(v)
		for _, path := range dashboard.OwnerWrites(box.ID) {
			v.post(path, "sandbox", box.ID).is(http.StatusForbidden, refused)
		}
	}
	stranger := newVisitor(t, stack(t).Handler)
	stranger.header.Set("Sec-Fetch-Site", "cross-site")
	for _, path := range []string{"/session", "/session/challenge", "/session/demo"} {
		stranger.post(path).is(http.StatusForbidden, refused)
	}

	v := visitAs(t, box.Owner)
	v.get("/pause?all=&csrf=" + v.csrf).is(http.StatusNotFound)
	detail, err := box.Status(t.Context())
	require.NoError(t, err)
	require.Equal(t, sandbox.StateActive, detail.Status)
	v.post("/pause", "sandbox", box.ID).is(http.StatusSeeOther)
	box.Refused(t, teststack.Withdraw(1), sandbox.CodePaused)

	v.post("/sandboxes", "name", strings.Repeat("x", 2<<20)).is(http.StatusRequestEntityTooLarge)
}

func signIn(v *visitor, key solana.PrivateKey, next string) answer {
	var challenge sandbox.Challenge
	address := key.PublicKey().String()
	require.NoError(v.t, json.Unmarshal([]byte(v.post("/session/challenge", "address", address).is(http.StatusOK).html), &challenge))
	signature, err := key.Sign([]byte(challenge.Message))
	require.NoError(v.t, err)
	return v.post("/session", "address", address, "nonce", challenge.Nonce, "signature", hex.EncodeToString(signature[:]), "next", next)
}

func TestDashboard_SignIn_SetsAGuardedCookieUntilSignOut(t *testing.T) {
	t.Parallel()
	for publicURL, name := range map[string]string{"": "paddock_session", "https://localhost:8443": "__Host-paddock_session"} {
		handler, err := dashboard.Handler(stack(t).Handler, dashboard.Config{PublicURL: publicURL})
		require.NoError(t, err)
		v := newVisitor(t, handler)
		cookie := signIn(v, solana.NewWallet().PrivateKey, "/").is(http.StatusSeeOther).Cookies()[0]
		require.Equal(t, name, cookie.Name)
		require.True(t, cookie.HttpOnly)
		require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
		require.Equal(t, publicURL != "", cookie.Secure)

		v.header.Set("Cookie", cookie.Name+"="+cookie.Value)
		home := v.get("/").is(http.StatusOK, "No sandboxes yet")
		require.NotContains(t, home.html, cookie.Value)
		v.csrf = home.input("csrf")
		require.Negative(t, v.post("/session/end").is(http.StatusSeeOther).Cookies()[0].MaxAge)
		v.get("/").is(http.StatusUnauthorized, "Your session has ended")
		v.post("/pause", "all", "").is(http.StatusUnauthorized, "nothing was changed")
	}
}

func TestDashboard_SignIn_ReturnsOnlyToThisSite(t *testing.T) {
	t.Parallel()
	v := newVisitor(t, stack(t).Handler)
	for next, want := range map[string]string{
		"/history?since=1h": "/history?since=1h", "": "/", "//localhost:9": "/", `/\localhost:9`: "/", "///localhost:9": "/",
		"/\t/localhost:9": "/", "http://localhost:9/": "/", "javascript:alert(1)": "/",
	} {
		require.Equal(t, want, signIn(v, solana.NewWallet().PrivateKey, next).Header.Get("Location"), next)
	}
}

func withDemoOwner(t *testing.T, key solana.PrivateKey) http.Handler {
	numbers, err := json.Marshal([64]byte(key))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "owner.json")
	require.NoError(t, os.WriteFile(path, numbers, 0o600))
	handler, err := dashboard.Handler(stack(t).Handler, dashboard.Config{DevOwnerKeypair: path})
	require.NoError(t, err)
	return handler
}

func TestDashboard_DemoOwner_SignsOnlyOnALocalStack(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, "", 0)
	demo, base := withDemoOwner(t, box.Owner.Key), "/sandboxes/"+box.ID
	v := visitAs(t, box.Owner)
	v.handler = demo
	review := v.post(base+"/rules/review", v.get(base+"/rules/edit").inputs("base")...).is(http.StatusOK, "Sign as the demo owner")

	for name, change := range map[string]func(*visitor){
		"not a4 dev":       func(v *visitor) { v.handler = stack(t).Handler },
		"another name":     func(v *visitor) { v.host = "paddock.example" },
		"a name like ours": func(v *visitor) { v.host = "localhost.example:8080" },
		"another machine":  func(v *visitor) { v.peer = "192.0.2.1:50000" },
		"through a proxy":  func(v *visitor) { v.header.Set("X-Forwarded-For", "192.0.2.1") },
	} {
		outsider := visitAs(t, box.Owner)
		outsider.handler = demo
		change(outsider)
		outsider.post(base+"/rules/sign/demo", review.inputs("document", "message")...).is(http.StatusForbidden, "only under a4 dev")
		outsider.header.Del("Cookie")
		require.NotContains(t, outsider.get("/").html, "demo owner", name)
		require.Empty(t, outsider.post("/session/demo").is(http.StatusForbidden).Cookies(), name)
	}

	newcomer := newVisitor(t, demo)
	newcomer.get("/").is(http.StatusOK, "Sign in as the demo owner")
	require.Len(t, newcomer.post("/session/demo").is(http.StatusSeeOther).Cookies(), 1)
	v.post(base+"/rules/sign/demo", review.inputs("document", "message")...).is(http.StatusSeeOther)
	v.get(base+"/rules").is(http.StatusOK, "Revision 1", "in force")
	v.post(base+"/rules/sign/demo", review.inputs("document", "message")...).is(http.StatusConflict, "changed since you reviewed")
}

func TestDashboard_Pages_ShowMarkupAsTextAndHaveNoInlineCode(t *testing.T) {
	t.Parallel()
	const markup = `"'><script>alert(1)</script>`
	owner := stack(t).NewOwner(t)
	box := owner.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := stack(t).Chain.CreateCoin(localnet.CoinOptions{Name: markup, Symbol: "<script>"})
	require.NoError(t, err)
	box.Land(t, teststack.Buy(mint, teststack.SOL/100))
	text, err := json.Marshal(markup)
	require.NoError(t, err)
	memo := box.Land(t, `{"action": "invoke", "args": {"instructions": [{"program": "Memo", "instruction": "memo", "args": {"memo": `+string(text)+`}}]}}`)

	v, base := visitAs(t, owner), "/sandboxes/"+box.ID
	named := v.post("/sandboxes", "name", markup, "labels", "<script>").is(http.StatusSeeOther).Header.Get("Location")
	pages := []answer{v.post("/agents", "name", markup).is(http.StatusOK, markup), v.post("/sandboxes", "name", markup).is(http.StatusUnprocessableEntity)}
	v.post(base+"/grant", "agent", markup).is(http.StatusSeeOther)
	for _, path := range []string{
		"/", "/agents", "/log", "/?search=" + url.QueryEscape(markup), named, named + "/history", named + "/rules", named + "/rules/edit",
		base + "/agents", base + "/log", base + "/actions/" + memo.ID, base + "/withdraw?amount=" + url.QueryEscape(markup),
	} {
		pages = append(pages, v.get(path).is(http.StatusOK, markup))
	}
	for _, path := range []string{"/history", base, base + "/rules", base + "/sweep"} {
		pages = append(pages, v.get(path).is(http.StatusOK))
	}
	for _, page := range append(pages, v.get("/nowhere").is(http.StatusNotFound), newVisitor(t, v.handler).get("/")) {
		require.Len(t, page.all(`(<script)`), 1)
		require.Len(t, page.all(`(<script type="module" src="/static/[^"]+"></script>)`), 1)
		require.Empty(t, page.all(`(<style|<[^>]*\s(?:style|on[a-z]+)=|ZgotmplZ)`))
		policy := page.Header.Get("Content-Security-Policy")
		for _, directive := range []string{"default-src 'none';", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'"} {
			require.Contains(t, policy, directive)
		}
		require.Equal(t, "no-store", page.Header.Get("Cache-Control"))
	}
}

func TestDashboard_AnotherOwnersSandbox_IsNeitherShownNorChanged(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	v, base := visitAs(t, stack(t).NewOwner(t)), "/sandboxes/"+box.ID
	for _, path := range []string{"", "/history", "/rules", "/rules/revisions/1", "/agents", "/log", "/withdraw"} {
		require.NotContains(t, v.get(base+path).is(http.StatusNotFound, "This sandbox is not yours").html, box.Wallet.String())
	}
	for _, path := range dashboard.OwnerWrites(box.ID) {
		if strings.HasPrefix(path, base) || path == "/pause" {
			v.post(path, "sandbox", box.ID, "agent", box.AgentName, "key", "k").is(http.StatusNotFound)
		}
	}
	v.get("/live?sandbox=" + box.ID).is(http.StatusNotFound)
	box.Land(t, teststack.Withdraw(1000))
}
