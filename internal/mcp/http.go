package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	selectionLife   = 24 * time.Hour
	redisPatience   = 2 * time.Second
)

// Handler serves MCP over streamable HTTP, calling api with each request's own key. It keeps nothing in the process,
// so any instance can take any request: selections are in Redis.
func Handler(api http.Handler, selections redis.UniversalClient) http.Handler {
	identify := func(header http.Header) (caller, error) {
		scheme, key, _ := strings.Cut(header.Get("Authorization"), " ")
		agent, err := client.New("http://localhost", key, client.WithHandler(api), client.WithRetries(1))
		if err != nil || !strings.EqualFold(scheme, "Bearer") {
			return caller{}, sandbox.Refuse(sandbox.CodeUnauthorized, "The request carries no agent key.").WithHint("Send the header Authorization: Bearer <agent key>.")
		}
		name := fmt.Sprintf("paddock:mcp:selection:%x", sha256.Sum256([]byte(key+" "+header.Get(sessionHeader))))
		return caller{agent, sharedSelection{selections, name}}, nil
	}
	server := newServer(func(request *sdk.CallToolRequest) (caller, error) { return identify(request.Extra.Header) })
	protocol := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes,
		// That protection would turn away a reverse proxy on the same host, and a rebinding page has no key.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := identify(r.Header)
		if err == nil {
			_, err = who.agent.Sandboxes(r.Context(), sandbox.ListQuery{Limit: 1})
		}
		if refusal := asRefusal(err); err != nil && refusal.Code != sandbox.CodeNoneGranted {
			turnAway(w, refusal)
			return
		}
		// Only an initialize request has neither header. The id keeps apart the selections of clients that share a key.
		if r.Header.Get(sessionHeader) == "" && r.Header.Get("Mcp-Protocol-Version") == "" {
			w.Header().Set(sessionHeader, rand.Text())
		}
		protocol.ServeHTTP(w, r)
	})
}

func turnAway(w http.ResponseWriter, refusal *sandbox.Refusal) {
	status := http.StatusServiceUnavailable
	switch refusal.Code {
	case sandbox.CodeUnauthorized:
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case sandbox.CodeRateLimited:
		status = http.StatusTooManyRequests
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
