package teststack

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
)

const reportedBytes = 6000

// A logBuffer collects what the services log, and the errors of those that stop unasked.
type logBuffer struct {
	mu       sync.Mutex
	text     strings.Builder
	failures error
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) fail(service string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures = errors.Join(b.failures, fmt.Errorf("the %s stopped unasked: %w", service, err))
}

func (b *logBuffer) read() (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String(), b.failures
}

// Log returns all that the services have logged.
func (s *Stack) Log() string {
	text, _ := s.log.read()
	return text
}

// reportTo fails the test if a service has died, and shows a failed test what was logged while it ran.
func (s *Stack) reportTo(t testing.TB) {
	start := len(s.Log())
	t.Cleanup(func() {
		text, failures := s.log.read()
		if failures != nil {
			t.Error(failures)
		}
		if t.Failed() {
			t.Logf("The services' log ends:\n%s", text[max(start, len(text)-reportedBytes):])
		}
	})
}
