package throttle

import (
	"maps"
	"math"
	"time"
)

const (
	// A review waits for the replies to calls that are under way, and for the reports of other processes.
	reviewDelay = 400 * time.Millisecond
	// Fewer refusals than this cannot tell one method's limit from the endpoint's, or either from chance.
	refusalsToLearn = 3
	settlingTime    = time.Second
	// A limit that has brought no refusal for this long is forgotten.
	limitLifetime = 20 * time.Second
)

// limit is what refusals have shown of a lane, for all processes together. The zero value is no limit.
type limit struct {
	// ceiling is how many requests passed in a second when the provider last refused more.
	ceiling int
	cutAt   time.Time
}

func (l limit) holds(now time.Time) bool { return l.ceiling > 0 && now.Sub(l.cutAt) < limitLifetime }

// rate starts a tenth under the ceiling, is back there in about 5 s, and then climbs ever faster. So a limit that
// stands costs a few refusals now and then, and one that has lifted is soon left behind.
func (l limit) rate(now time.Time) float64 {
	if !l.holds(now) {
		return unlimited
	}
	return 0.9 * float64(l.ceiling) * (1 + math.Pow(now.Sub(l.cutAt).Seconds()/8, 4))
}

// explains reports whether refusals at so many requests a second are this limit, met again.
func (l limit) explains(passed int, now time.Time) bool {
	return l.holds(now) && 0.95*float64(l.ceiling) <= float64(passed) && float64(passed) <= 1.25*float64(l.ceiling)
}

// Taken reports that the provider has answered a request of the method.
func (t *Throttle) Taken(method string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, l := range t.lanesOf(method) {
		l.meter.at(now).answers++
	}
}

// Refused reports that the provider turned down, for their rate, requests that Wait let through at sentAt.
func (t *Throttle) Refused(method string, requests int, sentAt time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(sentAt) >= (meterTicks-1)*tickLength {
		return
	}
	teaches := !sentAt.Before(t.settledAt)
	for _, l := range t.lanesOf(method) {
		tick := l.meter.at(sentAt)
		tick.refused += requests
		if teaches {
			tick.refusals++
		}
	}
	if teaches && !t.reviewPending {
		t.reviewPending = true
		t.after(reviewDelay, t.review)
	}
}

// review works out which limit the recent refusals came from, since a refusal does not say, and cuts its rate.
func (t *Throttle) review(now time.Time) {
	t.reviewPending = false
	total, _ := t.evidence(allMethods, now)
	var (
		blamed, suspects         = map[string]int{}, map[string]int{}
		theirRefusals, theirLoad int
	)
	for method, l := range t.lanes {
		switch passed, refusals := t.evidence(method, now); {
		case method == allMethods || refusals == 0:
		case passed == 0:
			// The method is shut, not limited. Pauses deal with that.
		case l.limit.explains(passed, now):
			blamed[method] = passed
		default:
			suspects[method], theirRefusals, theirLoad = passed, theirRefusals+refusals, theirLoad+passed
		}
	}
	// The endpoint's limit falls on whatever comes, so it soon hits many methods, or two that carry much of the load.
	widespread := len(suspects) > 2 || len(suspects) == 2 && 3*theirLoad > total
	switch {
	case len(suspects) > 0 && t.lanes[allMethods].limit.explains(total, now), theirRefusals >= refusalsToLearn && widespread:
		blamed = map[string]int{allMethods: total}
	case theirRefusals >= refusalsToLearn:
		maps.Copy(blamed, suspects)
	}
	for name, passed := range blamed {
		// A stall can make a second look emptier than the limit would have it, so a known limit falls in steps.
		if known := t.lanes[name].limit; known.holds(now) {
			passed = max(passed, known.ceiling*4/5)
		}
		t.cut(name, limit{ceiling: passed, cutAt: now}, now)
	}
}

// evidence gives a lane's requests that passed in a second, and its recent refusals, in all processes together.
func (t *Throttle) evidence(name string, now time.Time) (passed, refusals int) {
	meter := &t.lanes[name].meter
	passed, refusals = meter.passed(now), meter.refusals(now)
	for _, peer := range t.peers {
		if peer.isRecent(now) {
			passed += peer.Lanes[name].Passed
			if peer.at.After(t.settledAt) {
				refusals += peer.Lanes[name].Refusals
			}
		}
	}
	return passed, refusals
}

func (t *Throttle) cut(name string, learned limit, now time.Time) {
	l := t.lanes[name]
	if !l.limit.holds(now) {
		t.logger.Warn("RPC endpoint limits calls; keeping under its limit", "method", name, "perSecond", learned.ceiling)
	}
	l.limit = learned
	if settledAt := learned.cutAt.Add(settlingTime); settledAt.After(t.settledAt) {
		t.settledAt = settledAt
	}
	l.meter.forgetRefusals()
	if name == allMethods {
		for _, l := range t.lanes {
			l.meter.forgetRefusals()
		}
	}
}
