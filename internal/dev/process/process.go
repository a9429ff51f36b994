// Package process runs child processes that never outlive their parent, and that can be
// restarted, killed and frozen.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	readyTimeout  = 2 * time.Minute
	readyInterval = 15 * time.Millisecond
	stopGrace     = 30 * time.Second

	// A process that dies young is restarted ever more slowly, within these bounds.
	minRespawnDelay = 100 * time.Millisecond
	maxRespawnDelay = 5 * time.Second

	tailLines = 12
)

// Spec describes how to run a Process.
type Spec struct {
	Name    string
	Command func() *exec.Cmd // called for each run
	LogFile string           // output is appended to it

	// Ready says why the process does not serve yet. Nil means that it does once started.
	Ready func(ctx context.Context, pid int) error

	StopSignal syscall.Signal // SIGTERM, the default, or SIGINT
	Scratch    string         // a folder to remove if the parent dies without stopping the process
	Supervision
}

// Supervision is the part of a Spec that is the same for all the processes of a stack.
type Supervision struct {
	Respawn   bool                         // restart the process when it dies unasked
	OnRespawn func(name string, why error) // called after each such restart
	Hold      *os.File                     // a lock to keep until the process is gone, even if the parent dies first
}

// A Process is a program that can be started and ended any number of times.
// Its methods are safe for concurrent use.
type Process struct {
	spec Spec

	mu      sync.Mutex
	current *child // nil while it is meant to be down
}

// New returns a Process that is not yet running.
func New(spec Spec) *Process {
	spec.StopSignal = cmp.Or(spec.StopSignal, syscall.SIGTERM)
	return &Process{spec: spec}
}

// Name returns the name in its Spec.
func (p *Process) Name() string { return p.spec.Name }

// LogFile returns the file that holds the output of all its runs.
func (p *Process) LogFile() string { return p.spec.LogFile }

// Pid returns its process id, or 0 while it is down.
func (p *Process) Pid() int {
	if c := p.child(); c != nil && !c.exited() {
		return c.pid
	}
	return 0
}

// Start runs it, unless it is running, and waits until it is ready. On failure it is left down.
func (p *Process) Start(ctx context.Context) error {
	c, fresh, err := p.ensureChild()
	if err != nil {
		return fmt.Errorf("start %s: %w", p.spec.Name, err)
	}
	if err := p.awaitReady(ctx, c); err != nil {
		p.Kill()
		return fmt.Errorf("start %s: %w%s", p.spec.Name, err, p.logTail(c))
	}
	if fresh && p.spec.Respawn {
		go p.respawn(c)
	}
	return nil
}

// Stop ends it gracefully and reports an unclean exit. It stays down until Start.
func (p *Process) Stop() error {
	if c := p.detach(); c != nil {
		if err := c.stop(p.spec.StopSignal, stopGrace); err != nil {
			return fmt.Errorf("stop %s: %w%s", p.spec.Name, err, p.logTail(c))
		}
	}
	return nil
}

// Kill ends it and its descendants with SIGKILL. It stays down until Start.
func (p *Process) Kill() {
	if c := p.detach(); c != nil {
		c.kill()
	}
}

// Restart stops it gracefully and starts it again.
func (p *Process) Restart(ctx context.Context) error {
	return errors.Join(p.Stop(), p.Start(ctx))
}

// Freeze suspends it and its descendants. Its sockets stay open, and nothing answers.
func (p *Process) Freeze() {
	if c := p.child(); c != nil {
		c.signalTree(syscall.SIGSTOP)
	}
}

// Thaw resumes it after Freeze.
func (p *Process) Thaw() {
	if c := p.child(); c != nil {
		c.signalTree(syscall.SIGCONT)
	}
}

func (p *Process) child() *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *Process) detach() *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.current
	p.current = nil
	return c
}

func (p *Process) ensureChild() (c *child, fresh bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && !p.current.exited() {
		return p.current, false, nil
	}
	p.current, err = startChild(p.spec)
	return p.current, true, err
}

func (p *Process) awaitReady(ctx context.Context, c *child) error {
	if p.spec.Ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		notReady := p.spec.Ready(ctx, c.pid)
		if notReady == nil {
			return nil
		}
		select {
		case <-c.done:
			return exitReason(c)
		case <-ctx.Done():
			return fmt.Errorf("%w while it was not ready: %w", ctx.Err(), notReady)
		case <-time.After(readyInterval):
		}
	}
}

// respawn replaces c, and each of its successors, until someone else ends or replaces one.
func (p *Process) respawn(c *child) {
	delay := minRespawnDelay
	for {
		<-c.done
		if p.child() != c {
			return
		}
		if time.Since(c.started) > maxRespawnDelay {
			delay = minRespawnDelay
		}
		time.Sleep(delay)
		delay = min(2*delay, maxRespawnDelay)

		next, err := p.replace(c)
		switch {
		case err != nil:
			continue
		case next == nil:
			return
		case p.spec.OnRespawn != nil:
			p.spec.OnRespawn(p.spec.Name, exitReason(c))
		}
		c = next
	}
}

// replace starts the successor of old. It returns nil if old is no longer the current run.
func (p *Process) replace(old *child) (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != old {
		return nil, nil
	}
	next, err := startChild(p.spec)
	if err == nil {
		p.current = next
	}
	return next, err
}

func exitReason(c *child) error {
	if c.err == nil {
		return errors.New("it exited")
	}
	return fmt.Errorf("it ended (%w)", c.err)
}

func (p *Process) logTail(c *child) string {
	log, _ := os.ReadFile(p.spec.LogFile)
	text := strings.TrimSpace(string(log[min(c.logFrom, int64(len(log))):]))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-tailLines):]
	return fmt.Sprintf("\n%s ends:\n  %s", p.spec.LogFile, strings.Join(lines, "\n  "))
}
