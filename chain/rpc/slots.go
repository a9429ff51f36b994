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
	// Each new subscription counts as a call.
	maxRedial = time.Minute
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
	out := make(chan uint64, 1)
	var offering sync.Mutex
	feed := &slotFeed{client: c, offer: func(slot, _ uint64) {
		offering.Lock()
		defer offering.Unlock()
		select {
		case <-out:
		default:
		}
		out <- slot
	}}
	go func() {
		var both sync.WaitGroup
		both.Go(func() { feed.subscribe(ctx) })
		both.Go(func() { feed.poll(ctx) })
		both.Wait()
		close(out)
	}()
	return out
}

// WatchSlots calls announce with each new slot and the node's root, which is close to the finalized slot, until ctx
// ends. Unlike Slots it never polls, so it is silent while the subscription is down and costs nothing meanwhile.
func (c *Client) WatchSlots(ctx context.Context, announce func(slot, root uint64)) {
	(&slotFeed{client: c, offer: announce}).subscribe(ctx)
}

type slotFeed struct {
	client *Client
	offer  func(slot, root uint64)
	// heard is when the subscription last gave a slot, or nil while it is down.
	heard atomic.Pointer[time.Time]
}

func (f *slotFeed) poll(ctx context.Context) {
	interval := f.client.config.PollInterval
	for ctx.Err() == nil {
		if heard := f.heard.Load(); heard == nil || time.Since(*heard) > quietPolls*interval {
			if slot, err := f.client.Slot(ctx); err == nil {
				f.offer(slot, 0)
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
		if slot, root := notifiedSlot(message); slot > 0 {
			stall.Reset(config.StallTimeout)
			f.heard.Store(new(time.Now()))
			config.Metrics.SetRPCSubscribed(true)
			f.offer(slot, root)
		}
	}
	if ctx.Err() != nil {
		return "it fell silent"
	}
	return "the connection was cut"
}

// notifiedSlot gives zeros for a message that announces no slot.
func notifiedSlot(message []byte) (slot, root uint64) {
	var notification struct {
		Params struct {
			Result struct {
				Slot uint64 `json:"slot"`
				Root uint64 `json:"root"`
			} `json:"result"`
		} `json:"params"`
	}
	if fastjson.Unmarshal(message, &notification) != nil {
		return 0, 0
	}
	return notification.Params.Result.Slot, notification.Params.Result.Root
}
