package client_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var address = solana.MustPublicKeyFromBase58

// countingKey notes each use of the owner's key.
type countingKey struct {
	solana.PrivateKey
	uses int
}

func (k *countingKey) Sign(message []byte) (solana.Signature, error) {
	k.uses++
	return k.PrivateKey.Sign(message)
}

func TestOwnedSandbox_SignRules_SignsOnlyTheOwnersFile(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	box := stack.NewSandbox(t, "", 0)
	other := box.Owner.NewSandbox(t, "", 0)
	key := &countingKey{PrivateKey: box.Owner.Key}
	owner, err := client.ResumeOwner(stack.APIURL, box.Owner.Token(), key)
	require.NoError(t, err)
	owned := owner.Sandbox(box.Name)
	file := []byte(`{"version": 3, "programs": [{"name": "pump fun", "spendLimit": {"lamports": 1000, "windowSeconds": 60}}]}`)
	honest, err := owned.DraftRules(ctx, file)
	require.NoError(t, err)
	stranger := solana.NewWallet().PublicKey().String()

	type draft = sandbox.RulesDraft
	type rules = sandbox.Rules
	for want, tamper := range map[string]func(*draft, *rules){
		"in transferAllowlist":        func(_ *draft, r *rules) { r.TransferAllowlist = []string{stranger} },
		"in limits":                   func(_ *draft, r *rules) { *r.Limits.MaxNetworkFeeLamports *= 1000 },
		"in tokens":                   func(_ *draft, r *rules) { r.Tokens = []sandbox.TokenRule{{Mint: stranger}} },
		"in programs[0].spendLimit":   func(_ *draft, r *rules) { r.Programs[0].SpendLimit = nil },
		"in programs[0];":             func(_ *draft, r *rules) { r.Programs[0].ProgramID = stranger },
		"in programs":                 func(_ *draft, r *rules) { r.Programs = append(r.Programs, sandbox.ProgramRule{ProgramID: stranger}) },
		"programs[0].instructions al": func(_ *draft, r *rules) { r.Programs[0].Instructions = append(r.Programs[0].Instructions, "withdraw") },
		"programs[0].helpers allows":  func(_ *draft, r *rules) { r.Programs[0].Helpers[0].ProgramID = stranger },
		"programs[0].exits allows":    func(_ *draft, r *rules) { r.Programs[0].Exits[0].Instructions = []string{"buy"} },
		"for another sandbox":         func(d *draft, _ *rules) { d.Subject.SandboxID, d.Subject.Wallet = other.ID, other.Wallet.String() },
		"for another owner":           func(d *draft, _ *rules) { d.Subject.Owner = stranger },
	} {
		forged := *honest
		parsed, err := sandbox.ParseRules([]byte(forged.Document))
		require.NoError(t, err)
		tamper(&forged, parsed)
		document, err := json.Marshal(parsed)
		require.NoError(t, err)
		forged.Document = string(document)
		forged.Message, err = sandbox.RulesMessage(forged.Subject, forged.Revision, forged.Document)
		require.NoError(t, err)
		_, err = owned.SignRules(ctx, file, &forged)
		require.ErrorContains(t, err, want)
	}
	forged := *honest
	forged.Message = "Anything else"
	_, err = owned.SignRules(ctx, file, &forged)
	require.ErrorContains(t, err, "the server's message")
	require.Zero(t, key.uses)

	signed, err := owned.SignRules(ctx, file, honest)
	require.NoError(t, err)
	require.Equal(t, 1, signed.Revision)
	require.Equal(t, 1, key.uses)
}

func TestOwner_SignIn_SignsOnlyAChallengeForThisServer(t *testing.T) {
	t.Parallel()
	stack := shared(t)
	for name, tamper := range map[string]func(*sandbox.Challenge){
		"another domain": func(c *sandbox.Challenge) { c.Domain = "paddock.example"; c.Message = c.Text() },
		"another wallet": func(c *sandbox.Challenge) { c.Address = solana.SystemProgramID.String(); c.Message = c.Text() },
		"a loaded nonce": func(c *sandbox.Challenge) { c.Nonce += "\nResources: all"; c.Message = c.Text() },
		"another text":   func(c *sandbox.Challenge) { c.Message = "Paddock: put these rules in force." },
	} {
		key := &countingKey{PrivateKey: solana.NewWallet().PrivateKey}
		owner, err := client.NewOwner(stack.APIURL, key, through(func(r *http.Request) (*http.Response, error) {
			response, err := http.DefaultTransport.RoundTrip(r)
			require.NoError(t, err)
			require.True(t, strings.HasSuffix(r.URL.Path, "/challenge"))
			defer response.Body.Close()
			var challenge sandbox.Challenge
			require.NoError(t, json.NewDecoder(response.Body).Decode(&challenge))
			tamper(&challenge)
			body, err := json.Marshal(challenge)
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, err
		}))
		require.NoError(t, err)
		_, err = owner.Session(teststack.Context(t))
		require.ErrorContains(t, err, "not signing in", name)
		require.Zero(t, key.uses, name)
	}
}

func TestOwner_Session_EndedSessionIsRenewedOnlyWithTheKey(t *testing.T) {
	t.Parallel()
	stack, ctx := shared(t), teststack.Context(t)
	owner := stack.NewOwner(t)
	_, err := owner.Session(ctx)
	require.NoError(t, err)
	keyless, err := client.ResumeOwner(stack.APIURL, owner.Token(), nil)
	require.NoError(t, err)
	require.NoError(t, keyless.SignOut(ctx))

	_, err = keyless.Session(ctx)
	require.Equal(t, sandbox.CodeUnauthorized, refusalOf(t, err).Code)
	session, err := owner.Session(ctx)
	require.NoError(t, err)
	require.Equal(t, owner.Address.String(), session.OwnerAddress)
	require.NotEqual(t, keyless.Token(), owner.Token())
}
