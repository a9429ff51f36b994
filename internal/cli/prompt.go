package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"paddock/internal/wording"
)

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask first, even on a terminal")
}

// confirm asks a person at a terminal. A script is not asked.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes || !isTerminal(a.env.Stdin) || !isTerminal(a.env.Stderr) {
		return nil
	}
	fmt.Fprintf(a.notes, "%s [y/N] ", wording.Safe(question))
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.env.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answered:
		if answer != "y" && answer != "yes" {
			return errors.New("stopped; nothing was changed")
		}
		return nil
	}
}

// noteIfSlow writes a note if stop has not been called within a few seconds.
func (a *app) noteIfSlow(format string, args ...any) (stop func()) {
	written := make(chan struct{})
	timer := time.AfterFunc(5*time.Second, func() {
		a.notef(format, args...)
		close(written)
	})
	return func() {
		if !timer.Stop() {
			<-written
		}
	}
}

// progress shows how far long work is, on standard error: in place on a terminal, and a line now and then elsewhere.
type progress struct {
	app      *app
	terminal bool
	interval time.Duration

	mu    sync.Mutex
	last  time.Time
	shown bool
}

func (a *app) newProgress() *progress {
	terminal := isTerminal(a.env.Stderr)
	return &progress{app: a, terminal: terminal, interval: pick(terminal, 200*time.Millisecond, 5*time.Second), last: time.Now()}
}

// update takes a total of zero when it is not known.
func (p *progress) update(what string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.last) < p.interval {
		return
	}
	p.last, p.shown = time.Now(), true
	line := fmt.Sprintf("%s: %d", what, done)
	if total > 0 {
		line += fmt.Sprintf(" of %d", total)
	}
	fmt.Fprint(p.app.notes, pick(p.terminal, "\r\x1b[K"+line, line+"\n"))
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal && p.shown {
		fmt.Fprint(p.app.notes, "\r\x1b[K")
	}
	p.shown = false
}
