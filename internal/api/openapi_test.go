package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

type specBody struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema json.RawMessage }
}

type operation struct {
	method, path string
	succeeded    bool

	OperationID string
	Security    []any
	RequestBody specBody
	Responses   map[string]specBody
}

// spec checks, as a client's transport, every request and response against the server's own document.
type spec struct {
	t          *testing.T
	operations []*operation
	streams    []func()
	resolved   *jsonschema.Resolved

	Paths      map[string]map[string]*operation
	Components struct {
		Schemas   json.RawMessage
		Responses map[string]specBody
	}
}

func readSpec(t *testing.T, url string) *spec {
	t.Helper()
	document := send(t, "GET", url+"/openapi.json", "", "")
	document.body = bytes.ReplaceAll(document.body, []byte("#/components/schemas/"), []byte("#/$defs/"))
	s := decoded[*spec](t, document, http.StatusOK)
	s.t = t
	for template, methods := range s.Paths {
		for method, op := range methods {
			op.method, op.path = strings.ToUpper(method), template
			s.operations = append(s.operations, op)
		}
	}
	return s
}

// compile resolves every body's schema at once, each as a property named by its own text.
func (s *spec) compile() {
	bodies := slices.Collect(maps.Values(s.Components.Responses))
	for _, op := range s.operations {
		bodies = slices.AppendSeq(append(bodies, op.RequestBody), maps.Values(op.Responses))
	}
	properties := map[string]json.RawMessage{}
	for _, body := range bodies {
		for _, content := range body.Content {
			properties[string(content.Schema)] = content.Schema
		}
	}
	var root jsonschema.Schema
	text := must(json.Marshal(map[string]any{"$defs": s.Components.Schemas, "properties": properties, "additionalProperties": false}))(s.t)
	require.NoError(s.t, json.Unmarshal(text, &root))
	s.resolved = must(root.Resolve(nil))(s.t)
}

func (s *spec) validate(schema json.RawMessage, data []byte) error {
	var value any
	require.NoError(s.t, json.Unmarshal(data, &value))
	return s.resolved.Validate(map[string]any{string(schema): value})
}

func (s *spec) find(request *http.Request) *operation {
	for _, op := range s.operations {
		if matches, _ := path.Match(pathParameter.ReplaceAllString(op.path, "*"), request.URL.EscapedPath()); matches && op.method == request.Method {
			return op
		}
	}
	require.FailNow(s.t, "the document lacks a route", "%s %s", request.Method, request.URL.Path)
	return nil
}

func (s *spec) RoundTrip(request *http.Request) (*http.Response, error) {
	op := s.find(request)
	var sent []byte
	if request.ContentLength > 0 {
		sent = must(io.ReadAll(request.Body))(s.t)
		request = request.Clone(request.Context())
		request.Body = io.NopCloser(bytes.NewReader(sent))
	}
	response := must(http.DefaultTransport.RoundTrip(request))(s.t)
	described, ok := op.Responses[strconv.Itoa(response.StatusCode)]
	require.True(s.t, ok, "%s does not describe status %d", op.OperationID, response.StatusCode)
	if described.Ref != "" {
		described = s.Components.Responses[strings.TrimPrefix(described.Ref, "#/components/responses/")]
	} else if op.succeeded = true; request.ContentLength > 0 {
		assert.NoError(s.t, s.validate(op.RequestBody.Content["application/json"].Schema, sent), "%s: %s", op.OperationID, sent)
	}
	if response.StatusCode == http.StatusNoContent {
		return response, nil
	}
	content, ok := described.Content[response.Header.Get("Content-Type")]
	require.True(s.t, ok, "%s does not describe %q", op.OperationID, response.Header.Get("Content-Type"))
	if response.Header.Get("Content-Type") == "text/event-stream" {
		s.watch(op, response, content.Schema)
		return response, nil
	}
	body := must(io.ReadAll(response.Body))(s.t)
	require.NoError(s.t, response.Body.Close())
	assert.NoError(s.t, s.validate(content.Schema, body), "%s: %s", op.OperationID, body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (s *spec) watch(op *operation, response *http.Response, schema json.RawMessage) {
	var read bytes.Buffer
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(response.Body, &read), response.Body}
	s.streams = append(s.streams, func() {
		events := regexp.MustCompile(`event: (\w+)\ndata: (.*)\n\n`).FindAllStringSubmatch(read.String(), -1)
		assert.NotEmpty(s.t, events, op.OperationID)
		for _, event := range events {
			assert.NoError(s.t, s.validate(schema, fmt.Appendf(nil, `[{"event": %q, "data": %s}]`, event[1], event[2])), "%s: %s", op.OperationID, event[2])
		}
	})
}

func TestOpenAPI_HoldsEveryRouteToItsDescription(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	s := readSpec(t, stack.APIURL)
	s.compile()
	checked := client.WithHTTPClient(&http.Client{Transport: s})
	key := stack.NewOwner(t).Key
	owner := must(client.NewOwner(stack.APIURL, key, checked))(t)
	fleetStream := must(owner.Stream(ctx))(t)

	must(owner.CreateSandbox(ctx, sandbox.Spec{Name: "tour"}))(t)
	must(owner.EnsureSandboxes(ctx, []sandbox.Spec{{Name: "tour", Labels: []string{"a"}}}))(t)
	owned := owner.Sandbox("tour")
	wallet := solana.MustPublicKeyFromBase58(must(owned.WaitProvisioned(ctx))(t).WalletAddress)
	assert.Len(t, must(owner.RecordDeposit(ctx, must(stack.Chain.Airdrop(wallet, sol))(t).String()))(t), 1)
	mint, _ := giveTokens(t, stack, wallet, false, 5, nil)
	must(owned.SetRules(ctx, []byte(teststack.PumpRules)))(t)
	must(owner.CreateAgent(ctx, sandbox.AgentSpec{Name: "guide"}))(t)
	agent := must(client.New(stack.APIURL, must(owner.RotateKey(ctx, "guide", sandbox.KeySpec{}))(t).Key, checked))(t)
	must(owned.Grant(ctx, "guide", sandbox.GrantTerms{Actions: []string{"invoke", "withdraw"}, ExpiresAt: new(time.Now().Add(time.Hour))}))(t)
	must(agent.Sandboxes(ctx, sandbox.ListQuery{}))(t)
	must(agent.Mints(ctx, mint.String()))(t)
	must(owner.Mints(ctx, mint.String()))(t)
	tourSandbox(t, agent.Sandbox("tour"), wallet, mint)
	withdrawal := *must(sandbox.ParseAction([]byte(teststack.Withdraw(5))))(t)
	require.NoError(t, agent.ActMany(ctx, []client.BatchAction{{Sandbox: "tour", Request: withdrawal}, {Sandbox: "none", Request: withdrawal}}, 0)[0].Err)
	tourSandbox(t, owned.Sandbox, wallet, mint)
	coin := must(stack.Chain.CreateCoin(localnet.CoinOptions{}))(t).String()
	for _, box := range []*client.Sandbox{agent.Sandbox("tour"), owned.Sandbox} {
		assert.Positive(t, must(box.Quote(ctx, sandbox.Args{From: coin, To: "sol", Amount: &sandbox.Quantity{Amount: 1e12}}))(t).AmountOut)
		assert.Equal(t, sandbox.CodeIntentInvalid, refused(box.Quote(ctx, sandbox.Args{From: coin})).Code)
		assert.Equal(t, "Pump.fun", must(box.Token(ctx, coin))(t).Venues[0].Venue)
		assert.Equal(t, sandbox.CodeNotFound, refused(box.Token(ctx, wallet.String())).Code)
	}
	tourApprovals(t, owner, agent.Sandbox("tour"), key.PublicKey())
	tourOwner(t, owner, owned, stack.APIURL)
	tourRoles(t, owner, key)
	require.NoError(t, owner.SignOut(ctx))
	assert.Equal(t, sandbox.CodeUnauthorized, streamEnd(fleetStream).Code)

	for _, check := range s.streams {
		check()
	}
	for _, op := range s.operations {
		assert.True(t, op.succeeded, "the tour leaves out %s", op.OperationID)
	}
	require.Error(t, s.validate(s.Components.Responses["Refusal404"].Content["application/json"].Schema,
		[]byte(`{"code": "sandbox-paused", "error": "", "hint": "", "retryable": false}`)), "the check can fail")
}

func tourSandbox(t *testing.T, box *client.Sandbox, wallet, mint solana.PublicKey) {
	t.Helper()
	ctx := teststack.Context(t)
	stream, account := must(box.Stream(ctx))(t), must(box.StreamAccount(ctx, wallet.String()))(t)
	defer stream.Close()
	defer account.Close()
	must(account.Next())(t)

	assert.True(t, must(box.PreviewJSON(ctx, []byte(teststack.Withdraw(5))))(t).Pass)
	record := must(box.ActJSON(ctx, []byte(teststack.Withdraw(5)), client.ActOptions{Wait: client.NoWait}))(t)
	awaitDone(t, stream, record.ID)
	must(box.Action(ctx, record.ID, 0, true))(t)
	must(box.ActionByKey(ctx, record.IdempotencyKey))(t)
	assert.Equal(t, sandbox.CodeInsufficientFunds, refused(box.ActJSON(ctx, []byte(teststack.Withdraw(2*sol)), client.ActOptions{})).Code)
	assert.Equal(t, sandbox.CodeRequestInvalid, refused(box.ActJSON(ctx, []byte("{"), client.ActOptions{})).Code)
	must(box.HistoryPage(ctx, sandbox.HistoryQuery{Limit: 3, IncludeRaw: true}))(t)
	must(box.Status(ctx))(t)
	must(box.Rules(ctx, sandbox.DetailFull))(t)
	assert.Len(t, must(box.Holdings(ctx, true))(t).Tokens, 1)
	assert.NotEmpty(t, must(box.Balances(ctx, "1h"))(t))
	assert.NotEmpty(t, must(box.Reads(ctx))(t).Programs)
	must(box.Account(ctx, must(box.Derive(ctx, sandbox.DeriveRequest{Mint: mint.String()}))(t).Address))(t)
	must(box.FindAccounts(ctx, sandbox.AccountQuery{Program: "pump.fun", Type: "BondingCurve", Where: map[string]string{"complete": "true"}}))(t)
	assert.Equal(t, sandbox.CodeReadOutOfScope, refused(box.FindAccounts(ctx, sandbox.AccountQuery{Program: "Kamino Lending", Type: "Reserve"})).Code)
}

func tourApprovals(t *testing.T, owner *client.Owner, box *client.Sandbox, payee solana.PublicKey) {
	t.Helper()
	ctx := teststack.Context(t)
	must(owner.Sandbox("tour").SetRules(ctx, []byte(`{"version": 3, "programs": [], "transferAllowlist": [], "approval": {"aboveLamports": "1"}}`)))(t)
	hold := func() string {
		return must(box.ActJSON(ctx, []byte(teststack.Transfer(payee, 5)), client.ActOptions{ReturnHeld: true}))(t).ID
	}
	must(owner.Deny(ctx, hold(), "no"))(t)
	approved := must(owner.Approve(ctx, must(owner.DraftApproval(ctx, hold()))(t)))(t)
	assert.Equal(t, sandbox.StatusLanded, must(box.Action(ctx, approved.ID, time.Minute, false))(t).Status)
}

func tourOwner(t *testing.T, owner *client.Owner, owned *client.OwnedSandbox, hookURL string) {
	t.Helper()
	ctx := teststack.Context(t)
	must(owner.Session(ctx))(t)
	assert.NotNil(t, must(owner.Sandboxes(ctx, sandbox.ListQuery{}))(t).Items[0].SnapshotLamports)
	must(owned.SetLabels(ctx, "b"))(t)
	must(owned.Revisions(ctx, "", 0))(t)
	must(owned.Revision(ctx, 1))(t)
	assert.NotEmpty(t, must(owner.Programs(ctx))(t))
	must(owner.Agents(ctx, "", 0))(t)
	assert.Len(t, must(owner.Grants(ctx, sandbox.GrantQuery{Sandbox: "tour", Agent: "guide"}))(t).Items, 1)
	assert.Equal(t, 1, must(owner.Holdings(ctx, "b"))(t).Sandboxes)
	assert.Zero(t, must(owner.Holdings(ctx, "a"))(t).Sandboxes)
	must(owner.HistoryPage(ctx, sandbox.HistoryQuery{}))(t)
	assert.NotEmpty(t, must(owner.Report(ctx, sandbox.ReportQuery{From: "1h", By: "mint"}))(t).Rows)
	must(owner.NearLimits(ctx))(t)
	hook := must(owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: hookURL, Events: []string{"landing.violation"}}))(t)
	assert.Empty(t, must(owner.Webhooks(ctx))(t)[0].Secret)
	require.NoError(t, owner.DeleteWebhook(ctx, hook.ID))
	must(owner.SetBudget(ctx, "desk", sandbox.BudgetTerms{Labels: []string{"b"}, Lamports: new(sandbox.Amount(sol)), WindowSeconds: 60}))(t)
	assert.Equal(t, 1, must(owner.Budgets(ctx))(t)[0].Sandboxes)
	require.NoError(t, owner.RemoveBudget(ctx, "desk"))
	must(owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	must(owner.PauseExitsOnly(ctx, sandbox.Selection{All: true}))(t)
	must(owner.Liquidate(ctx, sandbox.LiquidationRequest{Selection: sandbox.Selection{All: true}}, client.ActOptions{}))(t)
	must(owner.Resume(ctx, sandbox.Selection{All: true}))(t)
	require.NoError(t, owned.Revoke(ctx, "guide"))
	must(owned.Sweep(ctx, client.ActOptions{}))(t)
	must(owner.Log(ctx, sandbox.LogQuery{}))(t)
	assert.Empty(t, must(owner.Verify(ctx, must(owner.Session(ctx))(t).OwnerAddress, sandbox.AuditPin{}))(t).Findings)
	unused := owner.Sandbox(must(owner.CreateSandbox(ctx, sandbox.Spec{Name: "unused"}))(t).ID)
	must(unused.WaitProvisioned(ctx))(t)
	assert.Empty(t, must(unused.Reconcile(ctx))(t).Findings)
}
