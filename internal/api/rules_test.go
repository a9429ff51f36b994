package api_test

import (
	"net/http"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func signFor(t *testing.T, key solana.PrivateKey, subject sandbox.RulesSubject, revision int, document string) sandbox.SignedRules {
	t.Helper()
	message := must(sandbox.RulesMessage(subject, revision, document))(t)
	return sandbox.SignedRules{Revision: revision, Document: document, Message: message, Signature: must(key.Sign([]byte(message)))(t).String()}
}

func TestSubmitRules_TakesOnlyTheNextRevisionSignedForThisSandbox(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	box := stack.NewSandbox(t, baseline, 0)
	sibling := box.Owner.NewSandbox(t, baseline, 0)
	first := must(box.Owned.Revision(ctx, 1))(t)
	assert.True(t, must(box.Owned.DraftRules(ctx, []byte(baseline)))(t).Unchanged)

	draft := must(box.Owned.DraftRules(ctx, []byte("\ufeff"+cappedRules)))(t)
	assert.NotEmpty(t, draft.Changes)
	otherCluster := draft.Subject
	otherCluster.Cluster = solana.Hash{1}.String()
	swapped := signFor(t, box.Owner.Key, draft.Subject, 2, draft.Document)
	swapped.Document = first.Document
	for name, signed := range map[string]sandbox.SignedRules{
		"another wallet":   signFor(t, solana.NewWallet().PrivateKey, draft.Subject, 2, draft.Document),
		"another cluster":  signFor(t, box.Owner.Key, otherCluster, 2, draft.Document),
		"another sandbox":  signFor(t, box.Owner.Key, must(sibling.Owned.DraftRules(ctx, []byte(cappedRules)))(t).Subject, 2, draft.Document),
		"another document": swapped,
	} {
		assert.Equal(t, sandbox.CodeRulesUnsigned, refused(box.Owned.SubmitRules(ctx, signed)).Code, name)
	}
	for _, revision := range []int{1, 3, 1 << 40} {
		signed := signFor(t, box.Owner.Key, draft.Subject, revision, draft.Document)
		assert.Contains(t, refused(box.Owned.SubmitRules(ctx, signed)).Message, "only revision 2 next")
	}

	honest := signFor(t, box.Owner.Key, draft.Subject, 2, draft.Document)
	second := must(box.Owned.SubmitRules(ctx, honest))(t)
	assert.Equal(t, second, must(box.Owned.SubmitRules(ctx, honest))(t), "a repeat changes nothing")
	assert.Contains(t, refused(box.Owned.SubmitRules(ctx, *first)).Message, "only revision 3 next")

	assert.Equal(t, second, must(box.Rules(ctx, ""))(t).SignedRules)
	newest := must(box.Owned.Revisions(ctx, "", 1))(t)
	assert.Equal(t, []sandbox.SignedRules{*second}, newest.Items)
	assert.Equal(t, sandbox.Page[sandbox.SignedRules]{Items: []sandbox.SignedRules{*first}}, *must(box.Owned.Revisions(ctx, newest.NextCursor, 1))(t))
	assert.NotEmpty(t, must(box.Owned.DraftRules(ctx, []byte(baseline)))(t).Warnings, "dropping a limit loosens the rules")
}

func TestSubmitRules_OfRivalRevisionsOneWins(t *testing.T) {
	t.Parallel()
	box, ctx := sharedStack(t).NewSandbox(t, "", 0), t.Context()
	var rivals errgroup.Group
	outcomes := make([]sandbox.Code, 2)
	for i, rules := range []string{baseline, cappedRules} {
		draft := must(box.Owned.DraftRules(ctx, []byte(rules)))(t)
		signed := signFor(t, box.Owner.Key, draft.Subject, 1, draft.Document)
		rivals.Go(func() error { outcomes[i] = refused(box.Owned.SubmitRules(ctx, signed)).Code; return nil })
	}
	require.NoError(t, rivals.Wait())
	assert.ElementsMatch(t, []sandbox.Code{"no refusal", sandbox.CodeRequestInvalid}, outcomes)
}

func TestRules_EditedInTheDatabaseScopeNothingAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	box := stack.NewSandbox(t, cappedRules, sol)
	must(box.Reads(ctx))(t)
	must(database(t, stack).Exec(ctx, `UPDATE rule_revisions SET document = replace(document, '5000000000', '9000000000') WHERE sandbox_id = $1`, box.ID))(t)

	send(t, "GET", stack.APIURL+"/v1/sandboxes/"+box.ID+"/reads", box.AgentKey, "").refusal(t, http.StatusConflict, sandbox.CodeRulesUnsigned)
	assert.Empty(t, must(box.Owned.Status(ctx))(t).Limits)
	must(box.Owned.SetRules(ctx, []byte(cappedRules)))(t)
	box.Land(t, teststack.Transfer(box.Owner.Address, 1000))
	status := must(box.Status(ctx))(t)
	assert.Equal(t, sandbox.Amount(stack.Chain.Balance(box.Wallet)), *status.BalanceLamports)
	require.NotEmpty(t, status.Limits)
	for _, limit := range status.Limits {
		if limit.Meter == sandbox.MeterOutflow {
			assert.Equal(t, status.BalanceLamports.Plus(sandbox.Amount(4*sol)), limit.Remaining)
		}
	}
}
