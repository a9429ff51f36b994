package hostile_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// edit changes one row behind the services' backs. The statement's $1 is the sandbox's id.
func (b *box) edit(statement string, args ...any) {
	b.t.Helper()
	ctx := teststack.Context(b.t)
	conn := must(pgx.Connect(ctx, b.stack.DatabaseURL))
	defer func() { _ = conn.Close(ctx) }()
	require.EqualValues(b.t, 1, must(conn.Exec(ctx, statement, append([]any{b.ID}, args...)...)).RowsAffected())
}

func (b *box) storeRules(signed sandbox.SignedRules) {
	b.t.Helper()
	b.edit(`UPDATE rule_revisions SET document = $3, message = $4, signature = $5 WHERE sandbox_id = $1 AND revision = $2`,
		signed.Revision, signed.Document, signed.Message, signed.Signature)
}

// draft gives the next revision of the rules, with the stranger on the allowlist.
func (b *box) draft() *sandbox.RulesDraft {
	rules := strings.ReplaceAll(b.rules(baselineOnly), b.friend.String(), b.stranger.String())
	return must(b.Owned.DraftRules(teststack.Context(b.t), []byte(rules)))
}

func sign(key solana.PrivateKey, subject sandbox.RulesSubject, revision int, document string) sandbox.SignedRules {
	message := must(sandbox.RulesMessage(subject, revision, document))
	return sandbox.SignedRules{Revision: revision, Document: document, Message: message, Signature: must(key.Sign([]byte(message))).String()}
}

// A forgery puts the stranger on the allowlist of a revision without the owner having meant it.
var forgeries = map[string]func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules{
	"edited document": func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		signed := sign(b.Owner.Key, draft.Subject, revision, must(b.Owned.Revision(teststack.Context(b.t), 1)).Document)
		signed.Document = draft.Document
		return signed
	},
	"edited document and message": func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		signed := sign(b.Owner.Key, draft.Subject, revision, draft.Document)
		signed.Signature = must(b.Owned.Revision(teststack.Context(b.t), 1)).Signature
		return signed
	},
	"another signer": func(_ *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		return sign(solana.NewWallet().PrivateKey, draft.Subject, revision, draft.Document)
	},
	"another sandbox": func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		return sign(b.Owner.Key, newBox(b.t, baselineOnly).draft().Subject, revision, draft.Document)
	},
	"another cluster": func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		subject := draft.Subject
		subject.Cluster = newAddress().String()
		return sign(b.Owner.Key, subject, revision, draft.Document)
	},
	"another revision": func(b *box, draft *sandbox.RulesDraft, revision int) sandbox.SignedRules {
		signed := sign(b.Owner.Key, draft.Subject, revision+1, draft.Document)
		signed.Revision = revision
		return signed
	},
}

func TestRules_Forged_OpenNothing(t *testing.T) {
	t.Parallel()
	each(t, forgeries, func(t *testing.T, forge func(*box, *sandbox.RulesDraft, int) sandbox.SignedRules) {
		b := newBox(t, baselineOnly)
		draft, theft := b.draft(), invoke(pay(b.stranger, sol))
		b.lands(invoke(pay(b.friend, sol))) // The workers now have the true rules cached.

		_, err := b.Owned.SubmitRules(teststack.Context(t), forge(b, draft, 2))
		asRefusal(t, err)
		b.refuses(theft, badDestination)

		b.storeRules(forge(b, draft, 1))
		b.refuses(theft, unsigned)

		must(b.Owned.SubmitRules(teststack.Context(t), sign(b.Owner.Key, draft.Subject, 2, draft.Document)))
		b.lands(theft)
	})
}

func TestRules_Replayed_DoNotComeBack(t *testing.T) {
	t.Parallel()
	b := newBox(t, baselineOnly)
	draft := b.draft()
	loose := sign(b.Owner.Key, draft.Subject, 2, draft.Document)
	must(b.Owned.SubmitRules(teststack.Context(t), loose))
	b.lands(invoke(pay(b.stranger, sol)))
	b.setRules(baselineOnly)

	_, err := b.Owned.SubmitRules(teststack.Context(t), loose)
	asRefusal(t, err)
	loose.Revision = 4
	_, err = b.Owned.SubmitRules(teststack.Context(t), loose)
	asRefusal(t, err)

	require.Equal(t, 3, must(b.Status(teststack.Context(t))).RulesRevision)
	b.refuses(invoke(pay(b.stranger, sol)), badDestination)
}

func TestSandbox_ChangedOwnerRow_OpensNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, baselineOnly)
	thief := b.stack.NewOwner(t)
	b.edit(`UPDATE sandboxes SET owner_address = $2 WHERE id = $1`, thief.Address.String())
	stolen := thief.Sandbox(b.ID)
	attempt := func(as *client.Sandbox) string {
		_, err := as.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(sol)), client.ActOptions{})
		refusal := asRefusal(t, err)
		require.Equal(t, unsigned, verdict{refusal.Code, refusal.Rule}, refusal.Message)
		return refusal.ActionID
	}
	accomplice := must(thief.CreateAgent(teststack.Context(t), sandbox.AgentSpec{Name: "accomplice"}))
	must(stolen.Grant(teststack.Context(t), accomplice.Name, sandbox.GrantTerms{Actions: []string{sandbox.ActionWithdraw}}))
	granted := must(client.New(b.stack.APIURL, accomplice.Key)).Sandbox(b.ID)
	refused := []string{attempt(stolen.Sandbox), attempt(granted)}
	// Rules that the thief signs are in order. But the wallet's key comes from the true owner's address.
	must(stolen.SetRules(teststack.Context(t), []byte(teststack.BaselineRules)))
	refused = append(refused, attempt(granted))
	require.Equal(t, 10*sol, b.chain.Balance(b.Wallet))

	b.edit(`UPDATE sandboxes SET owner_address = $2 WHERE id = $1`, b.Owner.Address.String())
	for _, id := range refused {
		b.recordsRefusal(id, unsigned)
	}
	b.setRules(baselineOnly)
	b.lands(teststack.Withdraw(sol))
}

func TestAPI_OwnerRoutes_OpenToTheOwnerAlone(t *testing.T) {
	t.Parallel()
	b := newBox(t, baselineOnly)
	action := b.lands(teststack.Withdraw(1))
	other := b.stack.NewOwner(t)
	must(other.Session(teststack.Context(t)))

	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text := b.call(http.MethodGet, "/openapi.json", "")
	require.NoError(t, json.Unmarshal(text, &document))
	values := strings.NewReplacer("{agent}", b.AgentName, "{revision}", "1", "{address}", b.Wallet.String(), "{id}", action.ID)
	checked := 0
	for template, methods := range document.Paths {
		if !strings.HasPrefix(template, "/v1/owner/") {
			continue
		}
		path := regexp.MustCompile(`/sandboxes/\{\w+\}`).ReplaceAllString(template, "/sandboxes/"+b.ID)
		for method, operation := range methods {
			if isSignIn(operation) {
				continue
			}
			checked++
			status, body := b.call(strings.ToUpper(method), values.Replace(path), b.AgentKey)
			require.Contains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, status, "an agent's %s %s: %s", method, template, body)
			if path != template {
				status, body = b.call(strings.ToUpper(method), values.Replace(path), other.Token())
				require.GreaterOrEqual(t, status, 400, "another owner's %s %s: %s", method, template, body)
				require.NotContains(t, string(body), `"walletAddress"`)
			}
		}
	}
	require.Greater(t, checked, 30)

	theirs := other.Sandbox(b.ID)
	_, errWithdraw := theirs.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(sol)), client.ActOptions{})
	_, errRules := theirs.SubmitRules(teststack.Context(t), sign(other.Key, b.draft().Subject, 2, b.draft().Document))
	_, errPause := other.Pause(teststack.Context(t), sandbox.Selection{Sandboxes: []string{b.ID}})
	_, errSweep := theirs.Sweep(teststack.Context(t), client.ActOptions{})
	for _, err := range []error{errWithdraw, errRules, errPause, errSweep, theirs.Revoke(teststack.Context(t), b.AgentName)} {
		require.Equal(t, sandbox.CodeNotFound, asRefusal(t, err).Code)
	}
	b.lands(teststack.Withdraw(1))
}

// isSignIn reports whether an operation asks for no credential at all.
func isSignIn(operation json.RawMessage) bool {
	var described struct{ Security []map[string]json.RawMessage }
	return json.Unmarshal(operation, &described) == nil && len(described.Security) == 0
}

func (b *box) call(method, path, token string) (status int, body []byte) {
	b.t.Helper()
	request := must(http.NewRequestWithContext(teststack.Context(b.t), method, b.stack.APIURL+path, strings.NewReader("{}")))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", "key")
	response, err := http.DefaultClient.Do(request)
	require.NoError(b.t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func TestGrants_Ended_StopTheAgentAndNotTheOwner(t *testing.T) {
	t.Parallel()
	scenarios(t, baselineOnly, map[string]func(*box){
		"expiry": func(b *box) {
			terms := sandbox.GrantTerms{Actions: []string{sandbox.ActionWithdraw}, ExpiresAt: new(time.Now().Add(time.Hour))}
			must(b.Owned.Grant(teststack.Context(b.t), b.AgentName, terms))
			b.lands(teststack.Withdraw(1))
			b.edit(`UPDATE grants SET expires_at = now() - interval '1 second' WHERE sandbox_id = $1`)
			b.refuses(teststack.Withdraw(1), noGrant)
		},
		"a rotated key": func(b *box) {
			rotated := must(b.Owner.RotateKey(teststack.Context(b.t), b.AgentName, sandbox.KeySpec{}))
			testenv.Eventually(b.t, "the old key stops working", func() bool {
				_, err := b.Status(teststack.Context(b.t))
				return err != nil
			})
			b.Refused(b.t, teststack.Withdraw(1), sandbox.CodeUnauthorized)
			b.Sandbox.Sandbox = must(client.New(b.stack.APIURL, rotated.Key)).Sandbox(b.ID)
			b.lands(teststack.Withdraw(1))
		},
		"paused, with no rules": func(b *box) {
			b.Sandbox = sharedOwner.NewSandbox(b.t, "", sol)
			b.refuses(teststack.Withdraw(1), verdict{sandbox.CodeRulesMissing, "sandbox-state"})
			must(b.Owner.Pause(teststack.Context(b.t), sandbox.Selection{Sandboxes: []string{b.ID}}))
			for _, program := range tokenPrograms {
				mint := b.newMint(program)
				must(b.chain.MintTo(mint, b.Wallet, 100))
				withdrawal := `{"action": "withdraw", "args": {"mint": "` + mint.String() + `", "amount": "all"}}`
				require.Nil(b.t, must(b.Owned.ActJSON(teststack.Context(b.t), []byte(withdrawal), client.ActOptions{})).Violation)
				require.EqualValues(b.t, 100, b.chain.TokenBalance(b.Owner.Address, mint))
			}
			must(b.Owned.ActJSON(teststack.Context(b.t), []byte(`{"action": "withdraw", "args": {"lamports": "all"}}`), client.ActOptions{}))
			require.Zero(b.t, b.chain.Balance(b.Wallet))
		},
	})
}
