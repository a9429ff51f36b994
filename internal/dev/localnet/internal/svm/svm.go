// Package svm runs the Solana runtime, LiteSVM, in a Node child process and sends it batches of operations.
package svm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"paddock/internal/dev/localnet/internal/wire"
)

// maxInFlight bounds the batches that are written and not yet answered.
const maxInFlight = 4096

// Runtime is a running child. Batches from many goroutines are pipelined, and each runs without interruption.
type Runtime struct {
	child   *exec.Cmd
	stdin   io.WriteCloser
	stderr  bytes.Buffer
	writing sync.Mutex
	waiting chan chan []byte
	exited  chan struct{}
	failure error
}

// Start installs LiteSVM if this is its first use, and starts the child.
func Start(ctx context.Context, log io.Writer) (*Runtime, error) {
	if _, err := exec.LookPath("node"); err != nil {
		return nil, ErrNoNode
	}
	script, err := install(ctx, log)
	if err != nil {
		return nil, err
	}
	r := &Runtime{waiting: make(chan chan []byte, maxInFlight), exited: make(chan struct{})}
	r.child = exec.CommandContext(context.WithoutCancel(ctx), "node", script)
	r.child.Stderr = &r.stderr
	// In a group of its own, Ctrl-C does not end it before the services drain. It exits when its stdin closes.
	r.child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.stdin, err = r.child.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := r.child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := r.child.Start(); err != nil {
		return nil, fmt.Errorf("start node: %w", err)
	}
	go r.deliver(bufio.NewReaderSize(stdout, 1<<16))
	return r, nil
}

func (r *Runtime) deliver(stdout io.Reader) {
	var size [4]byte
	for {
		if _, err := io.ReadFull(stdout, size[:]); err != nil {
			break
		}
		frame := make([]byte, binary.LittleEndian.Uint32(size[:]))
		if _, err := io.ReadFull(stdout, frame); err != nil {
			break
		}
		<-r.waiting <- frame
	}
	r.failure = errors.New("the Node.js process of the Solana runtime has ended")
	if err := r.child.Wait(); err != nil {
		r.failure = fmt.Errorf("%w (%s)", r.failure, strings.TrimSpace(err.Error()+"\n"+r.stderr.String()))
	}
	close(r.exited)
}

// Run executes the batch and returns its results, to be read in the order of the operations.
func (r *Runtime) Run(batch *Batch) (*Results, error) {
	reply := make(chan []byte, 1)
	r.writing.Lock()
	select {
	case r.waiting <- reply:
		// A failed write means that the child is gone, which the wait below reports with its cause.
		_, _ = r.stdin.Write(batch.frame())
	case <-r.exited:
	}
	r.writing.Unlock()
	select {
	case frame := <-reply:
		return &Results{wire.NewReader(frame)}, nil
	case <-r.exited:
		return nil, r.failure
	}
}

// PID is the child's process id.
func (r *Runtime) PID() int { return r.child.Process.Pid }

// Close ends the child and waits for it.
func (r *Runtime) Close() {
	_ = r.child.Process.Kill()
	<-r.exited
}
