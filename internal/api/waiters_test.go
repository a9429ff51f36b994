package api

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"paddock/jobs"
)

func isClosed(woken <-chan struct{}) bool {
	select {
	case <-woken:
		return true
	default:
		return false
	}
}

func TestWaiters_WakeWhetherTheNewsComesBeforeOrAfter(t *testing.T) {
	t.Parallel()
	w, early, late := newWaiters(), uuid.New(), uuid.New()
	w.notice([]jobs.Update{{ActionID: early, Done: true}})
	w.overdue()
	woken, leave := w.join(early)
	assert.True(t, isClosed(woken))
	leave()
	woken, leave = w.join(early)
	assert.False(t, isClosed(woken), "news is used up, so an action that a dropped fork reopens does not spin its waiter")
	leave()

	_, leaveFirst := w.join(late)
	woken, leave = w.join(late)
	leaveFirst()
	w.notice([]jobs.Update{{ActionID: late}})
	assert.False(t, isClosed(woken))
	w.notice([]jobs.Update{{ActionID: late, Done: true}, {ActionID: uuid.New(), Done: true}})
	assert.True(t, isClosed(woken))
	leave()

	w.overdue()
	w.overdue()
	assert.Zero(t, len(w.waiting)+len(w.done)+len(w.doneEarlier))
}

func TestWaiters_Overdue_AsksSeldomWhileTheFeedWorks(t *testing.T) {
	t.Parallel()
	w, id := newWaiters(), uuid.New()
	w.join(id)
	overdueAfter := func(waited time.Duration, fed bool) []uuid.UUID {
		w.notice([]jobs.Update{{ActionID: uuid.New(), Done: fed}})
		w.waiting[id].since = time.Now().Add(-waited)
		return w.overdue()
	}
	assert.Empty(t, overdueAfter(waiterPollInterval, true))
	assert.Equal(t, []uuid.UUID{id}, overdueAfter(waiterPollWhileFed, true))
	assert.Equal(t, []uuid.UUID{id}, overdueAfter(waiterPollInterval, false))
}
