package dashboard

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const (
	// maxFormBytes holds the largest rules twice, each byte percent-encoded.
	maxFormBytes    = 6 * sandbox.MaxRulesBytes
	formReadTimeout = 10 * time.Second
)

// visit is one request, with what has been learnt of it. Templates read its exported fields.
type visit struct {
	*dashboard
	w     http.ResponseWriter
	r     *http.Request
	token string
	owner *client.Owner
	box   *client.OwnedSandbox
	mints wording.Mints

	// Form is the query of a read, or the body of a write.
	Form    url.Values
	Session *sandbox.Session
	// Sandbox is set on the pages of one sandbox.
	Sandbox *sandbox.Detail
	// Problem is shown above the page; Notice says what the last request did.
	Problem *problem
	Notice  string
	// Page is the data of the page's own template.
	Page any
}

func (d *dashboard) serve(answer page) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{dashboard: d, w: w, r: r, Form: r.URL.Query()}
		err := v.begin()
		if err == nil {
			err = answer(v)
		}
		if err != nil && r.Context().Err() == nil {
			v.fail(err)
		}
	})
}

func (v *visit) begin() (err error) {
	if v.isWrite() {
		if v.origins.Check(v.r) != nil {
			return errForged
		}
		if err := v.readForm(); err != nil {
			return err
		}
	}
	v.token = v.cookie(sessionCookie)
	if v.owner, err = v.ownerClient(v.token, nil); err != nil {
		// No session has a token that the client turns down.
		v.token = ""
		v.owner, err = v.ownerClient("", nil)
	}
	if err != nil {
		return invalid("The request's Host header is not a host name.")
	}
	return nil
}

func (v *visit) readForm() error {
	connection := http.NewResponseController(v.w)
	_ = connection.SetReadDeadline(time.Now().Add(formReadTimeout))
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	err := v.r.ParseForm()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return &problem{Status: http.StatusRequestEntityTooLarge, Message: "The form is too large."}
	}
	if err != nil {
		return invalid("The form did not arrive in full. Send it again.")
	}
	_ = connection.SetReadDeadline(time.Time{})
	v.Form = v.r.PostForm
	return nil
}

// ownerClient calls the API under the name by which the browser knows it, to which a sign-in is bound.
func (v *visit) ownerClient(token string, signer client.Signer) (*client.Owner, error) {
	return client.ResumeOwner(v.Origin(), token, signer, client.WithHandler(v.api), client.WithRetries(1))
}

// inSandbox loads the sandbox that the path names.
func inSandbox(next page) page {
	return func(v *visit) (err error) {
		v.box = v.owner.Sandbox(v.r.PathValue("sandbox"))
		v.Sandbox, err = v.box.Status(v.ctx())
		if refusedWith(err, sandbox.CodeNotFound) && !v.KeptToLabels() {
			return &problem{
				Status: http.StatusNotFound, Title: "This sandbox is not yours, or does not exist",
				Message: "The wallet " + v.Session.OwnerAddress + " owns no sandbox at this address.",
				Hint:    "If another of your wallets owns it, sign out and sign in with that one.",
			}
		}
		if err != nil {
			return err
		}
		return next(v)
	}
}

func (v *visit) ctx() context.Context { return v.r.Context() }

func (v *visit) isWrite() bool { return v.r.Method != http.MethodGet && v.r.Method != http.MethodHead }

// fromScript tells a request of the page's script from a navigation.
func (v *visit) fromScript() bool { return v.r.Header.Get("X-Requested-With") == "fetch" }

func (v *visit) field(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

// Origin is the server's address as its owners know it.
func (v *visit) Origin() string {
	switch {
	case v.publicURL != nil:
		return v.publicURL.String()
	case v.r.TLS != nil:
		return "https://" + v.r.Host
	default:
		return "http://" + v.r.Host
	}
}

// Base is the path under which the sandbox's pages are, or is empty outside a sandbox.
func (v *visit) Base() string {
	if v.Sandbox == nil {
		return ""
	}
	return "/sandboxes/" + v.Sandbox.ID
}

// Here is the page to come back to after a write, or after signing in. The answer to a write has no address
// of its own, so for that it is the page that holds the form.
func (v *visit) Here() string {
	if !v.isWrite() {
		return v.r.URL.RequestURI()
	}
	id := v.r.PathValue("sandbox")
	base := "/sandboxes/" + url.PathEscape(id)
	switch section, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(v.r.URL.EscapedPath(), base), "/"), "/"); {
	case section == "agents":
		return "/agents"
	case id == "":
		return localPath(v.field("next"))
	case section == "rules":
		return base + "/rules/edit"
	case section == "grant", section == "revoke":
		return base + "/agents"
	case section == "withdraw", section == "sweep", section == "liquidate":
		return base + "/" + section
	}
	return base
}

// localPath lets a form choose where it returns to, on this site alone.
func localPath(path string) string {
	if parsed, err := url.Parse(path); err != nil || parsed.Host != "" || !strings.HasPrefix(path, "/") ||
		strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// done ends a write: it sends the browser to a page, which shows the notice once.
func (v *visit) done(path, notice string) error {
	if notice != "" {
		v.setCookie(noticeCookie, url.QueryEscape(notice), time.Minute)
	}
	if v.fromScript() {
		return v.writeJSON(http.StatusOK, map[string]string{"location": path})
	}
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// again shows a form once more, with what was typed and why it was not taken.
func (v *visit) again(err error, form page) error {
	v.Problem = v.explain(err)
	return form(v)
}
