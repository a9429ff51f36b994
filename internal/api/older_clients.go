package api

import (
	"net/http"
	"strings"

	"paddock/sandbox"
)

// predatesHeld recognizes the Go client, and so the a4, of the releases before approvals, when it waits for an action.
// They name no user agent of their own. That a4 reports a status that it does not know as a failure, after which
// a script would send the action again.
func predatesHeld(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Go-http-client/") && r.Header.Get("Accept") == contentTypeJSON && strings.Contains(r.URL.RawQuery, "wait=")
}

// shown gives such a client a held action as queued, with the warning that says why it waits.
func (r *request) shown(record *sandbox.Record) *sandbox.Record {
	if !r.predatesHeld || record.Status != sandbox.StatusHeld {
		return record
	}
	queued := *record
	queued.Status = sandbox.StatusQueued
	return &queued
}
