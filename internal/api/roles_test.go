package api_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// promisedRoles pins the least role of the routes that are not plain reads, so that a change to one is a change here too.
var promisedRoles = map[sandbox.Role][]string{
	sandbox.RoleViewer:   {"owner-preview", "owner-derive", "draft-rules", "draft-rules-set", "reconcile", "owner-quote"},
	sandbox.RoleGuardian: {"pause", "revoke", "deny", "liquidate"},
	sandbox.RoleManager:  {"create-sandbox", "ensure-sandboxes", "create-agent", "rotate-key", "grant", "resume", "owner-act", "sweep"},
	sandbox.RoleOwner: {
		"submit-rules", "submit-rules-set", "set-labels", "approve", "set-budget", "remove-budget", "create-token", "list-tokens", "revoke-token",
		"create-webhook", "delete-webhook", "archive", "unarchive", "archive-agent", "unarchive-agent", "sign-out",
	},
}

// ownerRoute is what the OpenAPI document says of who may call a route.
type ownerRoute struct {
	method, path string

	OperationID   string
	Security      []map[string]any
	Role          sandbox.Role `json:"x-least-role"`
	KeepsToLabels bool         `json:"x-keeps-to-labels"`
}

func ownerRoutes(t *testing.T, url string) (routes []ownerRoute) {
	t.Helper()
	document := decoded[struct {
		Paths map[string]map[string]ownerRoute
	}](t, send(t, "GET", url+"/openapi.json", "", ""), http.StatusOK)
	for path, methods := range document.Paths {
		for method, route := range methods {
			route.method, route.path = strings.ToUpper(method), path
			if strings.HasPrefix(path, "/v1/owner") && route.OperationID != "challenge" && route.OperationID != "sign-in" {
				routes = append(routes, route)
			}
		}
	}
	return routes
}

// call puts the sandbox in the path, and a name that matches nothing in any other parameter. It does not read a stream.
func (r ownerRoute) call(t *testing.T, url, token, sandboxID, body string) (status int, answer string) {
	t.Helper()
	path := pathParameter.ReplaceAllString(strings.ReplaceAll(r.path, "{sandbox}", sandboxID), "0")
	if r.method == http.MethodGet {
		body = ""
	}
	request := must(http.NewRequestWithContext(teststack.Context(t), r.method, url+path, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", "Bearer "+token)
	response := must(http.DefaultClient.Do(request))(t)
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, ""
	}
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func TestRoles_EveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, 0)
	promised := map[string]sandbox.Role{}
	for role, ids := range promisedRoles {
		for _, id := range ids {
			promised[id] = role
		}
	}
	tokens := map[sandbox.Role]string{}
	for _, role := range []sandbox.Role{sandbox.RoleViewer, sandbox.RoleGuardian, sandbox.RoleManager} {
		tokens[role] = box.Owner.As(t, role).Token()
	}
	gone := must(box.Owner.CreateToken(t.Context(), sandbox.OwnerTokenSpec{Name: "gone", Role: sandbox.RoleManager}))(t)
	require.NoError(t, box.Owner.RevokeToken(t.Context(), gone.ID))

	for _, route := range ownerRoutes(t, stack.APIURL) {
		name := route.method + " " + route.path
		if !assert.True(t, sandbox.RoleOwner.Covers(route.Role), "%s names no role", name) {
			continue
		}
		if want, pinned := promised[route.OperationID]; pinned {
			assert.Equal(t, want, route.Role, name)
			delete(promised, route.OperationID)
		} else if route.method == http.MethodGet {
			assert.Equal(t, sandbox.RoleViewer, route.Role, "a viewer reads %s", name)
		}
		for role, token := range tokens {
			status, answer := route.call(t, stack.APIURL, token, box.ID, "{}")
			if role.Covers(route.Role) {
				assert.NotContains(t, answer, `"code":"`+sandbox.CodeUnauthorized, "%s as %s", name, role)
				assert.Less(t, status, http.StatusInternalServerError, "%s as %s: %s", name, role, answer)
			} else {
				assert.Equal(t, http.StatusForbidden, status, "%s as %s: %s", name, role, answer)
			}
		}
		for _, token := range []string{gone.Token, box.AgentKey} {
			status, _ := route.call(t, stack.APIURL, token, box.ID, "{}")
			assert.Equal(t, http.StatusUnauthorized, status, name)
		}
	}
	assert.Empty(t, promised, "these routes are pinned, and do not exist")
	send(t, "GET", stack.APIURL+"/v1/sandboxes", tokens[sandbox.RoleManager], "").refusal(t, http.StatusUnauthorized, sandbox.CodeUnauthorized)
}

// desks gives one sandbox that has the label desk, and one that does not.
func desks(t *testing.T) (stack *teststack.Stack, inside, outside *teststack.Sandbox) {
	stack = sharedStack(t)
	inside = stack.NewSandbox(t, baseline, sol)
	outside = inside.Owner.NewSandbox(t, baseline, sol)
	must(inside.Owned.SetLabels(t.Context(), "desk"))(t)
	must(outside.Owned.SetLabels(t.Context(), "elsewhere"))(t)
	return stack, inside, outside
}

func TestRoles_ATokenWithLabelsSeesAndChangesNothingElse(t *testing.T) {
	t.Parallel()
	stack, inside, outside := desks(t)
	ctx, owner := teststack.Context(t), inside.Owner
	must(outside.Owned.Grant(ctx, inside.AgentName, sandbox.GrantTerms{}))(t)
	must(owner.SetBudget(ctx, "elsewhere", sandbox.BudgetTerms{Labels: []string{"elsewhere"}, Lamports: new(sandbox.Amount(sol)), WindowSeconds: 60}))(t)
	record := outside.Land(t, teststack.Withdraw(1000))
	kept, whole := owner.As(t, sandbox.RoleManager, "desk"), owner.As(t, sandbox.RoleViewer)
	stream := must(kept.Stream(ctx))(t)
	defer stream.Close()
	logged := must(owner.Log(ctx, sandbox.LogQuery{Sandbox: outside.ID}))(t).Items
	shows := func(answer string) bool {
		for _, secret := range []string{outside.ID, outside.Name, outside.Wallet.String(), outside.AgentName, record.ID, "elsewhere"} {
			if strings.Contains(answer, secret) {
				return true
			}
		}
		return false
	}

	shownToOthers := 0
	for _, route := range ownerRoutes(t, stack.APIURL) {
		name := route.method + " " + route.path
		status, answer := route.call(t, stack.APIURL, kept.Token(), outside.ID, `{"all": true}`)
		switch {
		case !sandbox.RoleManager.Covers(route.Role), !route.KeepsToLabels:
			assert.Equal(t, http.StatusForbidden, status, name)
		case strings.Contains(route.path, "{sandbox}"):
			assert.Equal(t, http.StatusNotFound, status, name)
		case route.method == http.MethodGet:
			assert.False(t, shows(answer), "%s: %s", name, answer)
			if _, answer := route.call(t, stack.APIURL, whole.Token(), "", ""); shows(answer) {
				shownToOthers++
			}
			for _, query := range []string{"?label=elsewhere", "?sandbox=" + outside.ID, "?agent=" + inside.AgentName} {
				narrowed := route
				narrowed.path += query
				status, answer := narrowed.call(t, stack.APIURL, kept.Token(), "", "")
				assert.False(t, status == http.StatusOK && shows(strings.ReplaceAll(answer, "elsewhere", "")), "%s%s: %s", name, query, answer)
			}
		default:
			assert.False(t, shows(answer), "%s: %s", name, answer)
			status, answer = route.call(t, stack.APIURL, kept.Token(), "", fmt.Sprintf(`{"sandboxes": [%q]}`, outside.ID))
			assert.GreaterOrEqual(t, status, http.StatusBadRequest, "%s: %s", name, answer)
		}
	}
	assert.GreaterOrEqual(t, shownToOthers, 5, "the check can fail")
	assert.Equal(t, logged, must(owner.Log(ctx, sandbox.LogQuery{Sandbox: outside.ID}))(t).Items)
	assert.Equal(t, 1, must(kept.Holdings(ctx))(t).Sandboxes)
	assert.Equal(t, sandbox.CodeNotFound, refused(kept.Sandbox(inside.ID).Action(ctx, record.ID, 0, false)).Code)

	outside.Land(t, teststack.Withdraw(1000))
	last := inside.Refused(t, "the last event", sandbox.CodeRequestInvalid).ActionID
	for {
		update := must(stream.Next())(t)
		if update.Sandbox != nil {
			require.Equal(t, inside.ID, update.Sandbox.ID)
		} else if require.Equal(t, inside.ID, update.Action.SandboxID); update.Action.ID == last {
			break
		}
	}
}

func TestRoles_AManagerHasNoSideDoor(t *testing.T) {
	t.Parallel()
	stack, inside, outside := desks(t)
	ctx, owner := teststack.Context(t), inside.Owner
	kept, whole := owner.As(t, sandbox.RoleManager, "desk"), owner.As(t, sandbox.RoleManager)

	// Labels decide budgets. A manager changes none, and what it creates spends nothing until the owner has been told.
	assert.Equal(t, sandbox.CodeUnauthorized, refused(whole.EnsureSandboxes(ctx, []sandbox.Spec{{Name: inside.Name}})).Code)
	assert.Equal(t, sandbox.CodeUnauthorized, refused(kept.EnsureSandboxes(ctx, []sandbox.Spec{{Name: outside.Name}})).Code)
	assert.Equal(t, []string{"elsewhere"}, must(outside.Owned.Status(ctx))(t).Labels)
	assert.Equal(t, []string{"desk", "own"}, must(kept.CreateSandbox(ctx, sandbox.Spec{Name: "new", Labels: []string{"own"}}))(t).Labels)
	must(owner.Sandbox("new").WaitProvisioned(ctx))(t)
	assert.Contains(t, strings.Join(must(owner.Sandbox("new").DraftRules(ctx, []byte(baseline)))(t).Warnings, " "), "created the sandbox with the labels")

	// An agent's key opens every sandbox that the agent is granted.
	assert.Equal(t, sandbox.CodeUnauthorized, refused(kept.RotateKey(ctx, outside.AgentName, sandbox.KeySpec{})).Code)
	must(kept.CreateAgent(ctx, sandbox.AgentSpec{Name: "squatter"}))(t)
	must(kept.Sandbox(inside.ID).Grant(ctx, "squatter", sandbox.GrantTerms{}))(t)
	assert.Contains(t, refused(outside.Owned.Grant(ctx, "squatter", sandbox.GrantTerms{})).Hint, "rotate")
	must(owner.RotateKey(ctx, "squatter", sandbox.KeySpec{}))(t)
	must(outside.Owned.Grant(ctx, "squatter", sandbox.GrantTerms{}))(t)

	// It withdraws to the owner, and sends nothing else.
	assert.Equal(t, sandbox.CodeActionNotGranted, refused(whole.Sandbox(inside.ID).ActJSON(ctx, []byte(teststack.Transfer(outside.Wallet, 1000)), client.ActOptions{})).Code)
	must(whole.Sandbox(inside.ID).ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{}))(t)
	assert.Equal(t, sol+1000, stack.Chain.Balance(owner.Address))

	must(owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: stack.APIURL + "/secret-path", Events: []string{"landing.violation"}}))(t)
	assert.Equal(t, stack.APIURL, must(whole.Webhooks(ctx))(t)[0].URL)
}

func TestRoles_ATokenThatEndsClosesItsStreams(t *testing.T) {
	t.Parallel()
	stack, inside, _ := desks(t)
	ctx, owner := teststack.Context(t), inside.Owner
	holder := func(name string) *client.Owner {
		token := must(owner.CreateToken(ctx, sandbox.OwnerTokenSpec{Name: name, Role: sandbox.RoleViewer, Labels: []string{"desk"}, ExpiresAt: new(time.Now().Add(time.Hour))}))(t)
		return must(client.ResumeOwner(stack.APIURLs[1], token.Token, nil))(t)
	}
	revoked, expired := must(holder("revoked").Stream(ctx))(t), must(holder("expired").Sandbox(inside.ID).StreamAccount(ctx, inside.Wallet.String()))(t)
	relabelled := must(holder("relabelled").Sandbox(inside.ID).Stream(ctx))(t)
	require.NoError(t, owner.RevokeToken(ctx, "Revoked"))
	must(database(t, stack).Exec(ctx, `UPDATE owner_tokens SET expires_at = now() WHERE owner_address = $1 AND name = 'expired'`, owner.Address.String()))(t)
	assert.Equal(t, sandbox.CodeUnauthorized, streamEnd(revoked).Code)
	assert.Equal(t, sandbox.CodeUnauthorized, streamEnd(expired).Code)
	must(inside.Owned.SetLabels(ctx))(t)
	assert.Equal(t, sandbox.CodeNotFound, streamEnd(relabelled).Code)
}

func TestCreateToken_RefusesWhatWouldMislead(t *testing.T) {
	t.Parallel()
	owner := sharedStack(t).NewOwner(t)
	for want, spec := range map[string]sandbox.OwnerTokenSpec{
		"not a token's role": {Name: "boss", Role: sandbox.RoleOwner},
		"a part of Paddock":  {Name: " Guard ", Role: sandbox.RoleViewer},
		"taken for a wallet": {Name: strings.Repeat("1", 32), Role: sandbox.RoleViewer},
		"not in the future":  {Name: "late", Role: sandbox.RoleViewer, ExpiresAt: new(time.Now().Add(-time.Second))},
		"label":              {Name: "blank", Role: sandbox.RoleViewer, Labels: []string{" "}},
	} {
		assert.Contains(t, refused(owner.CreateToken(t.Context(), spec)).Message, want)
	}
	assert.Empty(t, must(owner.Tokens(t.Context()))(t))
}
