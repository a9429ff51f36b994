package throttle

import (
	"cmp"
	"slices"

	"paddock/internal/base/priority"
)

// A tier that has calls waiting gets at least one request in this many.
const minimumShareOneIn = 20

type waiter struct {
	Call
	// turn gets nil when the call may be made.
	turn chan error
}

// line holds the calls that wait, in their order of arrival.
type line struct {
	waiters []*waiter
	// passedOver counts, for each tier, the requests that went while one of its own was ready to.
	passedOver byTier
	// lastTurn numbers each owner's latest turn.
	lastTurn map[turnTaker]int
	turns    int
}

type turnTaker struct {
	tier  priority.Tier
	owner string
}

// next takes out the call that goes first, of those whose method has room. It gives nil if there is none.
func (l *line) next(hasRoom func(method string) bool) *waiter {
	var (
		first *waiter
		ready [priority.Tiers]bool
	)
	for _, w := range l.waiters {
		if !hasRoom(w.Method) {
			continue
		}
		ready[w.Tier] = true
		if first == nil || l.compare(w, first) < 0 {
			first = w
		}
	}
	if first != nil {
		l.noteTurn(first, ready)
		l.remove(first)
	}
	return first
}

func (l *line) compare(a, b *waiter) int {
	if order := cmp.Or(trueFirst(a.Urgent, b.Urgent), trueFirst(l.isOwed(a.Tier), l.isOwed(b.Tier)), cmp.Compare(a.Tier, b.Tier)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(l.lastTurn[turnTaker{a.Tier, a.Owner}], l.lastTurn[turnTaker{b.Tier, b.Owner}]), a.Since.Compare(b.Since))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// isOwed reports whether a tier has fallen below its minimum share.
func (l *line) isOwed(tier priority.Tier) bool { return l.passedOver[tier] >= minimumShareOneIn-1 }

func (l *line) noteTurn(w *waiter, ready [priority.Tiers]bool) {
	if l.isOwed(w.Tier) {
		l.passedOver[w.Tier] -= (minimumShareOneIn - 1) * w.Requests
	}
	for tier := range l.passedOver {
		if ready[tier] && priority.Tier(tier) != w.Tier {
			l.passedOver[tier] += w.Requests
		}
	}
	if l.lastTurn == nil {
		l.lastTurn = map[turnTaker]int{}
	}
	l.turns++
	l.lastTurn[turnTaker{w.Tier, w.Owner}] = l.turns
}

func (l *line) remove(w *waiter) {
	if i := slices.Index(l.waiters, w); i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
	}
	if len(l.waiters) == 0 {
		clear(l.lastTurn)
		l.passedOver = byTier{}
	}
}

// waiting counts the requests that wait in a lane.
func (l *line) waiting(lane string) (requests byTier) {
	for _, w := range l.waiters {
		if lane == allMethods || lane == w.Method {
			requests[w.Tier] += w.Requests
		}
	}
	return requests
}
