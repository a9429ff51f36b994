package queue

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
)

const (
	capacityChannel = "paddock:capacity"
	// AnnounceInterval is how often a busy worker says how fast it is.
	AnnounceInterval = 250 * time.Millisecond
	// A worker that has been silent this long is idle or gone.
	announcementLife = 2 * time.Second
)

// Announce tells every API how many actions a second the worker can take.
func (q *Queues) Announce(ctx context.Context, worker uuid.UUID, perSecond float64) error {
	ctx, cancel := context.WithTimeout(ctx, enqueueTimeout)
	defer cancel()
	return q.redis.Publish(ctx, capacityChannel, fmt.Sprintf("%s %g", worker, perSecond)).Err()
}

// Capacity adds up what the workers announce. Its zero value is ready for use.
type Capacity struct {
	mu      sync.Mutex
	workers map[string]announcement
}

type announcement struct {
	perSecond float64
	heardAt   time.Time
}

// Listen follows the announcements until ctx ends.
func (c *Capacity) Listen(ctx context.Context, client redis.UniversalClient) {
	subscription := client.Subscribe(ctx, capacityChannel)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for message := range subscription.Channel() {
		var worker string
		heard := announcement{heardAt: time.Now()}
		if _, err := fmt.Sscan(message.Payload, &worker, &heard.perSecond); err == nil {
			c.note(worker, heard)
		}
	}
}

func (c *Capacity) note(worker string, heard announcement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workers == nil {
		c.workers = map[string]announcement{}
	}
	c.workers[worker] = heard
}

// PerSecond gives the actions a second that all workers can take together, or zero if none has said.
func (c *Capacity) PerSecond() (total float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.workers, func(_ string, a announcement) bool { return time.Since(a.heardAt) > announcementLife })
	for _, a := range c.workers {
		total += a.perSecond
	}
	return total
}
