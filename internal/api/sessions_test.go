package api_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/sandbox"
)

func TestSignIn_TakesOnlyTheWalletsSignatureOnce(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	wallet, stranger := solana.NewWallet().PrivateKey, solana.NewWallet().PrivateKey
	anonymous := must(client.ResumeOwner(stack.APIURL, "", nil))(t)
	answerAs := func(claimed, signer solana.PrivateKey) sandbox.SignIn {
		challenge := must(anonymous.Challenge(ctx, wallet.PublicKey().String()))(t)
		signature := must(signer.Sign([]byte(challenge.Message)))(t)
		return sandbox.SignIn{Address: claimed.PublicKey().String(), Nonce: challenge.Nonce, Signature: signature.String()}
	}
	assert.Equal(t, sandbox.CodeUnauthorized, refused(anonymous.SignIn(ctx, answerAs(wallet, stranger))).Code)
	assert.Equal(t, sandbox.CodeUnauthorized, refused(anonymous.SignIn(ctx, answerAs(stranger, stranger))).Code)

	late, db := answerAs(wallet, wallet), database(t, stack)
	must(db.Exec(ctx, `UPDATE sign_in_challenges SET expires_at = now() WHERE nonce = $1`, late.Nonce))(t)
	assert.Equal(t, sandbox.CodeUnauthorized, refused(anonymous.SignIn(ctx, late)).Code)

	honest := answerAs(wallet, wallet)
	session := must(anonymous.SignIn(ctx, honest))(t)
	assert.Equal(t, stack.Cluster, session.Cluster)
	assert.Equal(t, sandbox.CodeUnauthorized, refused(anonymous.SignIn(ctx, honest)).Code, "a nonce works once")

	var stored []byte
	require.NoError(t, db.QueryRow(ctx, `SELECT token_hash FROM owner_sessions WHERE owner_address = $1`, session.OwnerAddress).Scan(&stored))
	assert.Equal(t, sha256.Sum256([]byte(session.Token)), [32]byte(stored))

	elsewhere := must(client.ResumeOwner(stack.APIURLs[1], session.Token, nil))(t)
	assert.Equal(t, wallet.PublicKey().String(), must(elsewhere.Session(ctx))(t).OwnerAddress)
	require.NoError(t, elsewhere.SignOut(ctx))
	send(t, "GET", stack.APIURL+"/v1/owner/session", session.Token, "").refusal(t, http.StatusUnauthorized, sandbox.CodeUnauthorized)
}

func TestSession_EndsWhenItExpires(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	token := tokenOf(t, owner)
	must(database(t, stack).Exec(t.Context(), `UPDATE owner_sessions SET expires_at = now() WHERE owner_address = $1`, owner.Address.String()))(t)
	send(t, "GET", stack.APIURL+"/v1/owner/session", token, "").refusal(t, http.StatusUnauthorized, sandbox.CodeUnauthorized)
}

func TestChallenge_NeverNamesAHostThatTheCallerChose(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	body := fmt.Sprintf(`{"address": "%s"}`, solana.NewWallet().PublicKey())
	refusal := send(t, "POST", stack.APIURL+"/v1/owner/challenge", "", body, "Host", "other.example").refusal(t, http.StatusBadRequest, sandbox.CodeRequestInvalid)
	assert.Contains(t, refusal.Hint, "A4_PUBLIC_URL")

	url, _ := startAPI(t, stack, api.Config{PublicURL: "https://Paddock.example:443/"})
	challenge := decoded[sandbox.Challenge](t, send(t, "POST", url+"/v1/owner/challenge", "", body, "Host", "other.example"), http.StatusOK)
	assert.Regexp(t, `^paddock\.example wants you to sign in with your Solana account:\n`, challenge.Message)
}

func TestSignIn_AttemptsAreLimitedForEachAddress(t *testing.T) {
	t.Parallel()
	url, _ := startAPI(t, sharedStack(t), api.Config{TrustedProxies: 1})
	attempt := func(forwardedFor string) answer {
		return send(t, "POST", url+"/v1/owner/session", "", `{}`, "X-Forwarded-For", forwardedFor)
	}
	// What a caller writes to the left of the proxy's entry buys it nothing.
	allowed, last := 0, attempt("2001:db8::1")
	for ; last.status != http.StatusTooManyRequests && allowed < 5000; allowed++ {
		last = attempt(fmt.Sprintf("192.0.2.%d, 2001:db8::%x", allowed%256, allowed))
	}
	assert.GreaterOrEqual(t, allowed, 100)
	assert.Positive(t, last.refusal(t, http.StatusTooManyRequests, sandbox.CodeRateLimited).RetryAfterSeconds)
	attempt("192.0.2.1").refusal(t, http.StatusBadRequest, sandbox.CodeRequestInvalid)
}

func TestOwners_SayWhoMayCreate(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	listed := stack.NewOwner(t)
	box := stack.NewSandbox(t, "", 0)
	nobody, _ := startAPI(t, stack, api.Config{})
	some, _ := startAPI(t, stack, api.Config{Owners: []string{" " + listed.Address.String(), ""}})

	for _, url := range []string{nobody, some} {
		for _, call := range [][3]string{
			{"POST", "sandboxes", `{"name": "a"}`}, {"PUT", "sandboxes", `{"sandboxes": [{"name": "a"}]}`},
			{"POST", "agents", `{"name": "a"}`}, {"POST", "webhooks", `{"url": "https://example.com"}`},
		} {
			refusal := send(t, call[0], url+"/v1/owner/"+call[1], tokenOf(t, box.Owner), call[2]).refusal(t, http.StatusForbidden, sandbox.CodeUnauthorized)
			assert.Contains(t, refusal.Hint, "A4_OWNERS")
		}
	}
	send(t, "GET", nobody+"/v1/owner/stream", tokenOf(t, listed), "").refusal(t, http.StatusForbidden, sandbox.CodeUnauthorized)
	assert.Equal(t, http.StatusCreated, send(t, "POST", some+"/v1/owner/sandboxes", tokenOf(t, listed), `{"name": "a"}`).status)
	assert.Equal(t, http.StatusOK, send(t, "POST", nobody+"/v1/owner/pause", tokenOf(t, box.Owner), `{"all": true}`).status, "an unlisted owner keeps control")
}

func TestNew_RefusesBadSettings(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]api.Config{
		"A4_OWNERS": {Owners: []string{"alice"}}, "A4_RATE_LIMIT": {RateLimit: -1}, "A4_PUBLIC_URL": {PublicURL: "paddock.example"},
	} {
		_, err := api.New(sharedStack(t).Deps, config)
		assert.ErrorContains(t, err, want)
	}
}
