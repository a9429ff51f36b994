package build

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
)

const (
	// A remote venue has longestAnswer to answer, but holds up another venue's offer only for politeWait.
	longestAnswer = 5 * time.Second
	politeWait    = 1500 * time.Millisecond
)

var (
	errAwaited  = errors.New("the venue has yet to answer")
	errNoAnswer = errors.New("the venue did not answer in time")
)

// question is one remote venue's request. value and err are set before answered is closed.
type question struct {
	asked    time.Time
	answered chan struct{}
	value    any
	err      error
	givenUp  bool
}

// Await gives the outcome of a remote venue's request. It starts ask once a plan, beside the plan's reads of the chain,
// and until there is an outcome gives an error for Offer to pass on. ask must not use the Call.
func (c *Call) Await(ask func(context.Context) (any, error)) (any, error) {
	q := c.questions[c.Program.ID]
	if q == nil {
		q = &question{asked: time.Now(), answered: make(chan struct{})}
		if c.questions == nil {
			c.questions = map[solana.PublicKey]*question{}
		}
		c.questions[c.Program.ID] = q
		go q.put(c.ctx, ask)
	}
	if q.givenUp {
		return nil, errNoAnswer
	}
	select {
	case <-q.answered:
		return q.value, q.err
	default:
		return nil, errAwaited
	}
}

func (q *question) put(ctx context.Context, ask func(context.Context) (any, error)) {
	ctx, cancel := context.WithTimeout(ctx, longestAnswer)
	defer cancel()
	defer close(q.answered)
	defer func() {
		// The answer comes from outside, and a panic here would end the whole process.
		if cause := recover(); cause != nil {
			q.err = fmt.Errorf("the venue's answer caused a panic: %v", cause)
		}
	}()
	q.value, q.err = ask(ctx)
}

// waitForAnswers leaves every question answered or given up.
func (p *plan) waitForAnswers(hasOffer bool) {
	patience := longestAnswer
	if hasOffer {
		patience = politeWait
	}
	for _, q := range p.questions {
		ctx, cancel := context.WithDeadline(p.ctx, q.asked.Add(patience))
		select {
		case <-q.answered:
		case <-ctx.Done():
			q.givenUp = true
		}
		cancel()
	}
}
