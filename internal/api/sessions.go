package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/ownersig"
	"paddock/sandbox"
	"paddock/store"
)

const (
	ownerTokenPrefix = "a4o_"
	roleTokenPrefix  = "a4t_"
	challengeLife    = 5 * time.Minute
	sessionLife      = 12 * time.Hour
)

// never is when the session of a token without an expiry ends.
var never = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

var nonceForm = regexp.MustCompile(`^[A-Za-z0-9]{8,64}$`)

type withBody[T any] struct {
	Body T
}

func (s *Server) sessionRoutes() {
	handle(s, route{pattern: "POST /v1/owner/challenge", id: "challenge", audience: anyone, summary: "Get a message to sign in with"}, s.challenge)
	handle(s, route{pattern: "POST /v1/owner/session", id: "sign-in", audience: anyone, summary: "Trade a signed challenge for a token"}, s.signIn)
	handle(s, forOwner("GET /v1/owner/session", "get-session", "Read the current session").by(sandbox.RoleViewer).keepingToLabels(), s.session)
	register(s, forOwner("DELETE /v1/owner/session", "sign-out", "End the current session").by(sandbox.RoleOwner), s.signOut)
}

func (s *Server) challenge(ctx context.Context, req *request, in *withBody[sandbox.ChallengeRequest]) (*sandbox.Challenge, error) {
	owner, err := parseAddress("address", in.Body.Address)
	if err != nil {
		return nil, err
	}
	domain, err := s.signInDomain(req.host)
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC().Truncate(time.Second)
	challenge := &sandbox.Challenge{Domain: domain, Address: owner.String(), Nonce: rand.Text(), IssuedAt: now, ExpiresAt: now.Add(challengeLife)}
	challenge.Message = challenge.Text()
	return challenge, s.store.CreateChallenge(ctx, store.Challenge{
		Nonce: challenge.Nonce, Owner: challenge.Address, Message: challenge.Message, ExpiresAt: challenge.ExpiresAt,
	})
}

// signInDomain does not trust the Host header beyond loopback. Otherwise another site could ask for a challenge
// in its own name, have a visitor sign it there, and get that visitor's session here.
func (s *Server) signInDomain(host string) (string, error) {
	if s.domain != "" {
		return s.domain, nil
	}
	if parsed, err := url.Parse("http://" + host); err == nil && parsed.Host == host {
		address, _ := netip.ParseAddr(parsed.Hostname())
		if address.IsLoopback() || strings.EqualFold(parsed.Hostname(), "localhost") {
			return strings.ToLower(host), nil
		}
	}
	return "", invalid("This server does not know that it is %.100q, so it cannot bind a sign-in to that name.", host).
		WithHint("Ask the operator to set A4_PUBLIC_URL to the API's address, or connect through localhost.")
}

func (s *Server) signIn(ctx context.Context, _ *request, in *withBody[sandbox.SignIn]) (*sandbox.Session, error) {
	owner, err := parseAddress("address", in.Body.Address)
	if err != nil {
		return nil, err
	}
	signature, err := parseSignature(in.Body.Signature)
	if err != nil {
		return nil, err
	}
	challenge, err := store.Challenge{}, store.ErrNotFound
	if nonceForm.MatchString(in.Body.Nonce) {
		challenge, err = s.store.TakeChallenge(ctx, in.Body.Nonce)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, unauthorized(anyone, "The challenge is unknown, already used or expired.")
	}
	if err != nil {
		return nil, err
	}
	if challenge.Owner != owner.String() || !ownersig.Verify(owner, challenge.Message, signature.String()) {
		return nil, unauthorized(anyone, "The signature is not that wallet's over the challenge's message.")
	}
	session := &sandbox.Session{
		Token: ownerTokenPrefix + rand.Text() + rand.Text(), OwnerAddress: challenge.Owner, Cluster: s.deps.Cluster, Role: sandbox.RoleOwner,
		ExpiresAt: time.Now().UTC().Add(sessionLife).Truncate(time.Second),
	}
	return session, s.store.CreateSession(ctx, session.OwnerAddress, hashToken(session.Token), session.ExpiresAt)
}

func (s *Server) session(_ context.Context, req *request, _ *none) (sandbox.Session, error) {
	end := cmp.Or(req.SessionEnd, &never)
	return sandbox.Session{OwnerAddress: req.Owner, Cluster: s.deps.Cluster, ExpiresAt: end.UTC(), Role: req.role(), Holder: req.Token}, nil
}

func (s *Server) signOut(ctx context.Context, req *request, _ *none) (*none, error) {
	return &none{}, s.store.EndSession(ctx, req.credential.TokenHash)
}

// Decoding base58 takes quadratic time, so lengths are checked first.
const maxAddressLength, maxSignatureLength = 44, 88

// parseAddress does not repeat a wrong value in full: a private key pasted by mistake must not come back in a log.
func parseAddress(field, text string) (solana.PublicKey, error) {
	if text = strings.TrimSpace(text); len(text) <= maxAddressLength {
		if address, err := solana.PublicKeyFromBase58(text); err == nil {
			return address, nil
		}
	}
	// Only the start is repeated, since a long text may be a secret key pasted by mistake.
	shown := fmt.Sprintf("%.12q", text)
	if utf8.RuneCountInString(text) > 12 {
		shown += "..."
	}
	return solana.PublicKey{}, invalid("%s: %s is not a Solana address.", field, shown).WithHint("Give 32 bytes in base58.")
}

func parseSignature(text string) (solana.Signature, error) {
	if text = strings.TrimSpace(text); len(text) <= maxSignatureLength {
		if signature, err := solana.SignatureFromBase58(text); err == nil {
			return signature, nil
		}
	}
	return solana.Signature{}, invalid("signature: it is not an ed25519 signature.").WithHint("Give its 64 bytes in base58.")
}
