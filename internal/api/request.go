package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"runtime/debug"
	"strings"
	"time"

	"paddock/store"
)

const (
	maxActionBytes  = 64 << 10
	maxOwnerBytes   = 1 << 20
	maxQueryBytes   = 8 << 10
	bodyReadTimeout = 10 * time.Second
)

// request is what the API knows of one call.
type request struct {
	body []byte
	host string
	// predatesHeld is set for a client that does not know the status held.
	predatesHeld bool
	// leaveDoor is set for an agent's request for one action.
	leaveDoor func(error)
	// credential and Caller are set once the call is admitted to a route that needs them.
	credential store.Credential
	*store.Caller
}

type (
	requestKey struct{}
	originKey  struct{}
)

func requestOf(ctx context.Context) *request {
	req, _ := ctx.Value(requestKey{}).(*request)
	return req
}

// withOrigin notes where a call came from. The dashboard's and MCP's calls to the API inherit it through their context.
func (s *Server) withOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address := r.RemoteAddr
		if s.config.TrustedProxies > 0 {
			// Whatever stands to the left of the trusted proxies' own entries is the caller's to invent.
			hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
			if len(hops) >= s.config.TrustedProxies {
				address = cmp.Or(strings.TrimSpace(hops[len(hops)-s.config.TrustedProxies]), address)
			}
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), originKey{}, address)))
	})
}

// originOf is the caller's IPv4 address, or its IPv6 network, since one machine has all of a /64.
func originOf(ctx context.Context) string {
	text, _ := ctx.Value(originKey{}).(string)
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// receive reads the whole body before anything else, so that a slow sender cannot be authenticated
// now and act after its key is rotated. It also counts responses and answers for a handler that panics.
func (s *Server) receive(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(inner http.ResponseWriter, r *http.Request) {
		w := &statusWriter{ResponseWriter: inner}
		defer func() {
			if cause := recover(); cause != nil {
				refusal := s.refuse(r.Context(), r.URL.Path, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
				if w.status == 0 {
					writeRefusal(w, refusal)
				}
			}
			s.deps.Metrics.HTTPRequest(cmp.Or(w.status, http.StatusOK))
		}()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")

		body, err := readBody(inner, r)
		if err != nil {
			writeRefusal(w, s.refuse(r.Context(), "read", err))
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), requestKey{}, &request{body: body, host: r.Host, predatesHeld: predatesHeld(r)}))
		r.Body = io.NopCloser(bytes.NewReader(body))
		// Bodies are JSON whatever they claim: curl -d calls them forms. No route reads a cookie, so this opens no CSRF.
		r.Header.Set("Content-Type", contentTypeJSON)
		routes.ServeHTTP(w, r)
	})
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if len(r.URL.RawQuery) > maxQueryBytes {
		return nil, withStatus(http.StatusRequestURITooLong, invalid("The query is longer than %d bytes.", maxQueryBytes).WithHint("Use fewer filters."))
	}
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	limit := int64(maxActionBytes)
	if strings.HasPrefix(r.URL.Path, "/v1/owner/") {
		limit = maxOwnerBytes
	} else if r.URL.Path == batchPath {
		limit = maxBatchBytes
	}
	if r.ContentLength > limit {
		w.Header().Set("Connection", "close")
		return nil, tooLarge(limit)
	}
	// A handler called in-process has no connection, and so no deadline to set.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyReadTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge(limit)
	}
	if err != nil {
		return nil, withStatus(http.StatusRequestTimeout, invalid("The body did not arrive in full within %s.", bodyReadTimeout).WithHint("Send the request again."))
	}
	_ = connection.SetReadDeadline(time.Time{})
	return body, nil
}

func tooLarge(limit int64) error {
	return withStatus(http.StatusRequestEntityTooLarge, invalid("The body is larger than %d bytes.", limit).WithHint("Shorten it or, if it is a list, send it in parts."))
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = cmp.Or(w.status, status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
