package api

import (
	"context"
	"net/http"
	"strings"

	"paddock/internal/base/batch"
	"paddock/internal/base/priority"
)

// controlRoutes are those with which an owner stops an agent or gets money out, and all that they need first.
// They have database connections of their own, and go first at the node.
var controlRoutes = map[string]bool{
	"challenge": true, "sign-in": true, "get-session": true, "sign-out": true,
	"pause": true, "revoke": true, "rotate-key": true, "revoke-token": true,
	"draft-rules": true, "get-revision": true, "submit-rules": true, "submit-rules-set": true,
	"owner-act": true, "owner-get-action": true, "sweep": true, "liquidate": true,
}

// tier says how urgent a call to the route is.
func (r route) tier(ctx context.Context) priority.Tier {
	switch {
	case controlRoutes[r.id], r.audience == owners && priority.TierOf(ctx) == priority.Owner:
		return priority.Owner
	case r.writes():
		return priority.Action
	}
	return priority.Read
}

// writes reports whether the route stores anything. Previews and derivations are posted, and store nothing.
func (r route) writes() bool { return !r.onlyReads && !strings.HasPrefix(r.pattern, http.MethodGet) }

// formsAsControl counts as control all that the dashboard does for a posted form, since it reads a sandbox before it
// revokes or withdraws.
func formsAsControl(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			r = r.WithContext(priority.WithTier(r.Context(), priority.Owner))
		}
		pages.ServeHTTP(w, r)
	})
}

// lookUps gathers calls into shared queries. Control has queries of its own, so that it never waits behind the rest.
type lookUps[In, Out any] struct {
	control, others batch.Group[In, Out]
}

func (l *lookUps[In, Out]) use(run func(context.Context, []In) ([]Out, error)) {
	l.control.Run, l.control.Pace = run, batchPace
	l.others.Run, l.others.Pace = run, batchPace
}

// Do looks one input up.
func (l *lookUps[In, Out]) Do(ctx context.Context, in In) (Out, error) {
	if priority.TierOf(ctx) == priority.Owner {
		return l.control.Do(ctx, in)
	}
	return l.others.Do(ctx, in)
}
