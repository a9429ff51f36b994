package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"paddock/internal/base/metrics"
)

// The kinds of failure. Every *Error matches one with errors.Is.
var (
	// ErrUnavailable is a node that cannot be reached, refuses the caller or reports itself unhealthy.
	ErrUnavailable = errors.New("unavailable")
	// ErrTimeout is a node that did not answer in time. It may still have acted on the request.
	ErrTimeout = errors.New("timed out")
	// ErrRateLimited is a node that asked for a pause, or a budget that is spent.
	ErrRateLimited = errors.New("rate limited")
	// ErrBehind is a node that has not reached the slot asked for.
	ErrBehind = errors.New("behind")
	// ErrMalformed is a reply that is not the method's result. It never stands for null.
	ErrMalformed = errors.New("malformed reply")
	// ErrWrongChain is a node whose genesis hash is not the expected one.
	ErrWrongChain = errors.New("on another chain")
	// ErrUnknownCursor is a node that does not know the signature given as before or until.
	ErrUnknownCursor = errors.New("unknown cursor")
	// ErrNoHistory is a node that does not keep the history asked for, or cannot reach it.
	ErrNoHistory = errors.New("history not available")
	// ErrUnsupported is a node that lacks the method, the index or the transaction version.
	ErrUnsupported = errors.New("not supported")
	// ErrRejected is a request that every node would refuse.
	ErrRejected = errors.New("rejected")
)

// Error is a failed call. It holds no part of a URL and no transaction bytes, so it may be logged and shown.
type Error struct {
	Kind     error
	Method   string
	Endpoint int
	// Code is the JSON-RPC error code, or zero.
	Code   int
	Detail string
	// RetryAfter is how long to wait, when Kind is ErrRateLimited.
	RetryAfter time.Duration

	// local marks a failure of this request alone, which says nothing of the endpoint's health.
	local bool
	// longestList, unless zero, says that the request's list was too long, and what length to try.
	longestList int
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s at RPC endpoint %d: %v: %s", e.Method, e.Endpoint, e.Kind, e.Detail)
	if e.Code != 0 {
		text += fmt.Sprintf(" (code %d)", e.Code)
	}
	return text
}

func (e *Error) Unwrap() error { return e.Kind }

func (e *Error) is(kinds ...error) bool { return slices.Contains(kinds, e.Kind) }

// outcome is the failure's label in metrics.
func (e *Error) outcome() string {
	switch {
	case e == nil:
		return metrics.RPCOK
	case e.is(ErrUnavailable, ErrWrongChain):
		return metrics.RPCUnavailable
	case e.is(ErrTimeout):
		return metrics.RPCTimeout
	case e.is(ErrRateLimited):
		return metrics.RPCRateLimited
	case e.is(ErrBehind):
		return metrics.RPCBehind
	case e.is(ErrMalformed):
		return metrics.RPCMalformed
	}
	return metrics.RPCRejected
}

func malformed(detail string) *Error { return &Error{Kind: ErrMalformed, Detail: detail} }

// nodeError is the error member of a JSON-RPC reply. Its data can hold the transaction, so it is not read.
type nodeError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

const (
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeSlotSkipped    = -32007
	codeListTooLong    = -32615
)

func (s *shared) classify(reported *nodeError) *Error {
	failure := &Error{Code: reported.Code, Detail: s.scrub(reported.Message), local: true}
	switch reported.Code {
	case 429, -32029, -32429: // Providers' own codes.
		failure.Kind = ErrRateLimited
	case codeSlotSkipped:
		// QuickNode uses Agave's code for its rate limit.
		if failure.Kind = ErrRateLimited; strings.Contains(reported.Message, "skipped") {
			failure.Kind = ErrNoHistory
		}
	case -32005:
		failure.Kind, failure.local = ErrUnavailable, false
	case -32016, -32004, -32014:
		failure.Kind = ErrBehind
	case -32020:
		failure.Kind = ErrUnknownCursor
	case -32001, -32009, -32011, -32019, -32021:
		failure.Kind = ErrNoHistory
	case -32601, -32010, -32015:
		failure.Kind = ErrUnsupported
	case codeInvalidParams:
		// Agave says this of a block that it has only just finalized.
		if failure.Kind = ErrRejected; strings.Contains(reported.Message, "slot unavailable") {
			failure.Kind = ErrBehind
		}
	case codeInvalidRequest, -32002, -32003, -32006, -32013:
		failure.Kind = ErrRejected
	default:
		failure.Kind = ErrUnavailable
	}
	return failure
}

// transportError words a network failure afresh, since Go's own text names the host.
func transportError(err error) *Error {
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		network     net.Error
	)
	detail := "the connection failed"
	switch {
	case errors.As(err, &lookup):
		detail = "the host name did not resolve"
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return &Error{Kind: ErrTimeout, Detail: "no answer before the deadline"}
	case errors.As(err, &certificate):
		detail = "its TLS certificate is not trusted"
	case errors.As(err, &notTLS):
		detail = "it does not speak TLS"
	case errors.Is(err, syscall.ECONNREFUSED):
		detail = "connection refused"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		detail = "the connection was cut"
	}
	return &Error{Kind: ErrUnavailable, Detail: detail}
}

const (
	redacted     = "[redacted]"
	shortestPart = 6
	maxDetail    = 200
	maxScrubbed  = 16 << 10
)

// unsafeText matches a URL, or a run of base58 or base64 longer than an address, with or without JSON's escapes.
var unsafeText = regexp.MustCompile(`[a-zA-Z]+:\\?/\\?/\S+|[A-Za-z0-9+/=\\]{48,}`)

// scrub makes a node's message safe to show: nodes and proxies echo the URL and the request.
func (s *shared) scrub(message string) string {
	message = message[:min(len(message), maxScrubbed)]
	message = s.secrets.Replace(unsafeText.ReplaceAllString(message, redacted))
	runes := []rune(message)
	runes = runes[:min(len(runes), maxDetail)]
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

// secretsOf hides each part of the URLs in which providers put a key.
func secretsOf(urls []*url.URL) *strings.Replacer {
	var parts []string
	for _, u := range urls {
		password, _ := u.User.Password()
		subdomain, _, _ := strings.Cut(u.Hostname(), ".")
		parts = append(parts, u.Host, u.Hostname(), subdomain, u.User.Username(), password, u.RawQuery)
		parts = append(parts, strings.Split(u.Path+"/"+u.EscapedPath(), "/")...)
		for pair := range strings.SplitSeq(u.RawQuery, "&") {
			_, value, _ := strings.Cut(pair, "=")
			unescaped, _ := url.QueryUnescape(value)
			parts = append(parts, value, unescaped)
		}
	}
	slices.SortFunc(parts, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, part := range parts {
		if len(part) >= shortestPart {
			pairs = append(pairs, part, redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}
