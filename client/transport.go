package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"paddock/client/internal/inprocess"
	"paddock/sandbox"
)

const (
	defaultRetries = 5
	firstBackoff   = 100 * time.Millisecond
	// longestPause is the most that a retry waits. A refusal that asks for longer goes to the caller.
	longestPause = 10 * time.Second
	// answerTimeout bounds one try, on top of the time for which the server was asked to wait.
	answerTimeout = time.Minute
	maxAnswerSize = 256 << 20
	idleConns     = 64
)

// ErrUnavailable is wrapped by errors that mean that the API gave no answer. Trying later may work.
var ErrUnavailable = errors.New("the API did not answer")

// Option changes how a client reaches the API.
type Option func(*transport)

// WithHTTPClient sends requests through httpClient. A Timeout on it also ends streams.
func WithHTTPClient(httpClient *http.Client) Option {
	return func(t *transport) { t.http = httpClient }
}

// WithHandler hands requests to the API's handler in this process, with no socket. Streams work through it.
func WithHandler(handler http.Handler) Option {
	return WithHTTPClient(&http.Client{Transport: inprocess.Transport{Handler: handler}})
}

// WithRetries sets how often a request that is safe to repeat is tried again, and a broken stream resumed.
// The default is 5.
func WithRetries(retries int) Option {
	return func(t *transport) { t.retries = retries }
}

// WithFinalized makes streams give a landed or failed action once more, with Finalized set, when its block is final.
func WithFinalized() Option {
	return func(t *transport) { t.finalized = true }
}

var defaultHTTP = func() *http.Client {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = idleConns
	// A redirect would turn a POST into a GET, and could carry a key elsewhere.
	return &http.Client{Transport: pool, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}()

type transport struct {
	base    *url.URL
	http    *http.Client
	retries int
	// finalized is set by WithFinalized.
	finalized bool
	// token gives the bearer token. A token that the server has just turned down is passed back as stale.
	token func(ctx context.Context, stale string) (string, error)
}

func newTransport(baseURL, token string, options []Option) (*transport, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(baseURL), "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery != "" || base.User != nil {
		return nil, errors.New("the API's URL must look like https://paddock.example.com or http://127.0.0.1:8080")
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the key holds a space or a character that no key has")
	}
	t := &transport{base: base, http: defaultHTTP, retries: defaultRetries}
	t.token = func(context.Context, string) (string, error) { return token, nil }
	for _, option := range options {
		option(t)
	}
	return t, nil
}

type request struct {
	method string
	path   string
	query  url.Values
	// body is sent as it is if it is a json.RawMessage, and as JSON otherwise.
	body           any
	idempotencyKey string
	// once marks a request that must not be repeated when its fate is unknown.
	once      bool
	anonymous bool
	wait      time.Duration
	stream    bool
	// lastEventID is where a stream resumes.
	lastEventID string
	// onDoubt is called after each try that the server may have carried out without saying so.
	onDoubt func()
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

// call sends a request, retrying as far as is safe, and decodes its answer.
func call[T any](ctx context.Context, t *transport, r request) (*T, error) {
	var answer T
	err := t.retry(ctx, r, func() error {
		try, cancel := context.WithTimeout(ctx, r.wait+answerTimeout)
		defer cancel()
		response, err := t.open(try, r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize))
		if err != nil {
			return fmt.Errorf("%w in full: %w", ErrUnavailable, err)
		}
		if response.StatusCode == http.StatusNoContent {
			return nil
		}
		if err := decode(body, &answer); err != nil {
			return fmt.Errorf("%s %s: the answer is not Paddock's; check the API's URL: %w", r.method, r.path, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &answer, nil
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (t *transport) retry(ctx context.Context, r request, try func() error) error {
	for attempt := 0; ; attempt++ {
		err := try()
		if r.onDoubt != nil && leavesDoubt(err) {
			r.onDoubt()
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		pause, again := pauseBeforeRetry(err, r, attempt)
		if !again || attempt >= t.retries {
			return err
		}
		if sleep(ctx, pause) != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func leavesDoubt(err error) bool {
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return refusal.Code == sandbox.CodeAPIUnavailable
	}
	dial, isNet := errors.AsType[*net.OpError](err)
	return err != nil && (!isNet || dial.Op != "dial")
}

func pauseBeforeRetry(err error, r request, attempt int) (time.Duration, bool) {
	pause := min(firstBackoff<<min(attempt, 10), longestPause)
	pause += rand.N(pause / 2)
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if !refused {
		return pause, !r.once && errors.Is(err, ErrUnavailable)
	}
	if !refusal.Retryable || refusal.RetryWith == sandbox.RetryNewKey || refusal.RetryAfterSeconds > int(longestPause.Seconds()) {
		return 0, false
	}
	return pause + time.Duration(refusal.RetryAfterSeconds)*time.Second, !r.once || refusal.Code == sandbox.CodeRateLimited
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// open sends a request and returns a successful response. It signs in again if a session has ended.
func (t *transport) open(ctx context.Context, r request) (*http.Response, error) {
	if r.anonymous {
		return t.send(ctx, r, "")
	}
	token, err := t.token(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := t.send(ctx, r, token)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); !refused || refusal.Code != sandbox.CodeUnauthorized {
		return response, err
	}
	if fresh, renewErr := t.token(ctx, token); renewErr == nil && fresh != token {
		return t.send(ctx, r, fresh)
	}
	return nil, err
}

func (t *transport) send(ctx context.Context, r request, token string) (*http.Response, error) {
	outgoing, err := t.build(ctx, r, token)
	if err != nil {
		return nil, err
	}
	response, err := t.http.Do(outgoing)
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return nil, fmt.Errorf("%w at %s: %w", ErrUnavailable, t.base.Host, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, t.failure(r, response)
}

func (t *transport) build(ctx context.Context, r request, token string) (*http.Request, error) {
	body, isRaw := r.body.(json.RawMessage)
	if !isRaw && r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	target := t.base.String() + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("make the request: %w", err)
	}
	// net/http would replay a request on its own and report only the last error, hiding that the first may have run.
	outgoing.GetBody = nil
	outgoing.Header.Set("User-Agent", "paddock-go")
	outgoing.Header.Set("Accept", "application/json")
	if r.stream {
		outgoing.Header.Set("Accept", "text/event-stream")
	}
	if r.lastEventID != "" {
		outgoing.Header.Set("Last-Event-ID", r.lastEventID)
	}
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+token)
	}
	if r.idempotencyKey != "" {
		outgoing.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	return outgoing, nil
}

func (t *transport) failure(r request, response *http.Response) error {
	var refusal sandbox.Refusal
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerSize)).Decode(&refusal) == nil && refusal.Code != "" {
		return &refusal
	}
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return fmt.Errorf("%w at %s: HTTP %d", ErrUnavailable, t.base.Host, response.StatusCode)
	}
	return fmt.Errorf("%s %s: HTTP %d from %s is not an answer of Paddock's; check the API's URL", r.method, r.path, response.StatusCode, t.base.Host)
}
