package api_test

import (
	"net/http"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// ledger signs nothing but an off-chain envelope.
type ledger struct{ solana.PrivateKey }

func (l ledger) Sign(message []byte) (solana.Signature, error) {
	return l.PrivateKey.Sign(client.OffchainEnvelope(l.PublicKey(), message))
}

func signedSet(t *testing.T, owner *client.Owner, signer client.Signer, request sandbox.RulesSetRequest) sandbox.SignedRulesSet {
	t.Helper()
	draft := must(owner.DraftRulesSet(t.Context(), request))(t)
	signature := must(signer.Sign([]byte(draft.Message)))(t)
	return sandbox.SignedRulesSet{Document: draft.Document, Message: draft.Message, Signature: signature.String(), Sandboxes: draft.Sandboxes}
}

func TestRulesSet_OneEnvelopeBindsEverySandboxOrNone(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	hot := stack.NewOwner(t)
	first, second, outside := hot.NewSandbox(t, "", sol), hot.NewSandbox(t, baseline, sol), hot.NewSandbox(t, "", 0)
	wallet := ledger{hot.Key}
	owner := must(client.NewOwner(stack.APIURL, wallet))(t)
	const tight = `{"version": 3, "programs": [], "transferAllowlist": [], "limits": {"perActionLamports": "250000000"}}`
	request := sandbox.RulesSetRequest{Selection: sandbox.Selection{Sandboxes: []string{first.Name, second.Name}}, Rules: tight, ShowLimits: true}

	stale := signedSet(t, owner, wallet, request)
	assert.Contains(t, stale.Message, "\nSandboxes: 2\n")
	assert.Contains(t, stale.Message, "limits.perActionLamports: 0.25 SOL")
	must(owner.Sandbox(second.ID).SetRules(ctx, []byte(cappedRules)))(t)
	assert.Contains(t, refused(owner.SubmitRulesSet(ctx, stale)).Message, "No sandbox was changed")
	assert.Zero(t, must(first.Owned.Status(ctx))(t).RulesRevision)

	set := signedSet(t, owner, wallet, request)
	for name, members := range map[string][]sandbox.RulesSetMember{
		"one fewer":        set.Sandboxes[:1],
		"one more":         {set.Sandboxes[0], set.Sandboxes[1], {ID: outside.ID, Revision: 1}},
		"another sandbox":  {set.Sandboxes[0], {ID: outside.ID, Revision: set.Sandboxes[1].Revision}},
		"another revision": {set.Sandboxes[0], {ID: set.Sandboxes[1].ID, Revision: set.Sandboxes[1].Revision + 1}},
	} {
		changed := set
		changed.Sandboxes = members
		assert.Equal(t, sandbox.CodeRulesUnsigned, refused(owner.SubmitRulesSet(ctx, changed)).Code, name)
	}
	assert.Equal(t, sandbox.CodeRulesUnsigned, refused(owner.SubmitRulesSet(ctx, signedSet(t, owner, solana.NewWallet().PrivateKey, request))).Code)

	require.Len(t, must(owner.SubmitRulesSet(ctx, set))(t), 2)
	must(owner.SubmitRulesSet(ctx, set))(t)
	for box, revision := range map[*teststack.Sandbox]int{first: 1, second: 3} {
		assert.Equal(t, revision, must(box.Status(ctx))(t).RulesRevision)
		box.Land(t, teststack.Transfer(hot.Address, sol/10))
		box.Refused(t, teststack.Transfer(hot.Address, sol/2), sandbox.CodeLimitPerAction)
	}

	// A worker checks the proof too: a row copied to a sandbox outside the set signs nothing.
	db := database(t, stack)
	must(db.Exec(ctx, `
		WITH s AS (UPDATE sandboxes SET rules_revision = 1 WHERE id = $2)
		INSERT INTO rule_revisions (sandbox_id, revision, document, message, signature, set_proof)
		SELECT $2, 1, document, message, signature, set_proof FROM rule_revisions WHERE sandbox_id = $1`, first.ID, outside.ID))(t)
	outside.Refused(t, teststack.Transfer(hot.Address, 1), sandbox.CodeRulesUnsigned)
}

func TestDraftRules_ShowsTheLimitsOnRequestAndKeepsItsMessage(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, "", sol)
	url := stack.APIURL + "/v1/owner/sandboxes/" + box.ID + "/rules/draft?showLimits=true"
	draft := decoded[sandbox.RulesDraft](t, send(t, "POST", url, tokenOf(t, box.Owner), cappedRules), http.StatusOK)
	assert.Equal(t, must(sandbox.RulesMessage(draft.Subject, 1, draft.Document))(t), draft.Message)
	assert.Contains(t, draft.MessageWithLimits, "- limits.window: 5 SOL in 3600 s\n")
	assert.Empty(t, must(box.Owned.DraftRules(t.Context(), []byte(cappedRules)))(t).MessageWithLimits)

	signature := must(ledger{box.Owner.Key}.Sign([]byte(draft.MessageWithLimits)))(t)
	must(box.Owned.SubmitRules(t.Context(), sandbox.SignedRules{Revision: 1, Document: draft.Document, Message: draft.MessageWithLimits, Signature: signature.String()}))(t)
	box.Land(t, teststack.Transfer(box.Owner.Address, 1000))
}

// tourRoles is the part of the tour of the API that covers tokens, sets of rules and the archive.
func tourRoles(t *testing.T, owner *client.Owner, key solana.PrivateKey) {
	t.Helper()
	ctx := teststack.Context(t)
	must(owner.CreateToken(ctx, sandbox.OwnerTokenSpec{Name: "desk", Role: sandbox.RoleViewer, Labels: []string{"a"}}))(t)
	assert.Empty(t, must(owner.Tokens(ctx))(t)[0].Token)
	require.NoError(t, owner.RevokeToken(ctx, "desk"))

	must(owner.CreateSandbox(ctx, sandbox.Spec{Name: "spare"}))(t)
	spare := owner.Sandbox("spare")
	must(spare.WaitProvisioned(ctx))(t)
	must(owner.SubmitRulesSet(ctx, signedSet(t, owner, key, sandbox.RulesSetRequest{Selection: sandbox.Selection{Sandboxes: []string{"spare"}}, Rules: baseline})))(t)
	assert.NotNil(t, must(spare.Revision(ctx, 1))(t).Set)
	must(spare.Archive(ctx, false))(t)
	must(spare.Unarchive(ctx))(t)
	must(owner.ArchiveAgent(ctx, "guide"))(t)
	must(owner.UnarchiveAgent(ctx, "guide"))(t)
}
