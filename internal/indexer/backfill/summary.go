package backfill

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/chain/rpc"
	"paddock/sandbox"
)

const (
	// The lists in a summary are cut here, so that memory stays flat. The counts are not.
	maxListed        = 1000
	progressInterval = 2 * time.Second
)

// Summary is what one run of a job did.
type Summary struct {
	Job    string `json:"job"`
	DryRun bool   `json:"dryRun"`
	// Changed counts the records written, or on a dry run those that would be.
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	// Skipped counts what is not final yet, or outside the scope.
	Skipped int `json:"skipped"`
	// Missing counts transactions that the node no longer has, and Failed those that could not be fetched or read.
	Missing     int       `json:"missing"`
	Failed      int       `json:"failed"`
	MissingList []Problem `json:"missingList"`
	FailedList  []Problem `json:"failedList"`
	// Violations counts the landings that broke the rules, each of which pauses its sandbox.
	Violations    int       `json:"violations"`
	ViolationList []Problem `json:"violationList"`
	Notes         []string  `json:"notes"`
	Seconds       float64   `json:"seconds"`
}

// Problem is one transaction or record that a job could not complete.
type Problem struct {
	SandboxID uuid.UUID `json:"sandboxId"`
	Signature string    `json:"signature,omitempty"`
	Reason    string    `json:"reason,omitempty"`
}

// Write gives the summary as lines for a person.
func (s *Summary) Write(out io.Writer) {
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
	verb := "changed"
	if s.DryRun {
		verb = "would change"
	}
	line("%s: %d %s, %d unchanged, %d skipped, %d missing, %d failed, in %.1f s", s.Job, s.Changed, verb, s.Unchanged, s.Skipped, s.Missing, s.Failed, s.Seconds)
	for _, note := range s.Notes {
		line("%s", note)
	}
	list := func(title string, count int, problems []Problem) {
		if count > 0 {
			line("%s", title)
		}
		for _, problem := range problems {
			if problem.Reason != "" {
				problem.Reason = fmt.Sprintf("  %q", problem.Reason)
			}
			line("  sandbox %s  %s%s", problem.SandboxID, problem.Signature, problem.Reason)
		}
		if count > len(problems) {
			line("  and %d more", count-len(problems))
		}
	}
	list("The node no longer has these; try --archive-rpc-url:", s.Missing, s.MissingList)
	list("These failed:", s.Failed, s.FailedList)
	list("These broke the rules when they landed, which pauses their sandboxes:", s.Violations, s.ViolationList)
}

// tally is a summary in the making. It also reports progress, to the operator and to Prometheus.
type tally struct {
	backfill *Backfill
	started  time.Time

	mu sync.Mutex
	Summary
	// expected is how many records are known of, and sandboxesLeft how many sandboxes are yet to be finished.
	expected, sandboxesLeft, sandboxesSeen int
	reported                               time.Time
	// unanswered counts the failures that were the node's, and may pass.
	unanswered int
}

func (b *Backfill) newTally(job string) *tally {
	now := time.Now()
	return &tally{backfill: b, started: now, reported: now,
		Summary: Summary{Job: job, DryRun: b.DryRun, MissingList: []Problem{}, FailedList: []Problem{}, ViolationList: []Problem{}, Notes: []string{}}}
}

func (t *tally) changed(n int)   { t.count(&t.Changed, "changed", n) }
func (t *tally) unchanged(n int) { t.count(&t.Unchanged, "unchanged", n) }
func (t *tally) skipped(n int)   { t.count(&t.Skipped, "skipped", n) }

func (t *tally) missing(sandboxID uuid.UUID, signature string) {
	t.list(&t.MissingList, Problem{SandboxID: sandboxID, Signature: signature})
	t.count(&t.Missing, "missing", 1)
}

func (t *tally) failed(sandboxID uuid.UUID, signature string, cause error) {
	t.list(&t.FailedList, Problem{sandboxID, signature, cause.Error()})
	t.count(&t.Failed, "failed", 1)
	if _, fromNode := errors.AsType[*rpc.Error](cause); fromNode && !errors.Is(cause, rpc.ErrMalformed) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unanswered++
	}
}

func (t *tally) violation(sandboxID, actionID uuid.UUID, violation *sandbox.Refusal) {
	t.list(&t.ViolationList, Problem{SandboxID: sandboxID, Reason: fmt.Sprintf("Action %s: %s", actionID, violation.Message)})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Violations++
}

func (t *tally) list(problems *[]Problem, problem Problem) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(*problems) < maxListed {
		*problems = append(*problems, problem)
	}
}

func (t *tally) note(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *tally) expect(records int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expected += records
}

func (t *tally) expectSandboxes(left int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sandboxesLeft = left - 1
	t.sandboxesSeen++
}

func (t *tally) count(counter *int, outcome string, n int) {
	for range n {
		t.backfill.Metrics.Backfill(t.Job, outcome)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	*counter += n
	done := t.Changed + t.Unchanged + t.Skipped + t.Missing + t.Failed
	// Sandboxes not yet listed are taken to be like those that have been.
	remaining := max(t.expected-done, 0) + t.sandboxesLeft*t.expected/max(t.sandboxesSeen, 1)
	t.backfill.Metrics.SetBackfillRemaining(t.Job, remaining)
	if time.Since(t.reported) < progressInterval || done == 0 {
		return
	}
	t.reported = time.Now()
	left := time.Duration(float64(time.Since(t.started)) * float64(remaining) / float64(done))
	t.backfill.say("%s: %d done, about %d to go, about %s left", t.Job, done, remaining, left.Round(time.Second))
}

// finish ends the job. The summary stands even with an error: it says what was done before it.
func (t *tally) finish(err error) (*Summary, error) {
	t.backfill.Metrics.SetBackfillRemaining(t.Job, 0)
	t.Seconds = time.Since(t.started).Seconds()
	return &t.Summary, err
}
