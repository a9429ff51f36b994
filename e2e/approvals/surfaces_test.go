package approvals

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/internal/webhooks"
	"paddock/sandbox"
)

func TestCLI_FromHoldToLanding_TellsBothSidesPlainly(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent, owner := newShell(t, "A4_API_KEY", box.AgentKey), ownerShell(t, box.Owner)
	agent.write("pay.json", pay(box, sol))

	out, notes := agent.run(75, "sandbox", "invoke", "pay.json")
	assert.Contains(t, out, "held")
	assert.Contains(t, notes, "waits for the owner's approval")
	id := strings.Fields(out)[1]
	out, _ = owner.run(0, "owner", "approvals")
	assert.Regexp(t, id+`.*System.transfer to .*1.000005 SOL`, out)

	out, _ = owner.run(0, "owner", "approve", " "+strings.ToUpper(id), "--wait", "1m")
	t.Log(out)
	assert.Regexp(t, `(?s)worst case +1.000005 SOL.*`+box.Owner.Address.String()+`.*landed`, out)

	denied := agent.record(75, "sandbox", "invoke", "pay.json")
	owner.run(0, "owner", "deny", denied.ID, "--reason", "too much")
	assert.Equal(t, sandbox.CodeApprovalDenied, agent.record(1, "sandbox", "action", denied.ID, "--wait", "1m").Code)
}

func TestCLI_Approve_TakesAnEnvelopeSignedElsewhere(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	held, owner := hold(t, box, pay(box, sol)), ownerShell(t, box.Owner)

	owner.run(0, "owner", "approve", held.ID, "--message-out", "message", "--envelope")
	require.Equal(t, sandbox.StatusHeld, must(box.Action(t.Context(), held.ID, 0, false))(t).Status)
	signature := must(box.Owner.Key.Sign(must(os.ReadFile(filepath.Join(owner.dir, "message")))(t)))(t)

	assert.Equal(t, sandbox.StatusLanded, owner.record(0, "owner", "approve", held.ID, "--signature", signature.String(), "--wait", "1m").Status)
}

func TestTokens_CannotApprove_AndAGuardianDeniesUnderItsName(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	held := hold(t, box, pay(box, sol))
	guardian := tokenShell(t, box.Owner, sandbox.RoleGuardian)

	guardian.run(77, "owner", "approve", held.ID)
	tokenShell(t, box.Owner, sandbox.RoleViewer).run(77, "owner", "deny", held.ID)
	tokenShell(t, box.Owner, sandbox.RoleManager, "elsewhere").run(1, "owner", "deny", held.ID)
	guardian.run(0, "owner", "deny", held.ID)

	assert.Equal(t, []string{"action.deny guardian"}, logOf(t, box.Owner, "action."))
}

func TestHeldAction_ReachesTheOwnersWebhookAndStream(t *testing.T) {
	t.Parallel()
	box, ctx := newSandbox(t), teststack.Context(t)
	delivered := make(chan webhooks.Payload, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var payload webhooks.Payload
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&payload))
		delivered <- payload
	}))
	defer receiver.Close()
	must(box.Owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: receiver.URL, Events: []string{"action.held"}}))(t)
	stream := must(box.Owner.Stream(ctx))(t)
	defer stream.Close()

	held := hold(t, box, pay(box, sol))

	var streamed *sandbox.Record
	for streamed == nil || streamed.Status != sandbox.StatusHeld {
		streamed = must(stream.Next())(t).Action
	}
	assert.Equal(t, held.Approval, streamed.Approval)
	select {
	case payload := <-delivered:
		assert.Equal(t, "action.held", payload.Type)
		assert.Equal(t, held.Approval, payload.Data.Action.Approval)
	case <-ctx.Done():
		t.Fatal("no webhook came")
	}
}

func send(t *testing.T, box *teststack.Sandbox, method, path, accept, body string) string {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, stack(t).APIURL+path, strings.NewReader(body)))(t)
	request.Header = http.Header{"Authorization": {"Bearer " + box.AgentKey}, "Accept": {accept}, "Content-Type": {"application/json"}}
	response := must(http.DefaultClient.Do(request))(t)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body))(t))
}

func TestHeldAction_ToTheReleasedClient_IsQueuedWithAWarning(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	path := "/v1/sandboxes/" + box.ID + "/actions"

	var record sandbox.Record
	require.NoError(t, json.Unmarshal([]byte(send(t, box, "POST", path+"?wait=30s", "application/json", pay(box, sol))), &record))

	assert.Equal(t, sandbox.StatusQueued, record.Status)
	assert.Contains(t, record.Warnings[0], "Waiting for the owner's approval")
	assert.Contains(t, send(t, box, "GET", path+"/"+record.ID+"?wait=0s", "application/json", ""), `"status":"queued"`)
	assert.Contains(t, send(t, box, "GET", path+"/"+record.ID+"?wait=0s", "*/*", ""), `"status":"held"`)
}
