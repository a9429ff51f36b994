package throttle

import (
	"maps"
	"slices"
	"time"
)

const (
	// ReportInterval is how often a process should pass its Report to the others.
	ReportInterval = 150 * time.Millisecond
	// A process that has been silent for this long has stopped calling, or cannot be heard. Its share goes to the rest.
	reportLifetime = time.Second
	// A cut comes back in others' reports a little later than it was made, and must not count as a new one.
	echoTolerance = settlingTime / 2
)

// Report is what one process tells the others about its use of an endpoint. It holds no time of day, so their clocks
// need not agree.
type Report struct {
	Lanes map[string]laneReport `json:"lanes"`
}

type laneReport struct {
	Demand   byTier        `json:"demand"`
	Passed   int           `json:"passed"`
	Refusals int           `json:"refusals"`
	Ceiling  int           `json:"ceiling,omitempty"`
	CutAge   time.Duration `json:"cutAge,omitempty"`
}

type heard struct {
	Report
	at time.Time
}

func (h heard) isRecent(now time.Time) bool { return now.Sub(h.at) < reportLifetime }

// SetSharedRate limits the requests a second of all processes together. Zero is no limit.
func (t *Throttle) SetSharedRate(rate float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sharedRate = orUnlimited(rate)
}

// Report describes this process's use. There is nothing to tell while it makes no calls, or no limit is in sight.
func (t *Throttle) Report() (report Report, worthTelling bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.demand(allMethods, now) == (byTier{}) {
		return report, false
	}
	report.Lanes, worthTelling = map[string]laneReport{}, t.sharedRate != unlimited
	for name, l := range t.lanes {
		own := laneReport{Demand: t.demand(name, now), Passed: l.meter.passed(now), Refusals: l.meter.refusals(now)}
		if l.limit.holds(now) {
			own.Ceiling, own.CutAge = l.limit.ceiling, now.Sub(l.limit.cutAt)
		}
		if own != (laneReport{}) {
			report.Lanes[name] = own
		}
		_, refusals := t.evidence(name, now)
		worthTelling = worthTelling || own.Ceiling > 0 || refusals > 0
	}
	return report, worthTelling
}

// Hear takes in the report of another process, and any limit that it has learned more lately than this one.
func (t *Throttle) Hear(process string, report Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(t.peers, func(_ string, peer heard) bool { return !peer.isRecent(now) })
	t.peers[process] = heard{report, now}
	for name, theirs := range report.Lanes {
		l, learned := t.lane(name), limit{ceiling: theirs.Ceiling, cutAt: now.Add(-theirs.CutAge)}
		switch newerBy := learned.cutAt.Sub(l.limit.cutAt); {
		case !learned.holds(now), newerBy < -echoTolerance:
		case newerBy <= echoTolerance:
			// Of two counts of one moment, the lower has missed some process's calls.
			l.limit.ceiling = max(l.limit.ceiling, learned.ceiling)
		default:
			passed, _ := t.evidence(name, now)
			learned.ceiling = max(learned.ceiling, passed)
			t.cut(name, learned, now)
		}
	}
}

// demand is the requests that this process made in a lane in the last second, and those that still wait.
func (t *Throttle) demand(name string, now time.Time) byTier {
	demand := t.line.waiting(name)
	for tier, requests := range t.lanes[name].meter.sum(now, ticksPerSecond).sent {
		demand[tier] += requests
	}
	return demand
}

// shareOf gives this process's part of a lane's rate.
func (t *Throttle) shareOf(name string, rate float64, now time.Time) float64 {
	if rate == unlimited {
		return rate
	}
	var others []byTier
	for _, peer := range t.peers {
		if demand := peer.Lanes[name].Demand; peer.isRecent(now) && demand != (byTier{}) {
			others = append(others, demand)
		}
	}
	if others == nil {
		return rate
	}
	// A process that has been quiet needs some rate to start with.
	return max(divide(rate, t.demand(name, now), others), rate/minimumShareOneIn)
}

// divide gives out a rate as one line would: each tier's minimum share, then the rest in the order of the tiers.
// Processes take turns within a tier, and split what no one asks for equally. It returns the part of own.
func divide(rate float64, own byTier, others []byTier) (part float64) {
	var asked, given [len(own)]float64
	left := rate
	for tier := range own {
		asked[tier] = float64(own[tier])
		for _, other := range others {
			asked[tier] += float64(other[tier])
		}
		given[tier] = min(asked[tier], rate/minimumShareOneIn)
		left -= given[tier]
	}
	for tier := range own {
		more := min(asked[tier]-given[tier], left)
		left -= more
		demands := []int{own[tier]}
		for _, other := range others {
			demands = append(demands, other[tier])
		}
		part += min(float64(own[tier]), evenPart(given[tier]+more, demands))
	}
	return part + left/float64(len(others)+1)
}

// evenPart gives the most that one process gets when each gets the same, or less if it asks for less. Parts by demand
// would let a worker's pile of repeated sends crowd out the reads of landings that would end it.
func evenPart(rate float64, demands []int) (even float64) {
	slices.Sort(demands)
	for i, demand := range demands {
		if even = rate / float64(len(demands)-i); float64(demand) >= even {
			break
		}
		rate -= float64(demand)
	}
	return even
}
