package queue

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A ring can be lost, so every queue is also looked at this often.
const doorbellFallback = time.Second

// doorbell knows which queues may hold a task, so that an idle worker neither polls nor is late.
type doorbell struct {
	mu   sync.Mutex
	rung sync.Cond
	// rings counts each queue's rings. A queue is empty while the count is what it was when it was last found so.
	rings, emptyAt map[string]uint64
	stopped        bool
}

func newDoorbell(queues []string) *doorbell {
	b := &doorbell{rings: map[string]uint64{}, emptyAt: map[string]uint64{}}
	b.rung.L = &b.mu
	for _, queue := range queues {
		b.rings[queue] = 1
	}
	return b
}

// run rings the bell for each task that is announced, until ctx ends.
func (b *doorbell) run(ctx context.Context, client redis.UniversalClient) {
	var listening sync.WaitGroup
	listening.Go(func() {
		subscription := client.Subscribe(ctx, tasksChannel)
		context.AfterFunc(ctx, func() { _ = subscription.Close() })
		for message := range subscription.Channel(redis.WithChannelSize(1024)) {
			b.ring(message.Payload)
		}
	})
	ticker := time.NewTicker(doorbellFallback)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			b.ring("")
		case <-ctx.Done():
		}
	}
	b.stop()
	listening.Wait()
}

func (b *doorbell) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	b.rung.Broadcast()
}

// ring says that a queue may hold a task, or with "" that any may.
func (b *doorbell) ring(queue string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name := range b.rings {
		if queue == "" || queue == name {
			b.rings[name]++
			b.rung.Broadcast()
		}
	}
}

// await blocks while every queue is empty. It then says whether this one is worth asking, and its count of rings.
func (b *doorbell) await(queue string) (rings uint64, worthAsking bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.stopped && b.allEmpty() {
		b.rung.Wait()
	}
	return b.rings[queue], !b.stopped && b.rings[queue] != b.emptyAt[queue]
}

func (b *doorbell) allEmpty() bool {
	for queue, rings := range b.rings {
		if rings != b.emptyAt[queue] {
			return false
		}
	}
	return true
}

// foundEmpty takes the count from before the queue was asked, so that a ring in between is not lost.
func (b *doorbell) foundEmpty(queue string, rings uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.emptyAt[queue] = max(b.emptyAt[queue], rings)
}
