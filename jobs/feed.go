package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"paddock/sandbox"
)

const (
	actionsChannel   = "paddock:actions"
	sandboxesChannel = "paddock:sandboxes"
	publishTimeout   = time.Second
	// Updates past this many are dropped while Redis is slow.
	maxUnpublished = 50_000
)

// Update says that an action has changed or, with a nil ActionID, that its sandbox has.
type Update struct {
	SandboxID uuid.UUID
	ActionID  uuid.UUID
	Status    sandbox.Status
	// Done is true once the record's status is final and its landing, if any, is read.
	Done bool
}

// Feed carries updates between processes through Redis. They can be lost, so a listener that must not miss one also polls.
type Feed struct {
	redis redis.UniversalClient

	mu          sync.Mutex
	unpublished map[string][]byte
	count       int
	flushing    bool
}

// NewFeed makes a feed over a Redis connection.
func NewFeed(client redis.UniversalClient) *Feed {
	return &Feed{redis: client, unpublished: map[string][]byte{}}
}

// Publish sends updates in the background, together with any others that are waiting.
func (f *Feed) Publish(ctx context.Context, updates ...Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(updates) == 0 || f.count > maxUnpublished {
		return
	}
	for _, update := range updates {
		channel := actionsChannel
		if update.ActionID == uuid.Nil {
			channel = sandboxesChannel
		}
		f.unpublished[channel] = appendUpdate(f.unpublished[channel], update)
	}
	f.count += len(updates)
	if !f.flushing {
		f.flushing = true
		go f.flush(context.WithoutCancel(ctx))
	}
}

func (f *Feed) flush(ctx context.Context) {
	for {
		f.mu.Lock()
		messages := f.unpublished
		f.unpublished, f.count, f.flushing = map[string][]byte{}, 0, len(messages) > 0
		f.mu.Unlock()
		if len(messages) == 0 {
			return
		}
		publishCtx, cancel := context.WithTimeout(ctx, publishTimeout)
		for channel, message := range messages {
			f.redis.Publish(publishCtx, channel, message)
		}
		cancel()
	}
}

// Listen calls receive with each group of updates until ctx ends. It reconnects by itself.
func (f *Feed) Listen(ctx context.Context, receive func([]Update)) error {
	subscribe(ctx, f.redis, func(message string) { receive(parseUpdates(message)) }, actionsChannel, sandboxesChannel)
	return nil
}

func subscribe(ctx context.Context, client redis.UniversalClient, receive func(message string), channels ...string) {
	subscription := client.Subscribe(ctx, channels...)
	defer func() { _ = subscription.Close() }()
	messages := subscription.Channel(redis.WithChannelSize(1024))
	for {
		select {
		case <-ctx.Done():
			return
		case message, open := <-messages:
			if !open {
				return
			}
			receive(message.Payload)
		}
	}
}

// An update is two ids, the done flag, and the status after its length.
const updateHeaderSize = 16 + 16 + 1 + 1

func appendUpdate(message []byte, update Update) []byte {
	var done byte
	if update.Done {
		done = 1
	}
	message = append(append(message, update.SandboxID[:]...), update.ActionID[:]...)
	return append(append(message, done, byte(len(update.Status))), update.Status...)
}

func parseUpdates(message string) []Update {
	var updates []Update
	for len(message) >= updateHeaderSize {
		end := updateHeaderSize + int(message[updateHeaderSize-1])
		if end > len(message) {
			break
		}
		update := Update{Done: message[32] == 1, Status: sandbox.Status(message[updateHeaderSize:end])}
		copy(update.SandboxID[:], message)
		copy(update.ActionID[:], message[16:])
		updates, message = append(updates, update), message[end:]
	}
	return updates
}
