package queue

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
)

func TestConnection_IsWrittenForThisAsynq(t *testing.T) {
	t.Parallel()
	module, err := exec.Command("go", "list", "-m", "github.com/hibiken/asynq").Output()
	require.NoError(t, err)
	require.Equal(t, "github.com/hibiken/asynq v0.26.0", strings.TrimSpace(string(module)),
		"connection.go knows asynq's enqueue and dequeue scripts by their keys. Check in asynq's internal/rdb that the "+
			"keys are the same and that no other script has keys like them, then change the version here.")
}

func startRedis(t testing.TB) *redis.Client {
	options, err := redis.ParseURL(testenv.Redis(t))
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// The scripts are told apart by asynq's keys, which a new version of it could change.
func TestConnection_EvalSha_KnowsAsynqsEnqueueAndDequeue(t *testing.T) {
	t.Parallel()
	client := startRedis(t)
	rings := client.Subscribe(t.Context(), tasksChannel)
	defer rings.Close()
	_, err := rings.Receive(t.Context())
	require.NoError(t, err)

	queue := "actions-0"
	bell := newDoorbell([]string{queue})
	server := asynq.NewServerFromRedisClient(newConnection(client, bell), asynq.Config{
		Queues: map[string]int{queue: 1}, TaskCheckInterval: time.Millisecond, LogLevel: asynq.FatalLevel})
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
		require.NoError(t, New(client, 1).Enqueue(t.Context(), queue, uuid.New(), 0))
		require.Equal(t, want, handled.Load())
		ring, err := rings.ReceiveMessage(t.Context())
		require.NoError(t, err)
		bell.ring(ring.Payload)
		testenv.Eventually(t, "the task to run", func() bool { return handled.Load() == want+1 })
	}
}

// BenchmarkConnection times a task from enqueue to handler, with the connection and with asynq on its own.
func BenchmarkConnection(b *testing.B) {
	const servers, senders = 8, 256
	for _, name := range []string{"connection", "plain"} {
		b.Run(name, func(b *testing.B) {
			client := startRedis(b)
			queues := New(client, 1)
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			workers, listen := queues.Connect(ctx, Tiers...)
			go listen()
			if name == "plain" {
				workers, queues.client = client, asynq.NewClientFromRedisClient(client)
			}
			var unhandled sync.WaitGroup
			for range servers {
				server := asynq.NewServerFromRedisClient(workers, asynq.Config{
					Concurrency: 64, Queues: queues.Weights(Tiers...), TaskCheckInterval: time.Millisecond, LogLevel: asynq.FatalLevel})
				require.NoError(b, server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { unhandled.Done(); return nil })))
				b.Cleanup(server.Shutdown)
			}

			b.ResetTimer()
			unhandled.Add(b.N)
			var sent atomic.Int64
			for range senders {
				go func() {
					for sent.Add(1) <= int64(b.N) {
						if !assert.NoError(b, queues.Enqueue(ctx, "actions-0", uuid.New(), 0)) {
							unhandled.Done()
						}
					}
				}()
			}
			unhandled.Wait()
			b.StopTimer()
		})
	}
}
