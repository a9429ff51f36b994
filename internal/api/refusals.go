package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"paddock/sandbox"
)

// queryCanceled is the code with which Postgres ends a statement at its time-out.
const queryCanceled = "57014"

// statuses holds the codes that are not answered with 403, which is what a rule or a grant refuses with.
var statuses = map[sandbox.Code]int{
	sandbox.CodeRequestInvalid:       http.StatusBadRequest,
	sandbox.CodeIntentInvalid:        http.StatusBadRequest,
	sandbox.CodeForeignSigner:        http.StatusBadRequest,
	sandbox.CodeSelectionRequired:    http.StatusBadRequest,
	sandbox.CodeUnauthorized:         http.StatusUnauthorized,
	sandbox.CodeNotFound:             http.StatusNotFound,
	sandbox.CodeIdempotencyKeyReused: http.StatusConflict,
	sandbox.CodePaused:               http.StatusConflict,
	sandbox.CodeRulesMissing:         http.StatusConflict,
	sandbox.CodeRulesUnsigned:        http.StatusConflict,
	sandbox.CodeActionStale:          http.StatusConflict,
	sandbox.CodeTrialFailed:          http.StatusUnprocessableEntity,
	sandbox.CodeInsufficientFunds:    http.StatusUnprocessableEntity,
	sandbox.CodeRateLimited:          http.StatusTooManyRequests,
	sandbox.CodeGuardUnavailable:     http.StatusServiceUnavailable,
	sandbox.CodeAPIUnavailable:       http.StatusServiceUnavailable,
}

func statusOf(code sandbox.Code) int {
	if status, ok := statuses[code]; ok {
		return status
	}
	return http.StatusForbidden
}

// httpRefusal is a refusal with its status. Every error that the API sends is one.
type httpRefusal struct {
	*sandbox.Refusal
	status int
}

func (r *httpRefusal) GetStatus() int { return r.status }

func (r *httpRefusal) Unwrap() error { return r.Refusal }

func (r *httpRefusal) GetHeaders() http.Header {
	headers := http.Header{}
	if r.RetryAfterSeconds > 0 {
		headers.Set("Retry-After", strconv.Itoa(r.RetryAfterSeconds))
	}
	if r.status == http.StatusUnauthorized {
		headers.Set("WWW-Authenticate", "Bearer")
	}
	return headers
}

func withStatus(status int, refusal *sandbox.Refusal) *httpRefusal {
	return &httpRefusal{Refusal: refusal, status: status}
}

func invalid(format string, args ...any) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeRequestInvalid, format, args...).WithHint("/openapi.json describes each route.")
}

func notFound(format string, args ...any) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeNotFound, format, args...)
}

func unavailable(message string) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeAPIUnavailable, "%s", message).WithHint("Send the same request again shortly.")
	refusal.RetryAfterSeconds = 1
	return refusal
}

// huma makes its own errors through a package variable.
func init() { huma.NewError = refusalFromHuma } //nolint:gochecknoinits // It must be set before any route exists.

func refusalFromHuma(status int, message string, causes ...error) huma.StatusError {
	if status >= http.StatusInternalServerError {
		return withStatus(http.StatusServiceUnavailable, unavailable("The request could not be read."))
	}
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	var details []string
	for _, cause := range causes[:min(len(causes), 5)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			details = append(details, strings.TrimPrefix(detail.Location+": "+detail.Message, ": "))
		} else if cause != nil {
			details = append(details, cause.Error())
		}
	}
	if len(details) > 0 {
		message = strings.Join(details, "; ")
	}
	return withStatus(status, invalid("The request is not valid: %.500s.", strings.TrimSuffix(message, ".")))
}

// explain turns any error into what the caller is told. The cause of a fault is logged and never sent.
func (s *Server) explain(ctx context.Context, operation string, err error) *httpRefusal {
	if ready, ok := errors.AsType[*httpRefusal](err); ok {
		return ready
	}
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		return withStatus(statusOf(refusal.Code), refusal)
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == queryCanceled && ctx.Err() == nil {
		s.log.WarnContext(ctx, "request took the database too long", "operation", operation, "error", err)
		return withStatus(http.StatusServiceUnavailable, unavailable("The database took too long over this request.").WithHint("Try again shortly, or ask for less."))
	}
	if ctx.Err() == nil {
		s.log.ErrorContext(ctx, "request failed", "operation", operation, "error", err)
	}
	return withStatus(http.StatusServiceUnavailable, unavailable("Paddock could not reach its database or its Solana node."))
}

// refuse is explain for an error that ends a request. The pipeline counts the refusals that it records.
func (s *Server) refuse(ctx context.Context, operation string, err error) *httpRefusal {
	refusal := s.explain(ctx, operation, err)
	if refusal.ActionID == "" && ctx.Err() == nil {
		s.deps.Metrics.Refusal(string(refusal.Code))
	}
	return refusal
}

func writeRefusal(w http.ResponseWriter, refusal *httpRefusal) {
	for name, values := range refusal.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", contentTypeJSON)
	w.WriteHeader(refusal.status)
	_ = json.NewEncoder(w).Encode(refusal.Refusal) //nolint:errchkjson // Only a caller that has gone can fail it.
}
