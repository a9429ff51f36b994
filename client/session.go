package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// Signer is an owner's wallet. A solana.PrivateKey is one.
type Signer interface {
	PublicKey() solana.PublicKey
	Sign(message []byte) (solana.Signature, error)
}

var nonceForm = regexp.MustCompile(`^[A-Za-z0-9]{8,64}$`)

// Challenge starts a sign-in for a wallet that this program does not hold, such as one in a browser.
func (o *Owner) Challenge(ctx context.Context, address string) (*sandbox.Challenge, error) {
	return call[sandbox.Challenge](ctx, o.t, request{
		method: http.MethodPost, path: "/v1/owner/challenge", body: sandbox.ChallengeRequest{Address: address}, anonymous: true,
	})
}

// SignIn answers a challenge. Give the session's token to ResumeOwner.
func (o *Owner) SignIn(ctx context.Context, answer sandbox.SignIn) (*sandbox.Session, error) {
	return call[sandbox.Session](ctx, o.t, request{method: http.MethodPost, path: "/v1/owner/session", body: answer, anonymous: true, once: true})
}

// Session reads the current session, without its token.
func (o *Owner) Session(ctx context.Context) (*sandbox.Session, error) {
	return call[sandbox.Session](ctx, o.t, get("/v1/owner/session", nil))
}

// Token returns the session's token, for ResumeOwner. It is empty until a request has made the client sign in.
func (o *Owner) Token() string {
	o.signingIn <- struct{}{}
	defer func() { <-o.signingIn }()
	return o.token
}

// SignOut ends the session.
func (o *Owner) SignOut(ctx context.Context) error {
	_, err := call[struct{}](ctx, o.t, request{method: http.MethodDelete, path: "/v1/owner/session"})
	return err
}

// sessionToken lets one caller at a time sign in, so that many requests share one session.
func (o *Owner) sessionToken(ctx context.Context, stale string) (string, error) {
	select {
	case o.signingIn <- struct{}{}:
		defer func() { <-o.signingIn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if o.signer == nil || (o.token != "" && o.token != stale) {
		return o.token, nil
	}
	session, err := o.signInWithKey(ctx)
	if err != nil {
		return "", err
	}
	o.token = session.Token
	return o.token, nil
}

func (o *Owner) signInWithKey(ctx context.Context) (*sandbox.Session, error) {
	// The request that needs the session does the retrying, each time with a new challenge.
	single := *o.t
	single.retries = 0
	anonymous := &Owner{t: &single}
	address := o.signer.PublicKey().String()
	challenge, err := anonymous.Challenge(ctx, address)
	if err != nil {
		return nil, err
	}
	if !o.isOwnDomain(challenge.Domain) {
		return nil, fmt.Errorf("not signing in: %s asks for a signature for %.80q; use that address as the API's URL if it is your server", o.t.base.Host, challenge.Domain)
	}
	if challenge.Address != address || !nonceForm.MatchString(challenge.Nonce) || challenge.Message != challenge.Text() {
		return nil, errors.New("not signing in: the server's challenge is not a sign-in message for this wallet")
	}
	signature, err := o.signer.Sign([]byte(challenge.Text()))
	if err != nil {
		return nil, fmt.Errorf("sign the sign-in message: %w", err)
	}
	return anonymous.SignIn(ctx, sandbox.SignIn{Address: address, Nonce: challenge.Nonce, Signature: signature.String()})
}

func (o *Owner) isOwnDomain(domain string) bool {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[o.t.base.Scheme]
	return strings.EqualFold(strings.TrimSuffix(domain, defaultPort), strings.TrimSuffix(o.t.base.Host, defaultPort))
}
