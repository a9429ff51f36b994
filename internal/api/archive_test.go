package api_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestArchive_RetiresAnEmptySandboxAndKeepsItsHistory(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, baseline, sol)
	owner, live := box.Owner, box.Owner.NewSandbox(t, "", 0)
	record := box.Land(t, teststack.Withdraw(1000))
	giveTokens(t, stack, box.Wallet, false, 5, nil)
	assert.Contains(t, refused(box.Owned.Archive(ctx, true)).Message, "is not empty")
	must(box.Owned.Sweep(ctx, client.ActOptions{}))(t)
	require.True(t, must(box.Owned.Archive(ctx, false))(t).Archived)

	listed := must(owner.Sandboxes(ctx, sandbox.ListQuery{}))(t).Items
	require.Len(t, listed, 1)
	assert.Equal(t, live.ID, listed[0].ID)
	assert.Equal(t, box.ID, must(owner.Sandboxes(ctx, sandbox.ListQuery{Archived: true}))(t).Items[0].ID)
	assert.Equal(t, 1, must(owner.Holdings(ctx))(t).Sandboxes)
	assert.Empty(t, must(box.Agent.Sandboxes(ctx, sandbox.ListQuery{}))(t).Items)
	assert.Equal(t, sandbox.StatusLanded, must(box.Owned.Action(ctx, record.ID, 0, false))(t).Status)

	assert.Len(t, must(owner.Resume(ctx, sandbox.Selection{All: true}))(t), 1)
	must(owner.EnsureSandboxes(ctx, []sandbox.Spec{{Name: box.Name}}))(t)
	for _, refusal := range []*sandbox.Refusal{
		refused(owner.Resume(ctx, sandbox.Selection{Sandboxes: []string{box.Name}})), refused(owner.CreateSandbox(ctx, sandbox.Spec{Name: box.Name})),
		refused(box.Owned.Grant(ctx, box.AgentName, sandbox.GrantTerms{})), refused(box.Owned.SetRules(ctx, []byte(cappedRules))),
	} {
		assert.Contains(t, refusal.Message, "is archived")
	}
	assert.True(t, must(box.Owned.Status(ctx))(t).Archived)

	// Anyone can still send to it, and the way out stays open.
	must(stack.Chain.Airdrop(box.Wallet, sol))(t)
	must(box.Owned.Sweep(ctx, client.ActOptions{}))(t)
	assert.Zero(t, stack.Chain.Balance(box.Wallet))

	back := must(box.Owned.Unarchive(ctx))(t)
	assert.Equal(t, []any{false, sandbox.StatePaused}, []any{back.Archived, back.Status})
	box.Refused(t, teststack.Withdraw(1), sandbox.CodeGrantMissing)
}

func TestArchive_NoGrantThatRacesItSurvives(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, "", 0)
	owner, other := box.Owner, box.Owner.NewSandbox(t, "", 0)
	var granting sync.WaitGroup
	for _, pair := range [][2]string{{box.ID, other.AgentName}, {other.ID, box.AgentName}} {
		for range 3 {
			granting.Go(func() {
				var err error
				for err == nil {
					_, err = owner.Sandbox(pair[0]).Grant(ctx, pair[1], sandbox.GrantTerms{})
				}
				assert.ErrorContains(t, err, "is archived")
			})
		}
	}
	must(owner.ArchiveAgent(ctx, box.AgentName))(t)
	must(box.Owned.Archive(ctx, false))(t)
	granting.Wait()

	grants := must(owner.Grants(ctx, sandbox.GrantQuery{}))(t).Items
	require.Len(t, grants, 1)
	assert.Equal(t, []string{other.ID, other.AgentName}, []string{grants[0].SandboxID, grants[0].AgentName})
	assert.Equal(t, sandbox.CodeUnauthorized, refused(box.Agent.Sandboxes(ctx, sandbox.ListQuery{})).Code)
	assert.Len(t, must(owner.Agents(ctx, "", 0))(t).Items, 1)
	assert.Contains(t, refused(owner.RotateKey(ctx, box.AgentName, sandbox.KeySpec{})).Message, "is archived")
	assert.Contains(t, refused(owner.CreateAgent(ctx, sandbox.AgentSpec{Name: box.AgentName, Key: box.AgentKey})).Message, "is archived")
}
