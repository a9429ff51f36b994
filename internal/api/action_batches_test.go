package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/api"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

type outcome struct {
	Status  int
	Record  *sandbox.Record
	Refusal *sandbox.Refusal
}

func entry(box, key, request string) string {
	return fmt.Sprintf(`{"sandbox":%q,"idempotencyKey":%q,"request":%s}`, box, key, request)
}

func batchOf(entries ...string) string { return `{"actions":[` + strings.Join(entries, ",") + `]}` }

func sendBatch(t *testing.T, url, key string, entries ...string) (outcomes []outcome, statuses []int) {
	t.Helper()
	outcomes = decoded[struct{ Outcomes []outcome }](t, send(t, "POST", url, key, batchOf(entries...)), http.StatusOK).Outcomes
	for _, o := range outcomes {
		statuses = append(statuses, o.Status)
	}
	return outcomes, statuses
}

func TestActMany_GivesEachActionItsOwnOutcome(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box, stranger := stack.NewSandbox(t, baseline, sol), stack.NewSandbox(t, baseline, sol)
	second, ungranted := box.Owner.NewSandbox(t, baseline, sol), box.Owner.NewSandbox(t, baseline, sol)
	agent := must(box.Owner.Grants(ctx, sandbox.GrantQuery{Sandbox: box.ID}))(t).Items[0].AgentID
	must(second.Owned.Grant(ctx, agent, sandbox.GrantTerms{Actions: []string{"withdraw"}}))(t)
	before, url := stack.Chain.Balance(box.Owner.Address), stack.APIURL+"/v1/actions"

	entries := []string{
		entry(box.Name, "a", teststack.Withdraw(1)),
		entry(second.ID, "a", teststack.Withdraw(10)),
		entry(box.ID, "a", teststack.Withdraw(1)),
		entry(box.ID, "b", teststack.Withdraw(2*sol)),
		entry(second.ID, "c", teststack.Transfer(box.Owner.Address, 100)),
		entry(box.ID, "d", `{"action":"fly"}`),
		entry(box.ID, "", teststack.Withdraw(1000)),
		entry(ungranted.ID, "e", teststack.Withdraw(1000)),
		entry(stranger.ID, "f", teststack.Withdraw(1000)),
		entry(box.ID, "g", `"`+strings.Repeat("x", 64<<10)+`"`),
	}
	want := []int{200, 200, 200, 422, 403, 400, 400, 404, 404, 413}
	first, statuses := sendBatch(t, url, box.AgentKey, entries...)
	require.Equal(t, want, statuses)
	assert.Equal(t, first[0].Record.ID, first[2].Record.ID, "one key runs once, within a batch too")
	assert.Equal(t, []string{box.ID, second.ID}, []string{first[0].Record.SandboxID, first[1].Record.SandboxID})
	assert.NotEmpty(t, first[5].Refusal.ActionID, "a malformed action is recorded")

	again, statuses := sendBatch(t, url, box.AgentKey, append(entries, entry(box.ID, "a", teststack.Withdraw(2)))...)
	require.Equal(t, append(want, 409), statuses)
	assert.True(t, again[1].Record.Replayed && again[3].Refusal.Replayed)
	alone := send(t, "POST", stack.APIURL+"/v1/sandboxes/"+second.ID+"/actions", box.AgentKey, teststack.Withdraw(10), "Idempotency-Key", "a")
	assert.Equal(t, first[1].Record.ID, decoded[sandbox.Record](t, alone, http.StatusOK).ID)
	assert.Equal(t, before+11, stack.Chain.Balance(box.Owner.Address))
}

func TestActMany_ABadEnvelope_RecordsNothing(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box, url := stack.NewSandbox(t, baseline, sol), stack.APIURL+"/v1/actions"
	good := entry(box.ID, "a", teststack.Withdraw(1))
	for body, cause := range map[string]string{
		"[":       "not a batch",
		batchOf(): "this one has 0",
		batchOf(strings.Repeat(good+",", 100) + good): "this one has 101",
		batchOf(good, `{"sandbx":"a"}`):               "actions[1]",
	} {
		assert.Contains(t, send(t, "POST", url, box.AgentKey, body).refusal(t, 400, sandbox.CodeRequestInvalid).Message, cause)
	}
	send(t, "POST", url, box.AgentKey, batchOf(good)+strings.Repeat(" ", 1<<20)).refusal(t, 413, sandbox.CodeRequestInvalid)
	send(t, "POST", url, tokenOf(t, box.Owner), batchOf(good)).refusal(t, 401, sandbox.CodeUnauthorized)
	assert.Equal(t, sandbox.CodeNotFound, refused(box.ActionByKey(t.Context(), "a")).Code)
}

func TestActMany_CountsEachActionAgainstTheRateLimit(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, baseline, sol)
	url, _ := startAPI(t, stack, api.Config{RateLimit: 0.001})
	_, statuses := sendBatch(t, url+"/v1/actions", box.AgentKey,
		entry(box.ID, "a", teststack.Withdraw(1)), entry(box.ID, "b", teststack.Withdraw(1)), entry(box.ID, "c", teststack.Withdraw(1)))
	assert.ElementsMatch(t, []int{200, 429, 429}, statuses)
}
