package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"paddock/sandbox"
)

// problem is an error as an owner reads it.
type problem struct {
	Status  int    `json:"-"`
	Title   string `json:"-"`
	Message string `json:"error"`
	Hint    string `json:"hint,omitempty"`
}

func (p *problem) Error() string { return p.Message }

var errForged = &problem{
	Status: http.StatusForbidden, Title: "Nothing was changed",
	Message: "The request did not come from a page of this dashboard, or came from an earlier session.",
	Hint:    "Reload the page and try again.",
}

func invalid(format string, args ...any) *problem {
	return &problem{Status: http.StatusUnprocessableEntity, Message: fmt.Sprintf(format, args...)}
}

func refusedWith(err error, code sandbox.Code) bool {
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	return refused && refusal.Code == code
}

func (v *visit) explain(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if !refused {
		if v.ctx().Err() == nil {
			v.log.ErrorContext(v.ctx(), "a dashboard page failed", "route", v.r.Pattern, "error", err)
		}
		return &problem{Status: http.StatusInternalServerError, Message: "The server could not finish this request.", Hint: "Try again. The API's log has the cause."}
	}
	explained := &problem{Status: http.StatusUnprocessableEntity, Message: v.Mints().ForPeople(refusal.Message), Hint: refusal.Hint}
	switch {
	case refusal.Code == sandbox.CodeNotFound:
		explained.Status, explained.Title, explained.Hint = http.StatusNotFound, "Not found", ""
	case refusal.Code == sandbox.CodeUnauthorized:
		explained.Status = http.StatusForbidden
	case refusal.Code == sandbox.CodeRateLimited:
		explained.Status = http.StatusTooManyRequests
	case refusal.Retryable:
		explained.Status, explained.Title = http.StatusServiceUnavailable, "Not available just now"
	}
	return explained
}

func (v *visit) fail(err error) {
	explained := *v.explain(err)
	explained.Title = cmp.Or(explained.Title, "That did not work")
	if v.fromScript() {
		err = v.writeJSON(explained.Status, explained)
	} else {
		v.Problem, v.Sandbox = nil, nil
		err = v.renderStatus(explained.Status, "error", explained)
	}
	if err != nil {
		http.Error(v.w, explained.Message, explained.Status)
	}
}
