package throttle

import (
	"time"

	"paddock/internal/base/priority"
)

// allMethods names the lane that every call goes through, besides that of its own method.
const allMethods = "all"

// A lane is the calls that count against one limit.
type lane struct {
	limit     limit
	bucket    bucket
	meter     meter
	heldUntil time.Time
}

func (l *lane) hasRoom(now time.Time) bool { return !l.bucket.empty() && !now.Before(l.heldUntil) }

// bucket is a token bucket. A batch needs one token to start, and may leave the bucket in debt.
type bucket struct {
	rate float64
	// owed is how far the bucket is from full.
	owed     float64
	refilled time.Time
}

// burst is small, since providers count calls in windows of a second, and a burst comes on top of the rate.
func burst(rate float64) float64 { return max(rate/10, 1) }

func (b *bucket) refill(rate float64, now time.Time) {
	if rate == unlimited {
		b.owed = 0
	} else {
		b.owed = max(b.owed-rate*now.Sub(b.refilled).Seconds(), 0)
	}
	b.rate, b.refilled = rate, now
}

func (b *bucket) take(requests int) { b.owed += float64(requests) }

func (b *bucket) empty() bool { return burst(b.rate)-b.owed < 1 }

func (b *bucket) timeToToken() time.Duration {
	seconds := (b.owed + 1 - burst(b.rate)) / b.rate
	return time.Duration(min(seconds, 1)*float64(time.Second)) + time.Microsecond
}

// byTier counts requests.
type byTier [priority.Tiers]int

func (b byTier) total() (requests int) {
	for _, ofTier := range b {
		requests += ofTier
	}
	return requests
}

const (
	ticksPerSecond = 10
	tickLength     = time.Second / ticksPerSecond
	// meterTicks is how far back a meter remembers.
	meterTicks = 3 * ticksPerSecond
)

// meter counts a lane's recent requests by when they were sent.
type meter [meterTicks]tick

type tick struct {
	number  int64
	sent    byTier
	refused int
	// answers counts the results that came in this tick, whenever they were asked for.
	answers int
	// refusals counts the replies that teach something. A batch that is refused whole is one.
	refusals int
}

func tickNumber(when time.Time) int64 { return when.UnixNano() / int64(tickLength) }

func (m *meter) at(when time.Time) *tick {
	number := tickNumber(when)
	t := &m[number%meterTicks]
	if t.number != number {
		*t = tick{number: number}
	}
	return t
}

// sum adds up a number of ticks, the last of which is the one at end.
func (m *meter) sum(end time.Time, ticks int64) (total tick) {
	last := tickNumber(end)
	for i := range m {
		if t := &m[i]; last-ticks < t.number && t.number <= last {
			for tier, requests := range t.sent {
				total.sent[tier] += requests
			}
			total.answers += t.answers
			total.refused += t.refused
			total.refusals += t.refusals
		}
	}
	return total
}

// passed is the most requests that the provider took in one second, of the seconds that have only just ended.
// Requests still under way count as taken, but only as far as the provider has lately answered that many.
func (m *meter) passed(now time.Time) int {
	var unrefused, answered int
	for back := time.Duration(0); back <= (meterTicks-ticksPerSecond)*tickLength; back += tickLength {
		second := m.sum(now.Add(-back), ticksPerSecond)
		answered = max(answered, second.answers)
		if back <= reviewDelay+2*tickLength {
			unrefused = max(unrefused, second.sent.total()-second.refused)
		}
	}
	return min(unrefused, answered)
}

func (m *meter) refusals(now time.Time) int { return m.sum(now, meterTicks).refusals }

func (m *meter) forgetRefusals() {
	for i := range m {
		m[i].refusals = 0
	}
}
