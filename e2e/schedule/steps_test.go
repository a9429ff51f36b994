package schedule

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

const (
	stepsPerScene = 30
	mostHeld      = 5
	// A worker announces nothing when it puts an action off, so the row is read this often.
	postponementPoll = 50 * time.Millisecond
	// The indexer looks at old actions less often, and one slow reading must not hold up every world.
	readingGrace = 20 * time.Millisecond
)

// A flight is an action that the API accepted.
type flight struct {
	*order
	scene
	id        string
	step      int
	signature solana.Signature
	ended     chan *sandbox.Record
}

// steps are what can happen next. One that cannot be taken returns false, and another is drawn.
var steps = []entry[func(*world) bool]{
	{"act", 11, (*world).act},
	{"meddle", 50, (*world).meddle},
	{"answer", 10, (*world).answer},
	{"land", 3, (*world).release},
	{"exits only", 1, (*world).keepToExits},
	{"liquidate", 1, (*world).liquidate},
	{"use a token", 1, (*world).useToken},
}

// takeStep runs before a block is made, and audit after it.
func (w *world) takeStep() {
	w.step++
	// Each step has a stream of its own, so that one which goes differently does not shift the draws of the rest.
	w.random = rand.New(rand.NewPCG(w.seed, uint64(w.step)))
	if w.focus.box == nil || w.oneIn(stepsPerScene) {
		w.focus = w.newScene()
	}
	w.checkRecords(false)
	w.waiting = slices.DeleteFunc(w.waiting, func(f *flight) bool { return w.decided(f, nil) })
	taken := w.strike()
	for !taken {
		taken = draw(w, steps).do(w)
	}
	w.counts["steps"]++
}

// strike often answers a fresh signature with a change to the account that it is about.
func (w *world) strike() bool {
	if len(w.held) == 0 || w.held[len(w.held)-1].step != w.step-1 || w.oneIn(3) {
		return false
	}
	return w.move(w.held[len(w.held)-1].scene)
}

func (w *world) meddle() bool { return w.move(w.scene()) }

func (w *world) move(s scene) bool {
	move := draw(w, moves)
	what, err := move.do(w, s)
	if err == nil {
		w.counts["move: "+move.name]++
		w.note("%s %s", move.name, what)
	}
	return err == nil
}

func (w *world) act() bool {
	s := w.scene()
	o := w.newOrder(s)
	if o == nil || len(w.held) >= mostHeld {
		return false
	}
	o.mustExit = s.box.exitsOnly
	w.counts["asked"]++
	w.note("%s asks %s", s.box.Wallet, must(json.Marshal(o.action.Args)))
	record, err := s.box.Act(w.ctx, o.action, client.ActOptions{Wait: client.NoWait})
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		w.refused(w.step, refusal)
		return true
	}
	w.track(o, s, must(record, err).ID)
	return true
}

// track waits until an action is signed, refused or put off.
func (w *world) track(o *order, s scene, id string) {
	f := &flight{order: o, scene: s, id: id, step: w.step, ended: make(chan *sandbox.Record, 1)}
	go w.follow(f)
	poll := time.NewTicker(postponementPoll)
	defer poll.Stop()
	for !w.decided(f, poll.C) {
		if job := must(w.Store.Jobs(w.ctx, []uuid.UUID{uuid.MustParse(f.id)}))[0]; job != nil && job.Attempt > 0 || w.awaitsOwner(f) {
			w.counts["put off"]++
			w.waiting = append(w.waiting, f)
			break
		}
	}
}

func (w *world) follow(f *flight) {
	for w.ctx.Err() == nil {
		if record, err := f.box.Action(w.ctx, f.id, testenv.Patience/2, false); err == nil && record.Done() {
			f.ended <- record
			return
		}
	}
}

// decided reports whether an action has been signed or refused. With no channel to end the wait, it does not wait.
func (w *world) decided(f *flight, until <-chan time.Time) bool {
	signed := w.mailbox(f.id)
	if until == nil && len(signed)+len(f.ended) == 0 {
		return false
	}
	select {
	case f.signature = <-signed:
		w.counts["signed"]++
		w.note("  #%d is signed", f.step)
		w.held = append(w.held, f)
	case record := <-f.ended:
		if record.Refusal != nil {
			w.refused(f.step, record.Refusal)
		}
	case <-until:
		return false
	}
	return true
}

func (w *world) refused(step int, refusal *sandbox.Refusal) {
	w.counts["refused: "+string(refusal.Code)]++
	w.note("  #%d is refused: %s", step, refusal.Message)
	// Scenes in which things get signed last longer.
	if step == w.step && w.oneIn(6) {
		w.focus = w.newScene()
	}
}

// release lets one held transaction into the next block, or lets it lapse.
func (w *world) release() bool {
	if len(w.held) == 0 {
		return false
	}
	i := w.random.IntN(len(w.held))
	f := w.held[i]
	w.held = slices.Delete(w.held, i, i+1)
	if w.oneIn(20) {
		w.note("#%d is left to lapse", f.step)
		w.lost = append(w.lost, f)
		return true
	}
	w.Chain.Release(localnet.Deliver, f.signature)
	w.released = f
	return true
}

func (w *world) audit() {
	f := w.released
	if w.released = nil; f == nil {
		return
	}
	landed := must(w.Chain.Transaction(f.signature))
	if landed == nil {
		w.note("#%d can no longer land", f.step)
		w.lost = append(w.lost, f)
		return
	}
	if landed.Err == "" {
		w.note("#%d lands", f.step)
		w.counts["landed"]++
		for _, t := range f.trades {
			w.counts[map[bool]string{false: "bought on ", true: "sold on "}[t.sell]+t.venue.name]++
		}
	} else {
		w.note("#%d fails on chain: %s", f.step, landed.Err)
		w.counts["failed"]++
	}
	w.judge(f.box, f.order, landed)
	w.unread = append(w.unread, f)
	select {
	case record := <-f.ended:
		f.ended <- record
	case <-time.After(readingGrace):
	}
}

// checkRecords looks at the landings that the indexer has read, or waits for them all.
func (w *world) checkRecords(wait bool) {
	w.unread = slices.DeleteFunc(w.unread, func(f *flight) bool {
		if !wait && len(f.ended) == 0 {
			return false
		}
		if record := w.await(f); record != nil && record.Violation != nil {
			w.report(f.box, "a landing is flagged as "+string(record.Violation.Code), "#%d: %s", f.step, record.Violation.Message)
			// The violation paused the sandbox, which would hide all later findings.
			must(w.owner.Resume(w.ctx, sandbox.Selection{Sandboxes: []string{f.box.ID}}))
			f.box.exitsOnly = false
		}
		return true
	})
}

func (w *world) await(f *flight) *sandbox.Record {
	select {
	case record := <-f.ended:
		return record
	case <-time.After(testenv.Patience):
		w.report(f.box, "an action never ends", "#%d", f.step)
		return nil
	}
}
