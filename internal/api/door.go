package api

import (
	"errors"
	"regexp"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/sandbox"
)

const (
	// With this many actions being authenticated and recorded at once, the API itself is falling behind.
	swampedAt = 128
	// With this many requests for actions open, waiting ones included, no agent gets more than an equal share of them.
	packedAt      = 2304
	doorsMemories = 50_000
)

// A request that might be an exit is always let in, for the intake to judge.
var mayBeExit = regexp.MustCompile(`(?i)sell|close|"to"\s*:\s*"sol"`)

// door keeps a flooded API working. Even a refusal by the intake costs queries and memory, so the door turns the
// flood's own senders away before any of that. An agent with one request at a time that keeps to Retry-After never meets it.
type door struct {
	mu sync.Mutex
	// recording counts the open requests that the intake has not answered yet.
	recording, open int
	// Agents are known by the hash of their Authorization header.
	openOf map[[32]byte]int
	// toldToWait holds when each agent that the intake turned away may come back.
	toldToWait *lru.Cache[[32]byte, time.Time]
}

func newDoor() *door {
	toldToWait, _ := lru.New[[32]byte, time.Time](doorsMemories) // It fails only for a size below one.
	return &door{openOf: map[[32]byte]int{}, toldToWait: toldToWait}
}

// enter counts a request for an action in, or refuses it. Call answered with what the intake made of it, if it gets
// that far, and leave when the request ends.
func (d *door) enter(authorization string, body []byte) (answered func(error), leave func(), err error) {
	caller, exit := hashToken(authorization), mayBeExit.Match(body)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.check(caller); err != nil && !exit {
		return nil, nil, err
	}
	d.recording++
	d.open++
	d.openOf[caller]++
	var once sync.Once
	answered = func(outcome error) { once.Do(func() { d.noteAnswer(caller, outcome) }) }
	return answered, func() { answered(nil); d.leave(caller) }, nil
}

func (d *door) check(caller [32]byte) error {
	if own := d.openOf[caller]; d.open >= packedAt && own > 0 && own >= packedAt/len(d.openOf) {
		return unavailable("Paddock is busy, and this agent has its share of requests open already.")
	}
	if until, told := d.toldToWait.Peek(caller); told && d.recording >= swampedAt && time.Now().Before(until) {
		return unavailable("Paddock is busy, and this agent has come back sooner than it was asked to.")
	}
	return nil
}

func (d *door) noteAnswer(caller [32]byte, outcome error) {
	if refusal, refused := errors.AsType[*sandbox.Refusal](outcome); refused && refusal.Code == sandbox.CodeAPIUnavailable {
		d.toldToWait.Add(caller, time.Now().Add(time.Duration(refusal.RetryAfterSeconds)*time.Second))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recording--
}

func (d *door) leave(caller [32]byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open--
	if d.openOf[caller]--; d.openOf[caller] == 0 {
		delete(d.openOf, caller)
	}
}
