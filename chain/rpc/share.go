package rpc

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"paddock/chain/rpc/internal/throttle"
)

// usageMessage is what the clients of one endpoint publish to each other.
type usageMessage struct {
	From string `json:"from"`
	throttle.Report
}

// ShareLimits runs until ctx ends. Meanwhile the clients that use the same URL and the same Redis learn its limits
// together, and divide them by the urgency of their work. Together they make at most perSecond requests a second of
// each endpoint, unless that is zero.
//
// No call waits for Redis. While it is down, each client learns its own part of a limit from the provider's refusals.
func (c *Client) ShareLimits(ctx context.Context, through redis.UniversalClient, perSecond float64) {
	self, channels := rand.Text(), map[string]*throttle.Throttle{}
	for _, e := range c.endpoints {
		e.throttle.SetSharedRate(perSecond)
		// The URL holds the provider's key.
		channels[fmt.Sprintf("paddock:rpc:%.16x", sha256.Sum256([]byte(e.url.String())))] = e.throttle
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	subscription := through.Subscribe(ctx, slices.Collect(maps.Keys(channels))...)
	defer func() { _ = subscription.Close() }()
	messages := subscription.Channel()
	listening.Go(func() {
		for message := range messages {
			var usage usageMessage
			if json.Unmarshal([]byte(message.Payload), &usage) == nil && usage.From != self {
				channels[message.Channel].Hear(usage.From, usage.Report)
			}
		}
	})
	for sleep(ctx, throttle.ReportInterval) == nil {
		for channel, endpoint := range channels {
			if report, worthTelling := endpoint.Report(); worthTelling {
				publish(ctx, through, channel, usageMessage{From: self, Report: report})
			}
		}
	}
}

// publish ignores a failure: the next report replaces this one, and the health check tells of a Redis that is down.
func publish(ctx context.Context, through redis.UniversalClient, channel string, usage usageMessage) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if payload, err := json.Marshal(usage); err == nil {
		through.Publish(ctx, channel, payload)
	}
}
