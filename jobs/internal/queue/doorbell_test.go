package queue

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestDoorbell_Await_KeepsARingThatCameDuringTheLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bell := newDoorbell([]string{"main", "overflow"})
		rings, _ := bell.await("overflow")
		bell.foundEmpty("overflow", rings)
		_, worthAsking := bell.await("overflow")
		require.False(t, worthAsking)

		rings, _ = bell.await("main")
		bell.ring("main")
		bell.foundEmpty("main", rings)
		rings, worthAsking = bell.await("main")
		require.True(t, worthAsking)

		bell.foundEmpty("main", rings)
		var woken atomic.Bool
		go func() { bell.await("main"); woken.Store(true) }()
		synctest.Wait()
		require.False(t, woken.Load())
		bell.ring("overflow")
		synctest.Wait()
		require.True(t, woken.Load())
	})
}
