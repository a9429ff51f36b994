package localnet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/base/fastjson"
	"paddock/internal/dev/localnet/internal/render"
)

const maxRequestSize = 4 << 20

// Endpoint is one node of the chain, with an address, faults and call counts of its own.
type Endpoint struct {
	chain   *Chain
	address string
	server  *http.Server
	serving sync.WaitGroup
	faults  atomic.Pointer[Faults]

	mu    sync.Mutex
	hooks []*hook
	calls map[string]int
	// sockets ends to cut the WebSockets that are open.
	sockets    context.Context
	cutSockets context.CancelFunc
}

// NewEndpoint adds a node on a free loopback port. It stops with the chain.
func (c *Chain) NewEndpoint() (*Endpoint, error) { return c.listen(DefaultListen) }

func (c *Chain) listen(address string) (*Endpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, errors.New("the local chain is closed")
	}
	listener, err := new(net.ListenConfig).Listen(c.life, "tcp", address)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{chain: c, address: listener.Addr().String(), calls: map[string]int{}}
	e.faults.Store(&Faults{})
	e.sockets, e.cutSockets = context.WithCancel(c.life)
	e.server = &http.Server{
		Handler:           http.HandlerFunc(e.serve),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return c.life },
	}
	e.serving.Go(func() { _ = e.server.Serve(listener) })
	c.endpoints = append(c.endpoints, e)
	return e, nil
}

func (e *Endpoint) close() {
	_ = e.server.Close()
	e.serving.Wait()
}

// URL is the JSON-RPC address.
func (e *Endpoint) URL() string { return "http://" + e.address }

// WSURL is the WebSocket address, on the same port and path.
func (e *Endpoint) WSURL() string { return "ws://" + e.address }

// Calls counts the endpoint's JSON-RPC calls by method. Each call of a batch counts.
func (e *Endpoint) Calls() map[string]int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.calls)
}

// ResetCalls sets the counts to zero.
func (e *Endpoint) ResetCalls() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.calls)
}

// count notes a call and returns the hooks in force.
func (e *Endpoint) count(method string) []*hook {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls[method]++
	return e.hooks
}

func (e *Endpoint) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case e.faults.Load().Down:
		panic(http.ErrAbortHandler)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		e.serveWebSocket(w, r)
	case r.Method == http.MethodPost:
		e.serveRPC(w, r)
	case r.URL.Path == "/health":
		_, _ = w.Write([]byte("ok"))
	default:
		http.Error(w, "This is a Solana JSON-RPC endpoint: POST a request, or open a WebSocket.", http.StatusMethodNotAllowed)
	}
}

var buffers = sync.Pool{New: func() any { return new(render.JSON) }}

func (e *Endpoint) serveRPC(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxRequestSize)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestSize)); err != nil {
		http.Error(w, fmt.Sprintf("read a request of at most %d bytes: %v", maxRequestSize, err), http.StatusRequestEntityTooLarge)
		return
	}
	if latency := e.chain.config.Latency + e.faults.Load().Latency; latency > 0 {
		select {
		case <-time.After(latency):
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
	out := buffers.Get().(*render.JSON)
	defer buffers.Put(out)
	*out = (*out)[:0]
	if reply := e.answer(r.Context(), bytes.TrimSpace(body.Bytes()), out); reply != nil {
		reply.write(r.Context(), w)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(*out)))
	_, _ = w.Write(*out)
}

// answer writes the reply to a call or a batch, unless a hook gives one that acts on HTTP.
func (e *Endpoint) answer(ctx context.Context, body []byte, out *render.JSON) *Reply {
	if !bytes.HasPrefix(body, []byte("[")) {
		var call envelope
		if err := fastjson.Unmarshal(body, &call); err != nil {
			writeError(out, nil, unreadable(body))
			return nil
		}
		return e.call(ctx, &call, out)
	}
	var calls []envelope
	if err := fastjson.Unmarshal(body, &calls); err != nil || len(calls) == 0 {
		writeError(out, nil, unreadable(body))
		return nil
	}
	return e.answerBatch(ctx, calls, out)
}

func (e *Endpoint) answerBatch(ctx context.Context, calls []envelope, out *render.JSON) *Reply {
	const simulationsAtOnce = 32
	answers, replies := make([]render.JSON, len(calls)), make([]*Reply, len(calls))
	var simulations sync.WaitGroup
	for i := range calls {
		run := func() { replies[i] = e.call(ctx, &calls[i], &answers[i]) }
		// Simulations overlap, so that the runtime takes several for each time that it wakes.
		if calls[i].Method != "simulateTransaction" {
			if run(); replies[i] != nil {
				break
			}
		} else if simulations.Go(run); (i+1)%simulationsAtOnce == 0 {
			simulations.Wait()
		}
	}
	simulations.Wait()
	for _, reply := range replies {
		if reply != nil {
			return reply
		}
	}
	render.List(out, answers, func(_ int, answer render.JSON) { *out = append(*out, answer...) })
	return nil
}

func (r *Reply) write(ctx context.Context, w http.ResponseWriter) {
	if r.hang {
		<-ctx.Done()
	}
	if r.hang || r.cut {
		panic(http.ErrAbortHandler)
	}
	if r.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((r.retryAfter+time.Second-1)/time.Second)))
	}
	if strings.HasPrefix(r.body, "{") {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write([]byte(r.body))
}
