// Package rpc is Paddock's Solana JSON-RPC client.
//
// It prefers endpoints in the order given, moves on from one that fails, lags or asks for a pause, and trusts none
// before it has shown the right genesis hash. A provider's URL holds its API key, so errors, logs and metrics name an
// endpoint by its index, from 0.
//
// It learns a provider's limits from its refusals, and then gives calls out in the order of the work's urgency.
package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"paddock/chain"
	"paddock/internal/base/metrics"
)

// The commitments at which an outcome can be read.
const (
	Confirmed = "confirmed"
	Finalized = "finalized"
)

const (
	defaultTimeout      = 5 * time.Second
	defaultPollInterval = 500 * time.Millisecond
	defaultStallTimeout = 5 * time.Second
	defaultMaxReply     = 32 << 20
	idleConnections     = 1024
)

// Config describes the nodes and how to use them. Only URLs is required.
type Config struct {
	// URLs are the HTTP endpoints of one chain, the preferred one first.
	URLs []string
	// WSURL is the WebSocket endpoint, or several with commas between. By default they are derived from URLs.
	WSURL string
	// Commitment is Confirmed, the default, or Finalized.
	Commitment string
	// GenesisHash is the chain that every endpoint must be on. By default the first to answer decides.
	GenesisHash string
	// RequestsPerSecond is this client's budget at each endpoint; each item of a batch counts. Zero is no limit.
	RequestsPerSecond float64
	// Timeout bounds one try at one endpoint. The default is 5 s.
	Timeout time.Duration
	// PollInterval is how often Slots polls while its subscription is down. The default is 500 ms.
	PollInterval time.Duration
	// StallTimeout is how long a subscription may be silent before Slots replaces it. The default is 5 s.
	StallTimeout time.Duration
	// MaxReplyBytes bounds a reply. The default is 32 MiB.
	MaxReplyBytes int64

	Metrics *metrics.Metrics
	Logger  *slog.Logger
}

// Client calls Solana nodes. It is safe for concurrent use.
type Client struct {
	*shared
	endpoints  []*endpoint
	background bool
	finalized  bool
}

var _ chain.AccountReader = (*Client)(nil)

// shared is what a client has in common with those derived from it.
type shared struct {
	config    Config
	transport *http.Transport
	sockets   []string
	secrets   *strings.Replacer
	genesis   atomic.Pointer[string]
}

// New checks the configuration and makes a client. It calls no node.
func New(config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	urls, err := parseURLs("RPC", config.URLs, "http", "https")
	if err != nil {
		return nil, err
	}
	if len(urls) == 0 {
		return nil, errors.New("no RPC URL is given")
	}
	sockets, err := parseURLs("WebSocket", strings.Split(config.WSURL, ","), "ws", "wss")
	if err != nil {
		return nil, err
	}
	client := &Client{shared: &shared{
		config: config, transport: newTransport(config.Timeout),
		sockets: socketURLs(sockets, urls), secrets: secretsOf(slices.Concat(urls, sockets)),
	}}
	if config.GenesisHash != "" {
		client.genesis.Store(&config.GenesisHash)
	}
	for index, address := range urls {
		client.endpoints = append(client.endpoints, newEndpoint(index, address, config))
	}
	for _, method := range methods {
		config.Metrics.DeclareRPCMethod(method)
	}
	return client, nil
}

func (c Config) withDefaults() (Config, error) {
	c.Commitment = cmp.Or(strings.ToLower(strings.TrimSpace(c.Commitment)), Confirmed)
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.PollInterval = cmp.Or(c.PollInterval, defaultPollInterval)
	c.StallTimeout = cmp.Or(c.StallTimeout, defaultStallTimeout)
	c.MaxReplyBytes = cmp.Or(c.MaxReplyBytes, defaultMaxReply)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	switch {
	case c.Commitment != Confirmed && c.Commitment != Finalized:
		return c, fmt.Errorf("the commitment must be %s or %s, not %q", Confirmed, Finalized, c.Commitment)
	case !(c.RequestsPerSecond >= 0 && c.RequestsPerSecond <= math.MaxInt32):
		return c, fmt.Errorf("the RPC budget must be 0 (no limit) or a positive rate, not %v", c.RequestsPerSecond)
	case min(c.Timeout, c.PollInterval, c.StallTimeout) < 0 || c.MaxReplyBytes < 0:
		return c, errors.New("RPC timeouts and sizes must not be negative")
	}
	return c, nil
}

func parseURLs(kind string, texts []string, schemes ...string) ([]*url.URL, error) {
	var urls []*url.URL
	for _, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		parsed, err := url.Parse(text)
		if err != nil || !slices.Contains(schemes, parsed.Scheme) || parsed.Hostname() == "" {
			return nil, fmt.Errorf("%s URL %d is not of the form %s://host", kind, len(urls), strings.Join(schemes, ":// or "))
		}
		urls = append(urls, parsed)
	}
	return urls, nil
}

func newTransport(timeout time.Duration) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: timeout, KeepAlive: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: timeout,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
		ForceAttemptHTTP2:   true,
		// Without pings, one dead HTTP/2 connection would swallow every call.
		HTTP2: &http.HTTP2Config{SendPingTimeout: timeout, PingTimeout: timeout},
	}
}

// Close drops the idle connections, those of derived clients too. The client stays usable.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Commitment is the commitment at which the client reads.
func (c *Client) Commitment() string {
	if c.finalized {
		return Finalized
	}
	return c.config.Commitment
}

// Background gives a client of the same endpoints that gets a twentieth of a limited endpoint's calls, and all that
// other work leaves unused. It sits out longer pauses than they do.
func (c *Client) Background() *Client {
	return &Client{shared: c.shared, endpoints: c.endpoints, background: true, finalized: c.finalized}
}

// Endpoints gives one client for each endpoint, with no failover, for answers that must all come from one node.
func (c *Client) Endpoints() []*Client {
	pinned := make([]*Client, len(c.endpoints))
	for i := range c.endpoints {
		pinned[i] = &Client{shared: c.shared, endpoints: c.endpoints[i : i+1], background: c.background, finalized: c.finalized}
	}
	return pinned
}
