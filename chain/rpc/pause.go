package rpc

import "time"

const (
	// firstPause doubles up to maxGuessedPause while an endpoint refuses a method and gives no Retry-After.
	firstPause      = 100 * time.Millisecond
	maxGuessedPause = 2 * time.Second
	maxPause        = 5 * time.Minute
)

// pause is a time in which an endpoint gets no call of one method. Providers limit methods apart, so others go on.
type pause struct {
	length time.Duration
	until  time.Time
	// reason is the provider's, for the calls that the pause turns away.
	reason string
}

// after gives the pause that follows a refusal.
func (p pause) after(refusal *Error, now time.Time) pause {
	length := firstPause
	switch {
	case refusal.RetryAfter > 0:
		length = min(refusal.RetryAfter, maxPause)
	case now.Before(p.until):
		return p // One of a burst of refusals.
	case now.Before(p.until.Add(p.length)):
		length = min(2*p.length, maxGuessedPause)
	}
	if until := now.Add(length); until.After(p.until) {
		return pause{length: length, until: until, reason: refusal.Detail}
	}
	return p
}

// paused gives the failure of a call whose method is in a pause, or nil.
func (e *endpoint) paused(method string, now time.Time) *Error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p := e.pauses[method]; now.Before(p.until) {
		return &Error{Kind: ErrRateLimited, Detail: "it asked for a pause: " + p.reason, RetryAfter: p.until.Sub(now)}
	}
	return nil
}
