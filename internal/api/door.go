package api

import (
	"errors"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/sandbox"
)

const (
	// With this many actions being authenticated and recorded at once, the API itself is falling behind.
	swampedAt     = 128
	doorsMemories = 50_000
)

// A request that might be an exit is always let in, for the intake to judge.
var mayBeExit = regexp.MustCompile(`(?i)sell|close`)

// door keeps a swamped API working. Even a refusal costs queries and memory, so while it is swamped, an agent that was
// told to wait and has not is refused again before any of that. Agents that keep to Retry-After never meet the door.
type door struct {
	inside atomic.Int64
	// toldToWait holds, by the hash of its Authorization header, when each such agent may come back.
	toldToWait *lru.Cache[[32]byte, time.Time]
}

func newDoor() *door {
	toldToWait, _ := lru.New[[32]byte, time.Time](doorsMemories) // It fails only for a size below one.
	return &door{toldToWait: toldToWait}
}

// enter counts a request for an action in, or refuses it. The first call of leave says what the intake made of it.
func (d *door) enter(authorization string, body []byte) (leave func(error), err error) {
	caller := hashToken(authorization)
	if d.inside.Load() >= swampedAt {
		if until, told := d.toldToWait.Get(caller); told && time.Now().Before(until) && !mayBeExit.Match(body) {
			return nil, unavailable("Paddock is busy, and this agent has come back sooner than it was asked to.")
		}
	}
	d.inside.Add(1)
	var once sync.Once
	return func(outcome error) {
		once.Do(func() {
			d.inside.Add(-1)
			if refusal, refused := errors.AsType[*sandbox.Refusal](outcome); refused && refusal.Code == sandbox.CodeAPIUnavailable {
				d.toldToWait.Add(caller, time.Now().Add(time.Duration(refusal.RetryAfterSeconds)*time.Second))
			}
		})
	}, nil
}
