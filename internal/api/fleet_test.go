package api_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func everything[T any](t *testing.T, page func(cursor string) (*sandbox.Page[T], error)) (all []T) {
	t.Helper()
	for item, err := range client.All(page) {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func TestCreateSandbox_EverySpellingOfANameIsOneWallet(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	owner := stack.NewOwner(t)
	created := must(owner.CreateSandbox(ctx, sandbox.Spec{Name: "  Cafe\u0301  </B> "}))(t)
	assert.Equal(t, "café </b>", created.Name)
	assert.Equal(t, stack.Keys.Address(owner.Address, "café </b>").String(), must(owner.Sandbox("CAFÉ </b>").WaitProvisioned(ctx))(t).WalletAddress)
	assert.Contains(t, refused(owner.CreateSandbox(ctx, sandbox.Spec{Name: "CAFÉ </B>"})).Message, "already")
	assert.NotEqual(t, created.ID, must(stack.NewOwner(t).CreateSandbox(ctx, sandbox.Spec{Name: created.Name}))(t).ID)
}

func TestFleet_IsEnsuredListedAndPausedInBulk(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	owner := stack.NewOwner(t)
	specs := make([]sandbox.Spec, 120)
	for i := range specs {
		specs[i] = sandbox.Spec{Name: fmt.Sprintf("bot-%03d", len(specs)-i), Labels: []string{"All", fmt.Sprint("third-", i%3)}}
	}
	created := must(owner.EnsureSandboxes(ctx, specs))(t)
	specs[0].Labels = nil
	again := must(owner.EnsureSandboxes(ctx, specs))(t)
	for i, spec := range specs {
		require.Equal(t, spec.Name, again[i].Name)
		require.Equal(t, created[i].ID, again[i].ID)
	}
	assert.Empty(t, again[0].Labels)
	list := func(query sandbox.ListQuery) []sandbox.Summary {
		return everything(t, func(cursor string) (*sandbox.Page[sandbox.Summary], error) {
			query.Cursor, query.Limit = cursor, 50
			return owner.Sandboxes(ctx, query)
		})
	}
	testenv.Eventually(t, "every wallet", func() bool { return len(list(sandbox.ListQuery{Status: "Active"})) == 120 })
	assert.Len(t, list(sandbox.ListQuery{Search: "OT-11"}), 10)
	assert.Len(t, list(sandbox.ListQuery{Search: stack.Keys.Address(owner.Address, "bot-007").String()}), 1)
	assert.Len(t, list(sandbox.ListQuery{Labels: []string{"all", "third-0"}}), 39)

	assert.Len(t, must(owner.Pause(ctx, sandbox.Selection{Labels: []string{"third-1"}}))(t), 40)
	all := must(owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	assert.Len(t, all, 120)
	assert.Len(t, slices.DeleteFunc(all, func(change sandbox.StateChange) bool { return !change.Changed }), 80)
	resumed := must(owner.Resume(ctx, sandbox.Selection{Sandboxes: []string{"BOT-001", created[0].ID}}))(t)
	assert.Equal(t, sandbox.StateChange{ID: created[0].ID, Name: "bot-120", Status: sandbox.StateActive, Changed: true}, resumed[1])
	assert.Len(t, list(sandbox.ListQuery{Status: sandbox.StatePaused}), 118)

	assert.Equal(t, sandbox.CodeNotFound, refused(owner.Pause(ctx, sandbox.Selection{Labels: []string{"thrid-1"}})).Code)
	assert.Equal(t, sandbox.CodeSelectionRequired, refused(owner.Resume(ctx, sandbox.Selection{})).Code)
	assert.Equal(t, sandbox.CodeSelectionRequired, refused(owner.Resume(ctx, sandbox.Selection{All: true, Labels: []string{"all"}})).Code)
}

func TestPause_ListsWhatMayStillLandAndLetsTheOwnerWithdraw(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	box.Land(t, teststack.Withdraw(1))
	release := holdSends(t, stack, box)
	sent := must(box.ActJSON(ctx, []byte(teststack.Withdraw(2)), client.ActOptions{Wait: client.NoWait}))(t)
	testenv.Eventually(t, "the action to be signed", func() bool { return must(box.Action(ctx, sent.ID, 0, true))(t).Status != sandbox.StatusQueued })

	assert.Equal(t, []string{sent.ID}, must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)[0].MayStillLand)
	release()
	box.Refused(t, teststack.Withdraw(3), sandbox.CodePaused)
	assert.Equal(t, sandbox.StatusLanded, must(box.Owned.ActJSON(ctx, []byte(teststack.Withdraw(4)), client.ActOptions{}))(t).Status)
}

func TestOwnerLog_SaysWhoDidWhat(t *testing.T) {
	t.Parallel()
	box, ctx := sharedStack(t).NewSandbox(t, baseline, 0), t.Context()
	for range 2 {
		must(box.Owned.Grant(ctx, box.AgentName, sandbox.GrantTerms{}))(t)
		must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	}
	require.NoError(t, box.Owned.Revoke(ctx, box.AgentName))
	must(box.Owner.RotateKey(ctx, box.AgentName, sandbox.KeySpec{}))(t)

	var lines []string
	for _, event := range everything(t, func(cursor string) (*sandbox.Page[sandbox.OwnerEvent], error) {
		return box.Owner.Log(ctx, sandbox.LogQuery{Cursor: cursor, Limit: 3})
	}) {
		assert.Equal(t, box.Owner.Address.String(), event.Actor)
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s", event.Operation, event.SandboxName, event.AgentName, event.Detail))
	}
	assert.Equal(t, []string{"agent.rotate||agent-1|", "grant.revoke|sandbox-1|agent-1|", "sandbox.pause|sandbox-1||", "grant.set|sandbox-1|agent-1|read only"}, lines[:4])
	assert.ElementsMatch(t, []string{
		"sandbox.create|sandbox-1||", "rules.sign|sandbox-1||revision 1", "agent.create||agent-1|", "grant.set|sandbox-1|agent-1|invoke, withdraw",
	}, lines[4:])
	assert.Len(t, must(box.Owner.Log(ctx, sandbox.LogQuery{Sandbox: box.Name}))(t).Items, 6)
}

func TestHistory_FiltersAsPeopleType(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	sibling := box.Owner.NewSandbox(t, "", 0)
	must(sibling.Owned.SetLabels(ctx, "idle"))(t)
	mint := must(stack.Chain.CreateMint(localnet.MintOptions{}))(t)
	must(stack.Chain.MintTo(mint, box.Wallet, 9))(t)

	paid := box.Land(t, teststack.Transfer(box.Owner.Address, 1000)).ID
	theft := box.Refused(t, teststack.Transfer(solana.NewWallet().PublicKey(), sol/2), sandbox.CodeDestinationNotAllowed).ActionID
	early := sibling.Refused(t, "{}", sandbox.CodeRequestInvalid).ActionID
	tokens := must(box.Owned.Act(ctx, sandbox.Action{Action: "withdraw", Args: sandbox.Args{Mint: mint.String(), Amount: &sandbox.Quantity{All: true}}}, client.ActOptions{}))(t).ID

	for _, c := range []struct {
		query sandbox.HistoryQuery
		want  []string
	}{
		{sandbox.HistoryQuery{Since: "24H"}, []string{tokens, early, theft, paid}},
		{sandbox.HistoryQuery{Since: "2999-01-01"}, nil},
		{sandbox.HistoryQuery{Status: "Landed"}, []string{tokens, paid}},
		{sandbox.HistoryQuery{Program: "system", Status: "rejected"}, []string{theft}},
		{sandbox.HistoryQuery{Program: solana.TokenProgramID.String()}, []string{tokens}},
		{sandbox.HistoryQuery{Mint: mint.String()}, []string{tokens}},
		{sandbox.HistoryQuery{Agent: box.AgentName}, []string{theft, paid}},
		{sandbox.HistoryQuery{Labels: []string{"IDLE"}}, []string{early}},
		{sandbox.HistoryQuery{Until: "24H"}, nil},
		{sandbox.HistoryQuery{Until: must(box.Owned.Action(ctx, theft, 0, false))(t).CreatedAt.Format(time.RFC3339Nano)}, []string{paid}},
		{sandbox.HistoryQuery{Actions: []string{"Withdraw", " invalid"}}, []string{tokens, early}},
		{sandbox.HistoryQuery{ByOwner: true}, []string{tokens}},
	} {
		var got []string
		c.query.Limit = 1
		for record, err := range box.Owner.History(ctx, c.query) {
			require.NoError(t, err)
			assert.NotEmpty(t, record.SandboxName)
			got = append(got, record.ID)
		}
		assert.Equal(t, c.want, got, "%+v", c.query)
	}
	assert.Len(t, must(box.HistoryPage(ctx, sandbox.HistoryQuery{}))(t).Items, 3)
	for cause, query := range map[string]sandbox.HistoryQuery{
		`action: "buy"`: {Actions: []string{"buy"}}, `until: "soon"`: {Until: "soon"}, "byOwner": {ByOwner: true, Agent: box.AgentName},
	} {
		_, err := box.HistoryPage(ctx, query)
		assert.ErrorContains(t, err, cause)
	}
}
