package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"paddock/internal/base/ownersig"
	"paddock/sandbox"
)

const (
	sessionCookie = "paddock_session"
	noticeCookie  = "paddock_notice"
)

var errNoDemo = &problem{
	Status: http.StatusForbidden, Title: "No demo owner here",
	Message: "The demo owner signs only under a4 dev, for a browser on the same machine.",
}

// signedIn shows the sign-in page in place of any other until there is a session, and checks each write's token.
func signedIn(next page) page {
	return func(v *visit) (err error) {
		if v.token == "" {
			return v.askToSignIn(v.isWrite())
		}
		v.Session, err = v.owner.Session(v.ctx())
		if refusedWith(err, sandbox.CodeUnauthorized) {
			return v.askToSignIn(true)
		}
		if err != nil {
			return err
		}
		if v.isWrite() && !hmac.Equal([]byte(v.Form.Get("csrf")), []byte(v.CSRF())) {
			return errForged
		}
		return next(v)
	}
}

func (v *visit) askToSignIn(lapsed bool) error {
	ended := &problem{Status: http.StatusUnauthorized, Message: "Your session has ended.", Hint: "Sign in again to go on."}
	if v.isWrite() {
		ended.Message = "Your session has ended, so nothing was changed."
	}
	if v.fromScript() {
		return ended
	}
	if lapsed {
		v.Problem = ended
	}
	return v.render("signin", nil)
}

// CSRF is the token that every form of this session carries. Any instance can work it out, and no other site can.
func (v *visit) CSRF() string {
	mac := hmac.New(sha256.New, []byte(v.token))
	mac.Write([]byte("paddock dashboard form"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (v *visit) challenge() error {
	challenge, err := v.owner.Challenge(v.ctx(), v.field("address"))
	if err != nil {
		return err
	}
	return v.writeJSON(http.StatusOK, challenge)
}

func (v *visit) signIn() error {
	signature, err := v.walletSignature()
	if err != nil {
		return err
	}
	return v.openSession(sandbox.SignIn{Address: v.field("address"), Nonce: v.field("nonce"), Signature: signature})
}

// walletSignature turns what the page's script sends, or the owner pastes, into the base58 that the API takes.
func (v *visit) walletSignature() (string, error) {
	signature, ok := ownersig.Parse(v.field("signature"))
	if !ok {
		return "", invalid("The wallet's answer is not a signature.")
	}
	return signature.String(), nil
}

func (v *visit) signInAsDemo() error {
	if !v.OffersDemo() {
		return errNoDemo
	}
	challenge, err := v.owner.Challenge(v.ctx(), v.demoKey.PublicKey().String())
	if err != nil {
		return err
	}
	signature, err := v.demoKey.Sign([]byte(challenge.Text()))
	if err != nil {
		return err
	}
	return v.openSession(sandbox.SignIn{Address: challenge.Address, Nonce: challenge.Nonce, Signature: signature.String()})
}

func (v *visit) openSession(answer sandbox.SignIn) error {
	session, err := v.owner.SignIn(v.ctx(), answer)
	if refusedWith(err, sandbox.CodeUnauthorized) {
		return &problem{Status: http.StatusUnauthorized, Message: v.explain(err).Message, Hint: "Sign in again."}
	}
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, session.Token, time.Until(session.ExpiresAt))
	return v.done(localPath(v.field("next")), "")
}

// signOut only has the browser forget a token with a role, which may be in use elsewhere. The owner revokes it.
func (v *visit) signOut() error {
	if v.Session.Holder == nil {
		if err := v.owner.SignOut(v.ctx()); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.done("/", "You are signed out.")
}

// OffersDemo reports whether the demo owner may sign for this request. The Host check stops a site whose name has been
// pointed at loopback; the others stop a visitor who comes through a proxy or a tunnel.
func (v *visit) OffersDemo() bool {
	host := (&url.URL{Host: v.r.Host}).Hostname()
	peer, _, _ := net.SplitHostPort(v.r.RemoteAddr)
	proxied := v.r.Header.Get("X-Forwarded-For") != "" || v.r.Header.Get("Forwarded") != ""
	return v.demoKey != nil && !proxied && isLoopback(peer) && (isLoopback(host) || strings.EqualFold(host, "localhost"))
}

// IsDemo reports whether the demo owner is the one signed in.
func (v *visit) IsDemo() bool {
	return v.OffersDemo() && v.Can(sandbox.RoleOwner) && v.Session.OwnerAddress == v.demoKey.PublicKey().String()
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

func (v *visit) secure() bool { return strings.HasPrefix(v.Origin(), "https:") }

// cookieName uses, on https, the prefix that keeps a sibling domain from planting the cookie.
func (v *visit) cookieName(name string) string {
	if v.secure() {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie deletes the cookie if life is negative. Lax lets a link from elsewhere open a page: no GET changes anything.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure is set wherever a browser would send the cookie back.
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	})
}
