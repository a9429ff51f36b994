package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func (a answer) notice() string {
	a.t.Helper()
	text, err := url.QueryUnescape(a.is(http.StatusSeeOther).Cookies()[0].Value)
	require.NoError(a.t, err)
	return text
}

func TestDashboard_Builder_LeftOpenKeepsARevisionSignedMeanwhile(t *testing.T) {
	t.Parallel()
	payee := solana.NewWallet().PublicKey().String()
	box := stack(t).NewSandbox(t, `{"version": 3, "transferAllowlist": ["`+payee+`"]}`, 0)
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID
	opened := v.get(base+"/rules/edit").inputs("base", "since")
	_, err := box.Owned.SetRules(t.Context(), []byte(`{"version": 3, "limits": {"perActionLamports": 7000}}`))
	require.NoError(t, err)

	review := v.post(base+"/rules/review", append(opened, "allowlist", payee, "maxTip", "0.0001")...).
		is(http.StatusOK, "Revision 2 was signed while you were editing", "lets each action tip")
	require.NotContains(t, review.input("document"), payee)
	require.Contains(t, review.input("document"), `"perActionLamports":"7000"`)
	require.Equal(t, "2", v.post(base+"/rules/edit", review.inputs("document", "since")...).input("since"))
}

func TestDashboard_Grants_KeepTheirEndAndAreAllListed(t *testing.T) {
	t.Parallel()
	owner, ctx := stack(t).NewOwner(t), t.Context()
	agent, err := owner.CreateAgent(ctx, sandbox.AgentSpec{Name: "scout"})
	require.NoError(t, err)
	var specs []sandbox.Spec
	for i := range 7 {
		specs = append(specs, sandbox.Spec{Name: fmt.Sprint("box-", i)})
	}
	boxes, err := owner.EnsureSandboxes(ctx, specs)
	require.NoError(t, err)
	v := visitAs(t, owner)
	for _, box := range boxes {
		v.post("/sandboxes/"+box.ID+"/grant", "agent", "scout", "expires", "48h").is(http.StatusSeeOther)
	}
	all := "/agents/" + agent.ID + "/grants"
	v.get("/agents").is(http.StatusOK, all)
	v.get(all).is(http.StatusOK, "box-0", "box-6")

	grant := "/sandboxes/" + boxes[0].ID + "/grant"
	require.Contains(t, v.post(grant, "agent", "scout", "action", "withdraw").notice(), "lasts until "+strconv.Itoa(time.Now().UTC().Add(48*time.Hour).Year()))
	require.Contains(t, v.post(grant, "agent", "scout", "expires", "Never").notice(), "until you revoke it")
	replaced, err := owner.Sandbox(boxes[1].ID).Grant(ctx, "scout", sandbox.GrantTerms{})
	require.NoError(t, err)
	require.Contains(t, strings.Join(replaced.Warnings, ""), "give it no end")

	v.post("/pause", "sandbox", boxes[2].ID)
	require.Equal(t, "Resumed "+boxes[2].Name+". 6 sandboxes were not paused.", v.post("/resume", "all", "").notice())
}
