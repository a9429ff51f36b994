package rpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"paddock/internal/base/fastjson"
)

// reply is a JSON-RPC response. Result is empty when the member is missing, and "null" when it is null.
type reply struct {
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *nodeError      `json:"error"`
}

func appendRequest(body []byte, id int, method string, params []byte) []byte {
	body = strconv.AppendInt(append(body, `{"jsonrpc":"2.0","id":`...), int64(id), 10)
	body = append(append(append(body, `,"method":"`...), method...), `","params":[`...)
	return append(append(body, params...), "]}"...)
}

// exchange makes one request of one endpoint.
func (c *Client) exchange(ctx context.Context, e *endpoint, r request, body []byte) *Error {
	if failure := e.awaitTurn(ctx, r, 1); failure != nil {
		return failure
	}
	sentAt := time.Now()
	answer, failure := c.post(ctx, e, body)
	if failure == nil {
		var parsed reply
		if fastjson.Unmarshal(answer.body, &parsed) != nil {
			parsed = reply{}
		}
		if failure = c.failureOf(answer, parsed); failure == nil {
			failure = r.read(parsed.Result)
		} else {
			failure = reconsider(failure, answer, r)
		}
	}
	if failure != nil && failure.is(ErrRateLimited) {
		e.throttle.Refused(r.method, 1, sentAt)
	}
	c.record(ctx, e, r, failure)
	return failure
}

func (c *Client) record(ctx context.Context, e *endpoint, r request, failure *Error) {
	if failure != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return // A caller that hangs up says nothing about the node.
		}
		failure.Method, failure.Endpoint = r.method, e.index
	}
	c.config.Metrics.RPCRequest(r.method, failure.outcome())
	e.observe(time.Now(), failure, r)
}

// failureOf judges a reply by its HTTP status first, since providers put anything in the body of a refusal.
func (c *Client) failureOf(answer response, parsed reply) *Error {
	status := answer.status
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable && answer.retryAfter > 0:
		return &Error{Kind: ErrRateLimited, Detail: c.describe(answer, parsed, ""), RetryAfter: answer.retryAfter, local: true}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return &Error{Kind: ErrUnavailable, Detail: c.describe(answer, parsed, "check the key in its URL")}
	case parsed.Error != nil && (status == http.StatusOK || status == http.StatusBadRequest):
		failure := c.classify(parsed.Error)
		failure.RetryAfter = answer.retryAfter
		return failure
	case status != http.StatusOK:
		return &Error{Kind: ErrUnavailable, Detail: c.describe(answer, parsed, "")}
	case len(parsed.Result) == 0:
		return malformed("it holds neither a result nor an error")
	}
	return nil
}

// describe gives a refusal's HTTP status with the provider's own reason or, if it gives none, with the guess.
func (c *Client) describe(answer response, parsed reply, guess string) string {
	reason := string(bytes.TrimSpace(answer.body[:min(len(answer.body), maxScrubbed)]))
	switch {
	case parsed.Error != nil:
		reason = parsed.Error.Message
	case strings.HasPrefix(reason, "<"), reason == "{}":
		reason = "" // A gateway's page says no more than its status.
	}
	status := "HTTP " + strconv.Itoa(answer.status)
	if reason = cmp.Or(c.scrub(reason), guess); reason == "" {
		return status
	}
	return status + ": " + reason
}

// reconsider corrects the reading of a failure that means something else for this request than for others.
func reconsider(failure *Error, answer response, r request) *Error {
	switch {
	case r.items > 1 && refusesLength(failure, answer):
		failure.Kind, failure.local, failure.longestList = ErrUnsupported, true, shorterThan(r.items, failure.Detail)
	case r.method != methodProgramAccounts:
	case failure.Code == codeInvalidRequest:
		// Helius says so of a good search when it is busy.
		failure.Kind = ErrUnavailable
	case failure.is(ErrUnavailable) && answer.status/100 == 4:
		// A plan that leaves out searches still serves every other method.
		failure.Kind, failure.local = ErrUnsupported, true
	}
	return failure
}

type response struct {
	status     int
	retryAfter time.Duration
	body       []byte
}

// post uses the transport directly: it follows no redirect, and its errors carry no URL.
func (c *Client) post(ctx context.Context, e *endpoint, body []byte) (response, *Error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	outgoing := http.Request{Method: http.MethodPost, URL: e.url, Header: e.header, ContentLength: int64(len(body)), GetBody: open}
	outgoing.Body, _ = open()
	started := time.Now()
	incoming, err := c.transport.RoundTrip(outgoing.WithContext(ctx))
	if err != nil {
		failure := transportError(err)
		// A caller that had next to no time left was not kept waiting by the node.
		failure.local = ctx.Err() != nil && time.Since(started) < min(time.Second, c.config.Timeout/2)
		return response{}, failure
	}
	defer func() { _ = incoming.Body.Close() }()
	content, failure := readBounded(incoming, c.config.MaxReplyBytes)
	if failure != nil {
		return response{}, failure
	}
	e.metrics.Answered(time.Since(started))
	return response{status: incoming.StatusCode, retryAfter: parseRetryAfter(incoming.Header.Get("Retry-After")), body: content}, nil
}

func readBounded(incoming *http.Response, limit int64) ([]byte, *Error) {
	if incoming.ContentLength <= limit {
		content := bytes.NewBuffer(make([]byte, 0, max(incoming.ContentLength, 0)+bytes.MinRead))
		size, err := content.ReadFrom(io.LimitReader(incoming.Body, limit+1))
		if err != nil {
			return nil, transportError(err)
		}
		if size <= limit {
			return content.Bytes(), nil
		}
	}
	return nil, &Error{Kind: ErrMalformed, Detail: fmt.Sprintf("it is larger than %d bytes", limit), local: true}
}

// parseRetryAfter reads seconds or a date.
func parseRetryAfter(header string) time.Duration {
	if header == "" {
		return 0
	}
	if seconds, err := strconv.ParseFloat(strings.TrimSpace(header), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxPause.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(date), 0), maxPause)
	}
	return 0
}
