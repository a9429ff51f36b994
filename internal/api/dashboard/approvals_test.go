package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const approvalRules = `{"version": 3, "programs": [], "approval": {"aboveLamports": "1"}}`

func hold(t *testing.T, box *teststack.Sandbox, action string) *sandbox.Record {
	t.Helper()
	record, err := box.ActJSON(teststack.Context(t), []byte(action), client.ActOptions{ReturnHeld: true})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusHeld, record.Status)
	return record
}

func TestApprovalPage_ShowsAnAgentsTextAsText_AndDenies(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, approvalRules, teststack.SOL)
	held := hold(t, box, `{"action": "invoke", "args": {"instructions": [{"program": "Memo", "instruction": "memo", "args": {"memo": "<b>"}}]}}`)
	v, path := visitAs(t, box.Owner), "/sandboxes/"+box.ID+"/actions/"+held.ID

	v.get("/approvals").is(http.StatusOK, path+"/approval", "0.000005 SOL")
	v.get(path).is(http.StatusOK, "Waiting for the owner's approval", path+"/approval")
	require.NotContains(t, v.get(path+"/approval").is(http.StatusOK, "Action: "+held.ID).html, "<b>")
	v.post(path+"/deny", "reason", "not now").is(http.StatusSeeOther)

	v.get(path).is(http.StatusOK, "not now")
	v.get(path + "/approval").is(http.StatusSeeOther)
	v.get("/log").is(http.StatusOK, "Denied the action")
}

func TestBudgetsPage_SetsChangesAndRemoves(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	v := visitAs(t, box.Owner)

	v.post("/budgets", "name", "a/b", "sol", "1,5", "window", "24h").is(http.StatusUnprocessableEntity, "Outflow: write SOL in digits", `value="1,5"`)
	v.post("/budgets", "name", "a/b", "sol", "0.1", "window", "7 days").is(http.StatusSeeOther)
	box.Refused(t, teststack.Transfer(box.Owner.Address, teststack.SOL/10), sandbox.CodeLimitBudget)

	page := v.get("/budgets?name=a%2Fb").is(http.StatusOK, "0.1 SOL left")
	require.Equal(t, []string{"sol", "0.1", "window", "7d"}, page.inputs("sol", "window"))
	v.post("/budgets/remove", page.inputs("budget")...).is(http.StatusSeeOther)
	box.Land(t, teststack.Transfer(box.Owner.Address, teststack.SOL/10))
}
