package backfill

import "time"

// The times hold at DefaultDepositRate, and shrink in proportion at a higher rate.
const (
	pollInterval  = time.Second
	roundInterval = 10 * time.Second

	// Routine scans find what changes no watched balance, such as a new token account. They aim to visit every wallet
	// in routineRound, but are kept between these two distances from each other.
	routineRound      = 6 * time.Hour
	closestRoutine    = 2 * time.Second
	farthestRoutine   = 20 * time.Second
	timerTickRounding = 100 * time.Millisecond
)

// pace spaces out the calls that the watcher makes although nothing has happened, which are an idle fleet's bill.
type pace struct {
	// stretch is the default rate over the chosen one.
	stretch float64

	nextPoll, nextRoutine time.Time
	roundStart            time.Time
	// wallets is how many the last round of balances covered, and counted how many this one has so far.
	wallets, counted int
}

// later gives a time that the watcher's timer does not just miss.
func (p *pace) later(from time.Time, wait time.Duration) time.Time {
	return from.Add(time.Duration(float64(wait)*p.stretch) - timerTickRounding)
}

// polled notes that a page of balances with that many wallets was read, and whether it was the last of its round.
func (p *pace) polled(now time.Time, wallets int, last bool) {
	if p.roundStart.IsZero() {
		p.roundStart = now
	}
	p.counted += wallets
	p.nextPoll = p.later(now, pollInterval)
	if !last {
		return
	}
	if nextRound := p.later(p.roundStart, roundInterval); nextRound.After(p.nextPoll) {
		p.nextPoll = nextRound
	}
	p.wallets, p.counted, p.roundStart = p.counted, 0, time.Time{}
}

// scannedByRoutine notes a scan of an address whose balance had not changed.
func (p *pace) scannedByRoutine(now time.Time) {
	distance := routineRound / time.Duration(max(p.wallets, p.counted, 1))
	p.nextRoutine = p.later(now, min(max(distance, closestRoutine), farthestRoutine))
}
