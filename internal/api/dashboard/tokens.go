package dashboard

import (
	"net/http"
	"time"

	"paddock/sandbox"
)

// tokenCookieLife has a browser forget a token as soon as it would forget an owner's session.
const tokenCookieLife = 12 * time.Hour

// Can reports whether the visitor has at least a role. It only hides controls: the API decides.
func (v *visit) Can(least sandbox.Role) bool { return v.Session != nil && v.Session.Role.Covers(least) }

// MaySwitch reports whether the visitor may pause a sandbox that runs, or resume one that is paused.
func (v *visit) MaySwitch(box sandbox.Summary) bool {
	switch {
	case box.LossStop != "":
		return v.Can(sandbox.RoleOwner)
	case box.Status == sandbox.StatePaused:
		return v.Can(sandbox.RoleManager)
	}
	return v.Can(sandbox.RoleGuardian)
}

// KeptToLabels reports whether the visitor's token reaches only a part of the fleet.
func (v *visit) KeptToLabels() bool {
	return v.Session.Holder != nil && len(v.Session.Holder.Labels) > 0
}

// signInWithToken takes a token with a role, or that of a session which a wallet on another machine opened.
func (v *visit) signInWithToken() error {
	token := v.field("token")
	var session *sandbox.Session
	holder, err := v.ownerClient(token, nil)
	if err == nil {
		if session, err = holder.Session(v.ctx()); err != nil && !refusedWith(err, sandbox.CodeUnauthorized) {
			return err
		}
	}
	if err != nil {
		v.Problem = &problem{Status: http.StatusUnauthorized, Message: "That token is not known, or has been revoked or has expired.", Hint: "Ask the owner for another."}
		return v.render("signin", nil)
	}
	v.setCookie(sessionCookie, token, max(time.Second, min(time.Until(session.ExpiresAt), tokenCookieLife)))
	return v.done(localPath(v.field("next")), "")
}

type tokensPage struct {
	Items []sandbox.OwnerToken
	// New is shown in the answer to the write that made it, and so is in no address, cookie or later page.
	New *sandbox.OwnerToken
}

func (v *visit) showTokens() error { return v.renderTokens(nil) }

func (v *visit) renderTokens(created *sandbox.OwnerToken) error {
	tokens, err := v.owner.Tokens(v.ctx())
	if err != nil && created == nil {
		return err
	}
	return v.render("tokens", tokensPage{Items: tokens, New: created})
}

func (v *visit) createToken() error {
	end, err := v.expiry()
	if err != nil {
		return v.again(err, (*visit).showTokens)
	}
	token, err := v.owner.CreateToken(v.ctx(), sandbox.OwnerTokenSpec{
		Name: v.field("name"), Role: sandbox.Role(v.field("role")), Labels: commaList(v.field("labels")), ExpiresAt: end,
	})
	if err != nil {
		return v.again(err, (*visit).showTokens)
	}
	clear(v.Form)
	return v.renderTokens(token)
}

func (v *visit) revokeToken() error {
	if err := v.owner.RevokeToken(v.ctx(), v.field("id")); err != nil {
		return err
	}
	return v.done("/tokens", "Revoked. The agents and grants that its holder made stay.")
}
