package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// The routes come from the OpenAPI document, so that a new one is covered without anyone remembering to.
func TestRoutes_OpenOnlyToTheirOwnCallers(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box, other := stack.NewSandbox(t, baseline, 0), stack.NewSandbox(t, baseline, 0)
	sibling := box.Owner.NewSandbox(t, baseline, 0)
	ownerToken, otherToken := tokenOf(t, box.Owner), tokenOf(t, other.Owner)

	var open []string
	for _, op := range readSpec(t, stack.APIURL).operations {
		url := stack.APIURL + pathParameter.ReplaceAllString(strings.Replace(op.path, "{sandbox}", box.ID, 1), "1")
		wrongKind, strangers := ownerToken, []string{other.AgentKey, sibling.AgentKey}
		if strings.HasPrefix(op.path, "/v1/owner") {
			wrongKind, strangers = box.AgentKey, []string{otherToken}
		}
		if len(op.Security) == 0 {
			open = append(open, op.method+" "+op.path)
			continue
		}
		t.Run(op.OperationID, func(t *testing.T) {
			for _, token := range []string{"", "nonsense", sandbox.NewAgentKey(), "a4o_unknown", wrongKind} {
				send(t, op.method, url, token, "").refusal(t, http.StatusUnauthorized, sandbox.CodeUnauthorized)
			}
			if strings.Contains(op.path, "{sandbox}") {
				for _, token := range strangers {
					send(t, op.method, url, token, "").refusal(t, http.StatusNotFound, sandbox.CodeNotFound)
				}
			}
		})
	}
	assert.ElementsMatch(t, []string{"POST /v1/owner/challenge", "POST /v1/owner/session"}, open)
	assert.Empty(t, must(box.HistoryPage(t.Context(), sandbox.HistoryQuery{}))(t).Items, "strangers leave no record")
}

func TestOwner_CannotNameAnothersThings(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	mine, theirs := stack.NewSandbox(t, "", 0), stack.NewSandbox(t, "", 0)
	agent := must(theirs.Owner.Agents(ctx, "", 0))(t).Items[0]
	action := theirs.Refused(t, teststack.Withdraw(1), sandbox.CodeRulesMissing).ActionID
	hook := must(theirs.Owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: stack.APIURL, Events: []string{"landing.violation"}}))(t)

	for name, refusal := range map[string]*sandbox.Refusal{
		"pause":   refused(mine.Owner.Pause(ctx, sandbox.Selection{Sandboxes: []string{mine.ID, theirs.ID}})),
		"grant":   refused(mine.Owned.Grant(ctx, agent.ID, sandbox.GrantTerms{})),
		"rotate":  refused(mine.Owner.RotateKey(ctx, agent.ID, sandbox.KeySpec{})),
		"log":     refused(mine.Owner.Log(ctx, sandbox.LogQuery{Sandbox: theirs.ID})),
		"grants":  refused(mine.Owner.Grants(ctx, sandbox.GrantQuery{Sandbox: theirs.ID})),
		"action":  refused(mine.Action(ctx, action, 0, true)),
		"webhook": refused(0, mine.Owner.DeleteWebhook(ctx, hook.ID)),
	} {
		assert.Equal(t, sandbox.CodeNotFound, refusal.Code, name)
	}
	assert.Empty(t, must(mine.Owner.HistoryPage(ctx, sandbox.HistoryQuery{}))(t).Items)
	assert.Equal(t, sandbox.StateActive, must(mine.Status(ctx))(t).Status, "a refused pause changes nothing")
}

func TestRevoke_StopsTheNextCallOnAnyInstance(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	box := stack.NewSandbox(t, baseline, sol)
	elsewhere := agentAt(t, stack.APIURLs[1], box)
	must(elsewhere.Status(ctx))(t)

	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName), "revoking twice is harmless")
	assert.Equal(t, sandbox.CodeGrantMissing, refused(elsewhere.Status(ctx)).Code)
	assert.Empty(t, must(box.Agent.Sandboxes(ctx, sandbox.ListQuery{}))(t).Items)
	assert.Empty(t, must(box.Owner.Grants(ctx, sandbox.GrantQuery{}))(t).Items)
	tried := box.Refused(t, teststack.Withdraw(1), sandbox.CodeGrantMissing)
	assert.Equal(t, box.AgentName, must(box.Owned.Action(ctx, tried.ActionID, 0, false))(t).Agent, "what it tries is recorded")

	must(box.Owned.Grant(ctx, box.AgentName, sandbox.GrantTerms{Actions: []string{" Call", "invoke"}}))(t)
	assert.Equal(t, []string{"invoke"}, must(elsewhere.Status(ctx))(t).Actions)
	box.Refused(t, teststack.Withdraw(1), sandbox.CodeActionNotGranted)
}

func TestGrant_EndsWhenItExpires(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	box := stack.NewSandbox(t, baseline, sol)
	terms := sandbox.GrantTerms{Actions: []string{"withdraw"}, ExpiresAt: new(time.Now().Add(-time.Second))}
	assert.Equal(t, sandbox.CodeRequestInvalid, refused(box.Owned.Grant(ctx, box.AgentName, terms)).Code)
	assert.Equal(t, sandbox.CodeRequestInvalid, refused(box.Owned.Grant(ctx, box.AgentName, sandbox.GrantTerms{Actions: []string{"pause"}})).Code)

	terms.ExpiresAt = new(time.Now().Add(time.Hour))
	must(box.Owned.Grant(ctx, box.AgentName, terms))(t)
	box.Land(t, teststack.Withdraw(1000))
	must(database(t, stack).Exec(ctx, `UPDATE grants SET expires_at = expires_at - interval '1 hour' WHERE sandbox_id = $1`, box.ID))(t)
	assert.Equal(t, sandbox.CodeGrantMissing, refused(box.Holdings(ctx, false)).Code)
	box.Refused(t, teststack.Withdraw(1000), sandbox.CodeGrantMissing)
}

func TestRotateKey_StopsTheOldKeyAndWhatItQueued(t *testing.T) {
	t.Parallel()
	stack, ctx := teststack.Start(t, teststack.Options{Workers: teststack.None}), t.Context()
	stopWorker := stack.StartWorker()
	box := stack.NewSandbox(t, baseline, sol)
	stopWorker()
	queued := must(box.ActJSON(ctx, []byte(teststack.Withdraw(1000)), client.ActOptions{Wait: client.NoWait}))(t)
	require.Equal(t, sandbox.StatusQueued, queued.Status)

	rotated := decoded[sandbox.Agent](t, send(t, "PUT", stack.APIURL+"/v1/owner/agents/"+box.AgentName+"/key", tokenOf(t, box.Owner), ""), http.StatusOK)
	assert.Equal(t, sandbox.CodeUnauthorized, refused(box.Status(ctx)).Code)
	box.AgentKey = rotated.Key
	box.Sandbox = agentAt(t, stack.APIURL, box)
	dropped := must(box.Action(ctx, queued.ID, 0, false))(t)
	assert.Equal(t, sandbox.StatusRejected, dropped.Status)
	assert.Equal(t, sandbox.CodeGrantMissing, dropped.Code)

	kept := must(box.ActJSON(ctx, []byte(teststack.Withdraw(2000)), client.ActOptions{Wait: client.NoWait}))(t)
	must(box.Owner.RotateKey(ctx, box.AgentName, sandbox.KeySpec{Key: rotated.Key}))(t) // A repeat of the same rotation.
	waiting := must(box.Owner.CreateSandbox(ctx, sandbox.Spec{Name: "no worker yet"}))(t)
	assert.Equal(t, sandbox.StateProvisioning, waiting.Status)
	assert.Nil(t, must(box.Owner.Sandbox(waiting.ID).Status(ctx))(t).BalanceLamports)

	stack.StartWorker()
	assert.Equal(t, sandbox.StatusLanded, must(box.Action(ctx, kept.ID, testenv.Patience, false))(t).Status)
	assert.Equal(t, sol+2000, stack.Chain.Balance(box.Owner.Address))
	assert.NotEmpty(t, must(box.Owner.Sandbox(waiting.ID).WaitProvisioned(teststack.Context(t)))(t).WalletAddress)
}

func TestCreateAgent_ShowsItsKeyOnce(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	owner := stack.NewOwner(t)
	made := decoded[sandbox.Agent](t, send(t, "POST", stack.APIURL+"/v1/owner/agents", tokenOf(t, owner), `{"name": "Bot"}`), http.StatusCreated)
	require.True(t, sandbox.IsAgentKey(made.Key))

	assert.Equal(t, made.ID, must(owner.CreateAgent(ctx, sandbox.AgentSpec{Name: "bot", Key: made.Key}))(t).ID, "a repeat is the same agent")
	for _, spec := range []sandbox.AgentSpec{{Name: "BOT"}, {Name: "other", Key: made.Key}, {Name: "other", Key: "a4k_short"}} {
		assert.Equal(t, sandbox.CodeRequestInvalid, refused(owner.CreateAgent(ctx, spec)).Code)
	}
	assert.Equal(t, []sandbox.Agent{{ID: made.ID, Name: "bot", CreatedAt: made.CreatedAt}}, must(owner.Agents(ctx, "", 0))(t).Items)
	assert.NotContains(t, stack.Log(), made.Key)
}
