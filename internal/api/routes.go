package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"paddock/internal/api/dashboard"
	"paddock/internal/base/acting"
	"paddock/internal/base/priority"
	"paddock/internal/base/strictjson"
	"paddock/internal/mcp"
	"paddock/sandbox"
)

const (
	contentTypeJSON = "application/json"

	// answerTimeout turns a database or node that hangs into a refusal.
	answerTimeout = 30 * time.Second

	agentSandboxPath = "/v1/sandboxes/{sandbox}"
	ownerSandboxPath = "/v1/owner/sandboxes/{sandbox}"
)

// audience is who may call a route.
type audience string

const (
	anyone audience = "Sign-in"
	agents audience = "Agent"
	owners audience = "Owner"
)

// route describes one operation.
type route struct {
	// pattern is the method and the path.
	pattern, id, summary string
	audience             audience
	// role is the least that may call an owner's route, and keepsToLabels opens it to tokens that have labels.
	role          sandbox.Role
	keepsToLabels bool
	// status is that of success, when it is not 200.
	status int
	// rawBody documents a body that the handler takes, unread, from its request.
	rawBody reflect.Type
	// bodies documents an answer that is one of several types.
	bodies []reflect.Type
	// mayAccept adds 202 to the documented answers.
	mayAccept bool
	// events documents a stream: each event's name and type.
	events map[string]reflect.Type
	// lapsed lets in an agent whose grant has ended, so that what it tries is recorded.
	lapsed bool
	// waits marks a route whose caller says how long it may take.
	waits bool
	// onlyReads marks a route that stores nothing, though its method is not GET.
	onlyReads bool
}

// none is the input of a route that takes nothing, and the output of one that answers 204.
type none struct{}

type reply[T any] struct {
	Status int
	Body   T
}

func (s *Server) mount() error {
	routes := http.NewServeMux()
	s.huma = humago.New(routes, huma.Config{
		OpenAPI:                      newOpenAPI(),
		RejectUnknownQueryParameters: true,
		DefaultFormat:                contentTypeJSON,
		Formats: map[string]huma.Format{contentTypeJSON: {
			Marshal:   func(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) },
			Unmarshal: strictjson.Decode,
		}},
	})
	s.agentRoutes()
	s.sandboxRoutes(agents, agentSandboxPath, "")
	s.sandboxRoutes(owners, ownerSandboxPath, "owner-")
	s.sessionRoutes()
	s.fleetRoutes()
	s.termsRoutes()
	s.webhookRoutes()
	s.bookRoutes()
	s.budgetRoutes()
	s.approvalRoutes()
	s.auditRoutes()

	document, err := describe(s.huma.OpenAPI())
	if err != nil {
		return err
	}
	routes.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentTypeJSON)
		_, _ = w.Write(document)
	})
	routes.HandleFunc("/", s.unknownRoute(routes))

	apiHandler := s.receive(routes)
	pages, err := dashboard.Handler(apiHandler, dashboard.Config{PublicURL: s.config.PublicURL, DevOwnerKeypair: s.config.DevOwnerKeypair, Logger: s.log})
	if err != nil {
		return err
	}
	site := http.NewServeMux()
	site.Handle("/v1/", apiHandler)
	site.Handle("/mcp", mcp.Handler(apiHandler, s.deps.Redis, s.config.PublicURL))
	site.Handle("/openapi.json", apiHandler)
	site.Handle("/", formsAsControl(pages))
	s.handler = s.withOrigin(site)
	return nil
}

func (s *Server) agentRoutes() {
	handle(s, route{
		pattern: "GET /v1/sandboxes", id: "list-sandboxes", audience: agents, summary: "List the sandboxes granted to the agent",
	}, s.listSandboxes)
	handle(s, route{pattern: "GET /v1/mints", id: "describe-mints", audience: agents, summary: "Read tokens' decimals, symbols and scale"}, s.describeMints)
	handle(s, route{
		pattern: "POST " + batchPath, id: "act-many", audience: agents, summary: "Run many actions, each with its own key and outcome",
		rawBody: actionBatchType, waits: true,
	}, s.actMany)
}

// sandboxRoutes are the same for a sandbox's agents and for its owner, under a path for each.
func (s *Server) sandboxRoutes(who audience, path, idPrefix string) {
	on := func(method, rest, id, summary string) route {
		return route{pattern: method + " " + path + rest, id: idPrefix + id, summary: summary, audience: who}.by(sandbox.RoleViewer)
	}
	handle(s, on("GET", "", "get-status", "Read a sandbox's state, its balance and what is left of each limit"), s.status)
	handle(s, on("GET", "/rules", "get-rules", "Read what the rules allow and how to ask for it"), s.rulesGuide)
	handle(s, on("GET", "/holdings", "get-holdings", "Read SOL, tokens and positions"), s.readHoldings)
	handle(s, on("GET", "/balances", "get-balances", "Read the balance over time"), s.balances)
	history := on("GET", "/actions", "get-history", "Read history, or find an action by its idempotency key")
	history.bodies = pageOrRecord
	handle(s, history, s.sandboxHistory)
	handle(s, on("GET", "/actions/{id}", "get-action", "Read one action").waiting(), s.action)

	preview := on("POST", "/previews", "preview", "Try an action without signing or recording it")
	preview.rawBody, preview.onlyReads = actionType, true
	handle(s, preview, s.preview)
	act := on("POST", "/actions", "act", "Run an action").by(sandbox.RoleManager).waiting()
	act.rawBody, act.mayAccept, act.lapsed = actionType, true, true
	register(s, act, s.act)

	handle(s, on("GET", "/reads", "list-reads", "List what can be read"), s.readScope)
	handle(s, on("GET", "/accounts", "find-accounts", "Find a program's accounts by type and field"), s.findAccounts)
	handle(s, on("GET", "/accounts/{address}", "get-account", "Read one account, decoded"), s.readAccount)
	derive := on("POST", "/derive", "derive", "Derive a program address or a token address")
	derive.onlyReads = true
	handle(s, derive, s.derive)
	s.marketRoutes(on)

	updates := on("GET", "/stream", "stream", "Follow a sandbox's actions and state")
	updates.events = updateEvents
	register(s, updates, s.sandboxStream)
	account := on("GET", "/accounts/{address}/stream", "stream-account", "Follow one account")
	account.events = accountEvents
	register(s, account, s.accountStream)
}

func forOwner(pattern, id, summary string) route {
	return route{pattern: pattern, id: id, summary: summary, audience: owners}
}

func (r route) creating() route {
	r.status = http.StatusCreated
	return r
}

func (r route) waiting() route {
	r.waits = true
	return r
}

// handle registers a route that answers with one JSON body.
func handle[In, Out any](s *Server, r route, handler func(context.Context, *request, *In) (Out, error)) {
	status := max(r.status, http.StatusOK)
	register(s, r, func(ctx context.Context, req *request, in *In) (*reply[Out], error) {
		out, err := handler(ctx, req, in)
		return &reply[Out]{Status: status, Body: out}, err
	})
}

// register puts authentication in front of a handler and turns its errors into refusals.
func register[In, Out any](s *Server, r route, handler func(context.Context, *request, *In) (*Out, error)) {
	method, path, _ := strings.Cut(r.pattern, " ")
	operation := huma.Operation{
		Method: method, Path: path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status,
		// The decoder is strict by itself, reads keys in any letter case and names the line of a mistake.
		SkipValidateBody: true,
		// receive has read the body already, within its limits.
		MaxBodyBytes: -1, BodyReadTimeout: -1,
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			ctx = huma.WithContext(ctx, priority.WithTier(ctx.Context(), r.tier(ctx.Context())))
			var err error
			if req := requestOf(ctx.Context()); r.lapsed && r.audience == agents {
				var leave func()
				if req.leaveDoor, leave, err = s.door.enter(ctx.Header("Authorization"), req.body); err == nil {
					defer leave()
				}
			}
			if err == nil {
				err = s.admit(ctx, r)
			}
			if err != nil {
				_, w := humago.Unwrap(ctx)
				writeRefusal(w, s.refuse(ctx.Context(), r.id, err))
				return
			}
			if req := requestOf(ctx.Context()); req.Caller != nil {
				ctx = huma.WithContext(ctx, priority.WithOwner(ctx.Context(), req.Owner))
				if req.Token != nil {
					ctx = huma.WithContext(ctx, acting.With(ctx.Context(), acting.Holder{Name: req.Token.Name, Labels: req.Token.Labels}))
				}
			}
			next(ctx)
		}},
	}
	huma.Register(s.huma, operation, func(ctx context.Context, in *In) (*Out, error) {
		timeout := answerTimeout
		if r.waits {
			timeout += maxWait
		}
		bounded, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		out, err := handler(bounded, requestOf(ctx), in)
		if err != nil {
			return nil, s.refuse(ctx, r.id, err)
		}
		return out, nil
	})
	document(s.huma.OpenAPI(), r, method, path)
}

// unknownRoute tells a wrong method from a wrong path.
func (s *Server) unknownRoute(routes *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			other := &http.Request{Method: method, URL: r.URL, Host: r.Host}
			if _, pattern := routes.Handler(other); strings.HasPrefix(pattern, method) {
				allowed = append(allowed, method)
			}
		}
		var err error = notFound("There is no route %.100q.", r.URL.Path).WithHint("/openapi.json lists the routes.")
		if len(allowed) > 0 {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			err = withStatus(http.StatusMethodNotAllowed, invalid("This route does not take %.20s.", r.Method).WithHint("Use %s.", strings.Join(allowed, " or ")))
		}
		writeRefusal(w, s.refuse(r.Context(), "route", err))
	}
}
