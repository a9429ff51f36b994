// Package routeapi asks Jupiter's API for routes, within a rate that all of Paddock's processes share.
// It does not read the answers: the builder and the guard do, and believe nothing in them.
package routeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"paddock/sandbox"
)

const (
	requestTimeout = 4 * time.Second
	maxAnswerBytes = 1 << 20
	// After a failure the API is left alone for this long, so that an outage does not slow every swap.
	rest = 3 * time.Second
)

// Client is safe for concurrent use. Its errors are refusals, which hold neither the URL nor the key.
type Client struct {
	url, key string
	http     *http.Client
	turns    *turns
	failure  atomic.Pointer[failure]
}

type failure struct {
	cause string
	until time.Time
}

// New makes a client of the API at a base URL. A rate of zero is no limit.
func New(baseURL, key string, perSecond float64, shared redis.UniversalClient) *Client {
	return &Client{
		url: baseURL, key: key, turns: newTurns(shared, perSecond),
		// A redirect would carry the key to another host.
		http: &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// Build gives the API's answer to a query for a route.
func (c *Client) Build(ctx context.Context, query url.Values) ([]byte, error) {
	if last := c.failure.Load(); last != nil && time.Now().Before(last.until) {
		return nil, unavailable(last.cause)
	}
	if !c.turns.take(ctx) {
		return nil, unavailable("the operator's rate of requests to its API is used up")
	}
	status, body, err := c.get(ctx, query)
	switch {
	case errors.Is(err, context.Canceled):
		return nil, unavailable("its API did not answer in time")
	case err != nil:
		return nil, c.failed("its API did not answer")
	case len(body) > maxAnswerBytes:
		return nil, c.failed("its API's answer is too long")
	case status == http.StatusOK:
		return body, nil
	case status == http.StatusBadRequest:
		return nil, sandbox.Refuse(sandbox.CodeIntentInvalid, "Jupiter has no route: %.120q.", c.reasonIn(body)).
			WithHint("Check both tokens, or try another amount. A route may use only the venues among Jupiter's helpers in the rules.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, c.failed("its API refuses the operator's key")
	case status == http.StatusTooManyRequests:
		return nil, c.failed("its API says that the operator's rate is used up")
	}
	return nil, c.failed(fmt.Sprintf("its API answered with status %d", status))
}

func (c *Client) get(ctx context.Context, query url.Values) (status int, body []byte, err error) {
	address, err := url.Parse(c.url)
	if err != nil {
		return 0, nil, err
	}
	// A provider may have its key in the URL's own query.
	address = address.JoinPath("build")
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return 0, nil, err
	}
	if c.key != "" {
		request.Header.Set("x-api-key", c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	return response.StatusCode, body, err
}

func (c *Client) failed(cause string) error {
	c.failure.Store(&failure{cause: cause, until: time.Now().Add(rest)})
	return unavailable(cause)
}

func unavailable(cause string) error {
	return sandbox.Refuse(sandbox.CodeGuardUnavailable, "Jupiter gave no route: %s.", cause).WithHint("Try again shortly.")
}

// reasonIn drops a reason that may repeat the request, which has the operator's secrets in it.
func (c *Client) reasonIn(body []byte) string {
	var answer struct{ Error string }
	if json.Unmarshal(body, &answer) != nil || answer.Error == "" || strings.ContainsAny(answer.Error, "/=") || (c.key != "" && strings.Contains(answer.Error, c.key)) {
		return "bad request"
	}
	return answer.Error
}
