package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func visitWithToken(t *testing.T, token string) *visitor {
	t.Helper()
	v := newVisitor(t, stack(t).Handler)
	cookie := v.post("/session/token", "token", " "+token+"\r\n").is(http.StatusSeeOther).Cookies()[0]
	require.True(t, cookie.HttpOnly)
	v.header.Set("Cookie", cookie.Name+"="+cookie.Value)
	v.csrf = v.get("/log").input("csrf")
	return v
}

func TestDashboard_Token_SignsInWithinItsRoleUntilRevoked(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	outside, base := box.Owner.NewSandbox(t, "", 0), "/sandboxes/"+box.ID
	_, err := box.Owned.SetLabels(t.Context(), "desk")
	require.NoError(t, err)
	owner := visitAs(t, box.Owner)
	owner.post("/tokens", "name", "x", "role", "guardian", "expires", "soon").is(http.StatusUnprocessableEntity, "Expires after")
	token := owner.post("/tokens", "name", "<b>the night shift</b>", "role", "guardian", "labels", "desk", "expires", "1d").is(http.StatusOK).all(`id="owner-token">([^<]+)`)[0]
	require.NotContains(t, owner.get("/tokens").is(http.StatusOK, "the night shift").html, token)

	newVisitor(t, stack(t).Handler).post("/session/token", "token", box.AgentKey).is(http.StatusUnauthorized, "not known")
	v := visitWithToken(t, token)
	for _, path := range []string{"/", "/agents", "/history", "/log", "/archive", base, base + "/rules", base + "/agents"} {
		page := v.get(path).is(http.StatusOK).html
		for _, hidden := range []string{outside.ID, token, "<b>the night", `href="/tokens"`, "/withdraw", "/grant\"", "/rules/edit", "Create agent", `popovertarget="archive`} {
			require.NotContains(t, page, hidden, path)
		}
	}
	v.get("/sandboxes/" + outside.ID).is(http.StatusNotFound)
	v.get("/tokens").is(http.StatusForbidden)
	v.post("/pause", "all", "").is(http.StatusSeeOther)
	v.post("/resume", "all", "").is(http.StatusForbidden, "needs a manager")
	require.NotContains(t, v.get(base).html, `action="/resume"`)
	owner.get("/log").is(http.StatusOK, "<b>the night shift</b>", "Created the token")

	v.post("/session/end").is(http.StatusSeeOther)
	v = visitWithToken(t, token)
	owner.post("/tokens/revoke", "id", "<b>the night shift</b>").is(http.StatusSeeOther)
	v.get("/").is(http.StatusUnauthorized, "Your session has ended")
}

func TestDashboard_RulesSet_TakesOneSignatureFromAnotherMachine(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.PumpRules, 0)
	others := []*teststack.Sandbox{box.Owner.NewSandbox(t, "", 0), box.Owner.NewSandbox(t, "", 0)}
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	document := v.get(base + "/rules").input("document")
	v.post(base+"/rules/set", "document", document).is(http.StatusOK, "Nothing changes")
	v.post(base+"/rules/set", "document", document, "scope", "labels", "labels", "none").is(http.StatusNotFound, "No sandbox has the labels")
	review := v.post(base+"/rules/set", "document", document, "scope", "all", "limits", "on").is(http.StatusOK, "Sandboxes: 2\n", "Limits:\n")

	message := review.input("message")
	signature, err := box.Owner.Key.Sign(client.OffchainEnvelope(box.Owner.Address, []byte(message)))
	require.NoError(t, err)
	v.post(base+"/rules/set/sign", append(review.inputs("document", "members"),
		"message", strings.ReplaceAll(message, "\n", "\r\n"), "signature", signature.String())...).is(http.StatusSeeOther)
	for _, other := range others {
		v.get("/sandboxes/"+other.ID+"/rules").is(http.StatusOK, "Signed once for 2 sandboxes")
	}
}

func TestDashboard_Archive_AndBack(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, "", 0)
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	v.get(base).is(http.StatusOK, base+"/archive")
	v.post(base + "/archive").is(http.StatusSeeOther)
	v.post("/agents/" + box.AgentName + "/archive").is(http.StatusSeeOther)
	require.NotContains(t, v.get("/").html, box.ID)
	require.NotContains(t, v.get("/agents").html, box.AgentName)
	v.get("/archive").is(http.StatusOK, box.Name)
	v.get("/archive/agents").is(http.StatusOK, box.AgentName)
	require.NotContains(t, v.get(base).is(http.StatusOK, base+"/unarchive").html, `action="/resume"`)

	v.post(base + "/unarchive").is(http.StatusSeeOther)
	v.post("/agents/" + box.AgentName + "/unarchive").is(http.StatusSeeOther)
	v.get("/").is(http.StatusOK, box.ID)
	v.get("/agents").is(http.StatusOK, box.AgentName)
	box.Refused(t, teststack.Withdraw(1), sandbox.CodeUnauthorized)
}
