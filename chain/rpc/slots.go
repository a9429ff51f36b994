package rpc

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"paddock/internal/base/fastjson"
)

const (
	firstRedial = 100 * time.Millisecond
	maxRedial   = 10 * time.Second
	// quietPolls is how many poll intervals a live subscription may be silent before polling covers for it.
	quietPolls = 3
)

// socketURLs gives the WebSocket URLs as set or else, as validators and providers lay them out, the HTTP ones with
// another scheme and port 8899 made 8900.
func socketURLs(given, endpoints []*url.URL) []string {
	var sockets []string
	for _, socket := range given {
		sockets = append(sockets, socket.String())
	}
	if sockets != nil {
		return sockets
	}
	for _, endpoint := range endpoints {
		socket := *endpoint
		socket.Scheme = strings.Replace(socket.Scheme, "http", "ws", 1)
		if socket.Port() == "8899" {
			socket.Host = net.JoinHostPort(socket.Hostname(), "8900")
		}
		sockets = append(sockets, socket.String())
	}
	return sockets
}

// Slots gives a wake-up for each new slot until ctx ends, and is then closed. It subscribes over WebSocket, replaces a
// subscription that breaks or falls silent, and polls meanwhile. A slow reader gets the newest slot only. The numbers
// are hints: they may repeat, go back, or belong to a fork.
func (c *Client) Slots(ctx context.Context) <-chan uint64 {
	feed := &slotFeed{client: c, out: make(chan uint64, 1)}
	go func() {
		var both sync.WaitGroup
		both.Go(func() { feed.subscribe(ctx) })
		both.Go(func() { feed.poll(ctx) })
		both.Wait()
		close(feed.out)
	}()
	return feed.out
}

type slotFeed struct {
	client *Client
	out    chan uint64
	mu     sync.Mutex
	// heard is when the subscription last gave a slot, or nil while it is down.
	heard atomic.Pointer[time.Time]
}

func (f *slotFeed) offer(slot uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.out:
	default:
	}
	f.out <- slot
}

func (f *slotFeed) poll(ctx context.Context) {
	interval := f.client.config.PollInterval
	for ctx.Err() == nil {
		if heard := f.heard.Load(); heard == nil || time.Since(*heard) > quietPolls*interval {
			if slot, err := f.client.Slot(ctx); err == nil {
				f.offer(slot)
			}
		}
		_ = sleep(ctx, interval)
	}
}

func (f *slotFeed) subscribe(ctx context.Context) {
	config, sockets := f.client.config, f.client.sockets
	delay := firstRedial
	for try := 0; ; try++ {
		index := try % len(sockets)
		cause := f.listen(ctx, sockets[index])
		worked := f.heard.Swap(nil) != nil
		config.Metrics.SetRPCSubscribed(false)
		if ctx.Err() != nil {
			return
		}
		if worked || try == 0 {
			delay = firstRedial
			config.Logger.Warn("no slot subscription; polling until it is back", "socket", index, "cause", cause)
		}
		_ = sleep(ctx, delay)
		delay = min(2*delay, maxRedial)
	}
}

// listen relays slots until the subscription ends, and says why it did. The library's errors name the URL.
func (f *slotFeed) listen(ctx context.Context, address string) (cause string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config := f.client.config
	stall := time.AfterFunc(config.StallTimeout, cancel)
	defer stall.Stop()
	dialer := &http.Client{Transport: f.client.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: dialer}) //nolint:bodyclose // The library owns the body.
	if err != nil {
		return "it could not connect"
	}
	defer func() { _ = conn.CloseNow() }()
	err = conn.Write(ctx, websocket.MessageText, appendRequest(nil, 1, "slotSubscribe", nil))
	for err == nil {
		var message []byte
		if _, message, err = conn.Read(ctx); err != nil {
			break
		}
		if slot, ok := notifiedSlot(message); ok {
			stall.Reset(config.StallTimeout)
			f.heard.Store(new(time.Now()))
			config.Metrics.SetRPCSubscribed(true)
			f.offer(slot)
		}
	}
	if ctx.Err() != nil {
		return "it fell silent"
	}
	return "the connection was cut"
}

func notifiedSlot(message []byte) (uint64, bool) {
	var notification struct {
		Params struct {
			Result struct {
				Slot uint64 `json:"slot"`
			} `json:"result"`
		} `json:"params"`
	}
	err := fastjson.Unmarshal(message, &notification)
	return notification.Params.Result.Slot, err == nil && notification.Params.Result.Slot > 0
}
