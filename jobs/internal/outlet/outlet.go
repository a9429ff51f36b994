// Package outlet sends transactions to an endpoint that takes nothing but sendTransaction: a relay, or a send-only
// node. Its URL can hold a key, and a reply can echo that, so errors carry the outlet's name and numbers alone.
package outlet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A relay that is slower than this leaves time to send through a node.
	timeout = time.Second
	// rest is how long an outlet is left alone after a failure, unless it asks for longer.
	rest, longestRest = time.Second, 5 * time.Minute
	maxReplyBytes     = 64 << 10
	idleConnections   = 64
)

// ErrBusy means that nothing was sent, because the outlet's rate has no room or it is resting.
var ErrBusy = errors.New("it has no room now")

// Outlet is one endpoint. It is safe for concurrent use.
type Outlet struct {
	name, url string
	client    *http.Client
	turns     *rate.Limiter
	// restsUntil is in Unix nanoseconds.
	restsUntil atomic.Int64
}

// New makes an outlet that spaces its requests evenly, at most perSecond. Zero is no limit.
func New(name, url string, perSecond float64) *Outlet {
	client := &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Outlet{name: name, url: url, client: client, turns: rate.NewLimiter(Limit(perSecond), 1)}
}

// Limit reads a rate of zero as no limit.
func Limit(perSecond float64) rate.Limit {
	if perSecond <= 0 {
		return rate.Inf
	}
	return rate.Limit(perSecond)
}

// Resting reports whether the outlet has just failed, or has asked for a pause.
func (o *Outlet) Resting() bool { return time.Now().UnixNano() < o.restsUntil.Load() }

// Send waits up to patience for its turn, and hands the transaction over with no preflight and no retries.
func (o *Outlet) Send(ctx context.Context, tx []byte, patience time.Duration) error {
	err := ErrBusy
	if o.awaitTurn(ctx, patience) {
		err = o.post(ctx, tx)
	}
	if err != nil {
		return fmt.Errorf("send to %s: %w", o.name, err)
	}
	return nil
}

func (o *Outlet) awaitTurn(ctx context.Context, patience time.Duration) bool {
	if o.Resting() {
		return false
	}
	if o.turns.Allow() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return o.turns.Wait(ctx) == nil && !o.Resting()
}

func (o *Outlet) post(ctx context.Context, tx []byte) error {
	body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"sendTransaction","params":["%s",{"encoding":"base64","skipPreflight":true,"maxRetries":0}]}`,
		base64.StdEncoding.EncodeToString(tx))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be used")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := o.client.Do(request)
	if err != nil {
		if ctx.Err() == nil {
			o.restFor(rest)
		}
		return errors.New("it could not be reached, or did not answer in time")
	}
	defer response.Body.Close()
	var reply struct {
		Result string
		Error  *struct{ Code int }
	}
	unreadable := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply)
	switch status := response.StatusCode; {
	case status == http.StatusOK && unreadable == nil && reply.Result != "":
		return nil
	case reply.Error != nil && (status == http.StatusOK || status == http.StatusBadRequest):
		// The refusal is of this transaction, so others may still go.
		return fmt.Errorf("it refused the transaction with code %d; check its tip and its tip accounts", reply.Error.Code)
	default:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
		o.restFor(min(max(time.Duration(seconds)*time.Second, rest), longestRest))
		return fmt.Errorf("it answered HTTP %d, with no signature", status)
	}
}

func (o *Outlet) restFor(duration time.Duration) {
	o.restsUntil.Store(max(o.restsUntil.Load(), time.Now().Add(duration).UnixNano()))
}
