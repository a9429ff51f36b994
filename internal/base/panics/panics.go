// Package panics turns a panic into an error, so that a fault in one action ends that action alone.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Error is a panic that was caught. Its text holds the stack, so it belongs in a log and not in a response.
type Error struct {
	Cause any
	Stack []byte
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %v\n%s", e.Cause, e.Stack) }

// Catch runs work, and returns its error or its panic as an [*Error].
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{Cause: cause, Stack: debug.Stack()}
		}
	}()
	return work()
}

// Value is [Catch] for work that gives a value.
func Value[T any](work func() (T, error)) (value T, err error) {
	err = Catch(func() (err error) {
		value, err = work()
		return err
	})
	return value, err
}
