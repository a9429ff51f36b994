package jobs

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"paddock/internal/testenv"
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

// The scripts are told apart by asynq's keys, which a new version of it could change.
func TestQueueRedis_EvalSha_KnowsAsynqsEnqueueAndDequeue(t *testing.T) {
	t.Parallel()
	options, err := redis.ParseURL(testenv.Redis(t))
	require.NoError(t, err)
	client := redis.NewClient(options)
	defer client.Close()
	rings := client.Subscribe(t.Context(), tasksChannel)
	defer rings.Close()
	_, err = rings.Receive(t.Context())
	require.NoError(t, err)

	queue := queueName(0, false)
	bell := newDoorbell([]string{queue})
	server := asynq.NewServerFromRedisClient(newQueueRedis(client, bell), asynq.Config{
		Queues: map[string]int{queue: 1}, TaskCheckInterval: taskCheckInterval, LogLevel: asynq.FatalLevel})
	var handled atomic.Int32
	require.NoError(t, server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { handled.Add(1); return nil })))
	defer server.Shutdown()
	defer bell.stop()

	for want := range int32(3) {
		testenv.Eventually(t, "the worker to wait at the bell", func() bool {
			bell.mu.Lock()
			defer bell.mu.Unlock()
			return bell.allEmpty()
		})
		require.NoError(t, newQueues(client, 1).enqueue(t.Context(), queue, uuid.New(), 0))
		require.Equal(t, want, handled.Load())
		ring, err := rings.ReceiveMessage(t.Context())
		require.NoError(t, err)
		bell.ring(ring.Payload)
		testenv.Eventually(t, "the task to run", func() bool { return handled.Load() == want+1 })
	}
}
