package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/go-redis/v9"

	"paddock/client"
	"paddock/sandbox"
)

const (
	maxRequestBytes = 512 << 10
	sessionHeader   = "Mcp-Session-Id"
	// detailHeader carries the query's detail to a tool, which sees only a request's headers.
	detailHeader  = "Paddock-Detail"
	selectionLife = 24 * time.Hour
	redisPatience = 2 * time.Second
)

// Handler serves MCP over streamable HTTP, calling api with each request's own key. It keeps nothing in the process,
// so any instance can take any request: selections are in Redis. The query ?detail=summary makes summaries the default.
func Handler(api http.Handler, selections redis.UniversalClient, publicURL string) http.Handler {
	identify := func(header http.Header) (caller, error) {
		scheme, key, _ := strings.Cut(header.Get("Authorization"), " ")
		agent, err := client.New("http://localhost", key, client.WithHandler(api), client.WithRetries(1))
		if err != nil || !strings.EqualFold(scheme, "Bearer") {
			return caller{}, sandbox.Refuse(sandbox.CodeUnauthorized, "The request carries no agent key.").WithHint("Send the header Authorization: Bearer <agent key>.")
		}
		name := fmt.Sprintf("paddock:mcp:selection:%x", sha256.Sum256([]byte(key+" "+header.Get(sessionHeader))))
		return caller{agent, sharedSelection{selections, name}, Detail(header.Get(detailHeader))}, nil
	}
	server := newServer(func(request *sdk.CallToolRequest) (caller, error) { return identify(request.Extra.Header) })
	protocol := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes,
		// That protection would turn away a reverse proxy on the same host. isOwnOrigin stands in for it.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && !isOwnOrigin(origin, r.Host, publicURL) {
			turnAway(w, http.StatusForbidden, sandbox.Refuse(sandbox.CodeUnauthorized, "A page at %.100q may not call this server.", origin).
				WithHint("Call it from a program, which sends no Origin header, or from a page at the server's own address."))
			return
		}
		detail, err := ParseDetail(r.URL.Query().Get("detail"))
		if err != nil {
			turnAway(w, http.StatusBadRequest, invalid("In the server's URL, %v.", err).WithHint("End the URL with /mcp or /mcp?detail=summary."))
			return
		}
		r.Header.Set(detailHeader, string(detail))
		who, err := identify(r.Header)
		if err == nil {
			_, err = who.agent.Sandboxes(r.Context(), sandbox.ListQuery{Limit: 1})
		}
		if refusal := asRefusal(err); err != nil && refusal.Code != sandbox.CodeNoneGranted {
			turnAway(w, statusOf(refusal), refusal)
			return
		}
		// Only an initialize request has neither header. The id keeps apart the selections of clients that share a key.
		if r.Header.Get(sessionHeader) == "" && r.Header.Get("Mcp-Protocol-Version") == "" {
			w.Header().Set(sessionHeader, rand.Text())
		}
		protocol.ServeHTTP(w, r)
	})
}

// isOwnOrigin does not trust the Host header alone, since a page that rebinds its name to this server sets both.
func isOwnOrigin(origin, host, publicURL string) bool {
	from, err := url.Parse(origin)
	if err != nil {
		return false
	}
	if own, err := url.Parse(publicURL); err == nil && own.Host != "" && own.Scheme == from.Scheme && strings.EqualFold(own.Host, from.Host) {
		return true
	}
	return from.Host == host && (from.Hostname() == "localhost" || net.ParseIP(from.Hostname()).IsLoopback())
}

func statusOf(refusal *sandbox.Refusal) int {
	switch refusal.Code {
	case sandbox.CodeUnauthorized:
		return http.StatusUnauthorized
	case sandbox.CodeRateLimited:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

func turnAway(w http.ResponseWriter, status int, refusal *sandbox.Refusal) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(refusal)
}

type sharedSelection struct {
	redis redis.UniversalClient
	name  string
}

func (s sharedSelection) get(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisPatience)
	defer cancel()
	id, err := s.redis.GetEx(ctx, s.name, selectionLife).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return "", selectionUnavailable()
	}
	return id, nil
}

func (s sharedSelection) set(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, redisPatience)
	defer cancel()
	if s.redis.Set(ctx, s.name, id, selectionLife).Err() != nil {
		return selectionUnavailable()
	}
	return nil
}

func selectionUnavailable() error {
	return sandbox.Refuse(sandbox.CodeAPIUnavailable, "The selected sandbox cannot be read or changed just now.").
		WithHint("Pass `sandbox` in each call instead.")
}
