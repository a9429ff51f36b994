package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchScript blocks on a pipe that only we hold, so it wakes however we die, SIGKILL included,
// and then ends the child. Linux's parent-death signal would do less, and macOS has none.
const watchScript = `
read -r _
kill -s CONT "$1"; kill -s "$2" "$1"
tries=0
while kill -s 0 "$1"; do
	tries=$((tries + 1))
	if [ $tries -gt 160 ]; then kill -s KILL "$1"; break; fi
	sleep 0.05
done
[ -z "$3" ] || rm -rf -- "$3"
`

// A child is one run of a Process.
type child struct {
	pid     int
	started time.Time
	logFrom int64 // where its output starts in the log file
	done    chan struct{}
	err     error // set before done closes
}

func startChild(spec Spec) (*child, error) {
	log, err := os.OpenFile(spec.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logFrom, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}

	cmd := spec.Command()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own it misses the terminal's Ctrl-C, so we can stop children in order.
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	release, err := watch(cmd.Process.Pid, spec)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("start its watchdog: %w", err)
	}

	c := &child{pid: cmd.Process.Pid, started: time.Now(), logFrom: logFrom, done: make(chan struct{})}
	go func() {
		c.err = cmd.Wait()
		release()
		close(c.done)
	}()
	return c, nil
}

// watch ends pid if we die before release is called.
func watch(pid int, spec Spec) (release func(), err error) {
	signal := "TERM"
	if spec.StopSignal == syscall.SIGINT {
		signal = "INT"
	}
	watchdog := exec.Command("/bin/sh", "-c", watchScript, "paddock-watchdog", strconv.Itoa(pid), signal, spec.Scratch)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	watchdog.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	if spec.Hold != nil {
		watchdog.ExtraFiles = []*os.File{spec.Hold}
	}
	if _, err := watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// signalTree signals the child and its descendants. A process group would not do: every
// Postgres backend starts a session of its own.
func (c *child) signalTree(signal syscall.Signal) {
	if c.exited() {
		return
	}
	// Stopped, it cannot fork while its descendants are listed.
	_ = syscall.Kill(c.pid, syscall.SIGSTOP)
	for _, pid := range Descendants(c.pid) {
		_ = syscall.Kill(pid, signal)
	}
	_ = syscall.Kill(c.pid, signal)
}

func (c *child) kill() {
	c.signalTree(syscall.SIGKILL)
	<-c.done
}

// stop asks the child to end, and kills it after grace.
func (c *child) stop(signal syscall.Signal, grace time.Duration) error {
	if c.exited() {
		return nil
	}
	c.signalTree(syscall.SIGCONT)
	_ = syscall.Kill(c.pid, signal)
	select {
	case <-c.done:
		return c.err
	case <-time.After(grace):
		c.kill()
		return fmt.Errorf("still running after %s, so it was killed", grace)
	}
}
