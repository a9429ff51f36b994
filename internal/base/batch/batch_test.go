package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errNegative = errors.New("negative")

// doubler holds its first batch until open is closed, so that later calls gather behind it.
func doubler(open <-chan struct{}, sizes *[]int) *Group[int, int] {
	return &Group[int, int]{MaxSize: 4, Run: func(_ context.Context, ins []int) ([]int, error) {
		<-open
		*sizes = append(*sizes, len(ins))
		if slices.Min(ins) < 0 {
			return nil, errNegative
		}
		outs := make([]int, len(ins))
		for i, in := range ins {
			outs[i] = 2 * in
		}
		return outs, nil
	}}
}

func TestGroup_Do_SharesBatchesAndAnswersEachCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, sizes := make(chan struct{}), []int{}
		group := doubler(open, &sizes)
		var callers sync.WaitGroup
		for in := range 7 {
			callers.Go(func() {
				out, err := group.Do(t.Context(), in)
				assert.NoError(t, err)
				assert.Equal(t, 2*in, out)
			})
			synctest.Wait()
		}
		close(open)
		callers.Wait()
		require.Equal(t, []int{1, 4, 2}, sizes)
	})
}

func TestGroup_Do_IsolatesABadInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, sizes := make(chan struct{}), []int{}
		group := doubler(open, &sizes)
		group.Isolate = func(err error) bool { return errors.Is(err, errNegative) }
		errs := make([]error, 4)
		var callers sync.WaitGroup
		for i, in := range []int{1, 2, -3, 4} {
			callers.Go(func() { _, errs[i] = group.Do(t.Context(), in) })
			synctest.Wait()
		}
		close(open)
		callers.Wait()
		require.Equal(t, []error{nil, nil, errNegative, nil}, errs)
	})
}

func TestGroup_Do_SkipsACallerWhoLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, sizes := make(chan struct{}), []int{}
		group := doubler(open, &sizes)
		go func() { _, _ = group.Do(t.Context(), 1) }()
		synctest.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := group.Do(ctx, 2)
		require.ErrorIs(t, err, context.Canceled)
		close(open)
		synctest.Wait()
		require.Equal(t, []int{1}, sizes)
	})
}

func TestGroup_Do_APanicFailsItsOwnCallAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open := make(chan struct{})
		group := &Group[int, int]{Run: func(_ context.Context, ins []int) (outs []int, _ error) {
			<-open
			for _, in := range ins {
				outs = append(outs, 12/in)
			}
			return outs, nil
		}}
		var callers sync.WaitGroup
		for _, in := range []int{1, 2, 0, 3} {
			callers.Go(func() {
				if out, err := group.Do(t.Context(), in); in == 0 {
					assert.ErrorContains(t, err, "divide by zero")
				} else {
					assert.NoError(t, err)
					assert.Equal(t, 12/in, out)
				}
			})
			synctest.Wait()
		}
		close(open)
		callers.Wait()
	})
}
