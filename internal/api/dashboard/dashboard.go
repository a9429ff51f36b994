// Package dashboard serves the owner's pages. It has no power of its own: each page calls the API in-process,
// under the session of the owner who asked for it.
package dashboard

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/gagliardetto/solana-go"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config tunes the dashboard.
type Config struct {
	// PublicURL is where owners reach the server, if that is known.
	PublicURL string
	// DevOwnerKeypair is the path of the demo owner's keypair, on a local stack.
	DevOwnerKeypair string
	Logger          *slog.Logger
}

type dashboard struct {
	api       http.Handler
	log       *slog.Logger
	publicURL *url.URL
	demoKey   solana.PrivateKey
	origins   *http.CrossOriginProtection
}

// Handler serves the dashboard in front of the API's handler, which gets the requests that are for no page.
func Handler(api http.Handler, config Config) (http.Handler, error) {
	d := &dashboard{api: api, log: cmp.Or(config.Logger, slog.Default()), origins: http.NewCrossOriginProtection()}
	if err := d.readConfig(config); err != nil {
		return nil, err
	}
	pages := http.NewServeMux()
	for pattern, page := range openRoutes {
		pages.Handle(pattern, d.serve(page))
	}
	for pattern, page := range ownerRoutes {
		pages.Handle(pattern, d.serve(signedIn(page)))
	}
	for pattern, page := range sandboxRoutes {
		method, rest, _ := strings.Cut(pattern, " ")
		pages.Handle(method+" /sandboxes/{sandbox}"+strings.TrimSuffix(rest, "/"), d.serve(signedIn(inSandbox(page))))
	}
	pages.HandleFunc("GET /static/{version}/{file}", serveStatic)
	pages.HandleFunc("/", d.serveUnknown)
	return withSecurityHeaders(pages), nil
}

// page answers one request. An error that it returns is shown as a page of its own.
type page func(*visit) error

var (
	openRoutes = map[string]page{
		"POST /session/challenge": (*visit).challenge,
		"POST /session":           (*visit).signIn,
		"POST /session/demo":      (*visit).signInAsDemo,
		"POST /session/token":     (*visit).signInWithToken,
	}
	ownerRoutes = map[string]page{
		"POST /session/end":          (*visit).signOut,
		"GET /{$}":                   (*visit).showSandboxes,
		"POST /sandboxes":            (*visit).createSandbox,
		"POST /pause":                (*visit).pause,
		"POST /resume":               (*visit).resume,
		"POST /exits-only":           (*visit).keepToExits,
		"GET /liquidate":             (*visit).confirmLiquidation,
		"POST /liquidate":            (*visit).liquidate,
		"GET /agents":                (*visit).showAgents,
		"POST /agents":               (*visit).createAgent,
		"GET /agents/{agent}/grants": (*visit).showAgentGrants,
		"POST /agents/{agent}/key":   (*visit).rotateKey,
		"GET /approvals":             (*visit).showApprovals,
		"GET /budgets":               (*visit).showBudgets,
		"POST /budgets":              (*visit).setBudget,
		"POST /budgets/remove":       (*visit).removeBudget,
		"GET /statement":             (*visit).downloadStatement,
		"GET /history":               (*visit).showHistory,
		"GET /log":                   (*visit).showLog,
		"GET /live":                  (*visit).streamChanges,

		"GET /tokens":                    (*visit).showTokens,
		"POST /tokens":                   (*visit).createToken,
		"POST /tokens/revoke":            (*visit).revokeToken,
		"GET /archive":                   (*visit).showArchive,
		"GET /archive/agents":            (*visit).showArchivedAgents,
		"POST /agents/{agent}/archive":   (*visit).archiveAgent,
		"POST /agents/{agent}/unarchive": (*visit).unarchiveAgent,
	}
	// sandboxRoutes are under /sandboxes/{sandbox}.
	sandboxRoutes = map[string]page{
		"GET /":                               (*visit).showHoldings,
		"GET /history":                        (*visit).showHistory,
		"GET /actions/{action}":               (*visit).showAction,
		"GET /actions/{action}/approval":      (*visit).reviewApproval,
		"POST /actions/{action}/approve":      (*visit).approve,
		"POST /actions/{action}/approve/demo": (*visit).approveAsDemo,
		"POST /actions/{action}/deny":         (*visit).deny,
		"GET /log":                            (*visit).showLog,
		"GET /agents":                         (*visit).showGrants,
		"POST /grant":                         (*visit).grant,
		"POST /revoke":                        (*visit).revoke,
		"GET /rules":                          (*visit).showRules,
		"GET /rules/revisions/{revision}":     (*visit).showRules,
		"GET /rules/edit":                     (*visit).editRules,
		"POST /rules/edit":                    (*visit).editDraft,
		"POST /rules/review":                  (*visit).reviewRules,
		"POST /rules/sign":                    (*visit).submitRules,
		"POST /rules/sign/demo":               (*visit).signRulesAsDemo,
		"POST /rules/set":                     (*visit).reviewRulesSet,
		"POST /rules/set/sign":                (*visit).submitRulesSet,
		"POST /rules/set/sign/demo":           (*visit).signRulesSetAsDemo,
		"POST /archive":                       (*visit).archive,
		"POST /unarchive":                     (*visit).unarchive,
		"GET /withdraw":                       (*visit).showWithdraw,
		"GET /withdraw/confirm":               (*visit).confirmWithdraw,
		"POST /withdraw":                      (*visit).withdraw,
		"GET /sweep":                          (*visit).confirmSweep,
		"POST /sweep":                         (*visit).sweep,
		"GET /liquidate":                      (*visit).confirmLiquidation,
		"POST /liquidate":                     (*visit).liquidate,
	}
)

func (d *dashboard) readConfig(config Config) (err error) {
	if public := strings.TrimSpace(config.PublicURL); public != "" {
		parsed, err := url.Parse(public)
		if err != nil {
			return fmt.Errorf("A4_PUBLIC_URL: %w", err)
		}
		d.publicURL = &url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host)}
		// A proxy may change the Host header, against which an Origin header is otherwise checked.
		if err := d.origins.AddTrustedOrigin(d.publicURL.String()); err != nil {
			return fmt.Errorf("A4_PUBLIC_URL: %w", err)
		}
	}
	if config.DevOwnerKeypair != "" {
		if d.demoKey, err = solana.PrivateKeyFromSolanaKeygenFile(config.DevOwnerKeypair); err != nil {
			return fmt.Errorf("A4_DEV_OWNER_KEYPAIR: %w", err)
		}
	}
	return nil
}

// serveUnknown answers a browser with a page, and leaves any other caller to the API.
func (d *dashboard) serveUnknown(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		d.api.ServeHTTP(w, r)
		return
	}
	d.serve(signedIn(func(*visit) error {
		return &problem{Status: http.StatusNotFound, Title: "Page not found", Message: "There is no page at this address."}
	})).ServeHTTP(w, r)
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
