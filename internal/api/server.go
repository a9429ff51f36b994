// Package api serves Paddock's HTTP routes, for agents and for owners.
package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"paddock/internal/api/ownerstore"
	"paddock/internal/api/reads"
	"paddock/internal/base/panics"
	"paddock/internal/books"
	"paddock/internal/books/losses"
	"paddock/internal/holdings"
	"paddock/internal/indexer"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// AnyOwner, among Config.Owners, lets every wallet create sandboxes.
	AnyOwner = "*"
	// DefaultMaxStreams is how many streams one instance holds open unless told otherwise.
	DefaultMaxStreams = 4096

	signInsPerSecond = 10
	signInBurst      = 100
	pruneInterval    = time.Minute
	// batchPace trades a few milliseconds of a busy server's latency for fewer and larger queries.
	batchPace = 10 * time.Millisecond
)

// Config tunes the API.
type Config struct {
	// Owners are the wallets that may create sandboxes, agents and webhooks. With none, nobody may.
	Owners []string
	// RateLimit is how many actions a second each agent may send. Zero turns off all limits on known callers.
	RateLimit float64
	// RequestRateLimit is how many other requests a second each agent or owner may send. Zero is no limit.
	RequestRateLimit      float64
	Queues, MaxQueueDepth int
	// PublicURL is where owners reach the API; their sign-ins are bound to its host. Without it they sign in on loopback only.
	PublicURL string
	// TrustedProxies is how many proxies in front of the API each add an address to X-Forwarded-For.
	TrustedProxies int
	MaxStreams     int
	// DevOwnerKeypair is the path of a keypair with which the dashboard may sign, on a local stack.
	DevOwnerKeypair      string
	AllowPrivateWebhooks bool
}

// Server is one instance of the API. Any number may share a database and a Redis.
type Server struct {
	deps   jobs.Deps
	store  *store.Store
	log    *slog.Logger
	config Config
	owners map[string]bool
	domain string

	ownerStore *ownerstore.Store
	intake     *jobs.Intake
	previewer  *jobs.Previewer
	feed       *jobs.Feed
	holdings   *holdings.Service
	losses     *losses.Limits
	books      *books.Books
	reads      *reads.Reader

	opened     *lru.Cache[[32]byte, *sandbox.Rules]
	callers    lookUps[store.Credential, *store.Caller]
	records    lookUps[uuid.UUID, *sandbox.Record]
	waiters    *waiters
	batchTurns chan struct{}
	door       *door
	streams    *streams

	actionLimit, chainReadLimit, signInLimit *limiter
	limits                                   requestLimits

	huma    huma.API
	handler http.Handler
	// stopping is closed when Run's context ends, which sends waiting requests and streams home.
	stopping chan struct{}
}

// New makes a server. Its handler needs Run to be running.
func New(deps jobs.Deps, config Config) (*Server, error) {
	deps.Logger = cmp.Or(deps.Logger, slog.Default())
	s := &Server{deps: deps, store: deps.Store, log: deps.Logger, config: config, stopping: make(chan struct{})}
	if err := s.readConfig(); err != nil {
		return nil, err
	}
	s.ownerStore = ownerstore.New(deps.Store)
	s.intake = jobs.NewIntake(deps, jobs.IntakeConfig{Queues: config.Queues, MaxQueueDepth: config.MaxQueueDepth})
	s.previewer = jobs.NewPreviewer(deps)
	s.losses = losses.New(deps)
	s.feed = jobs.NewFeed(deps.Redis)
	s.holdings = holdings.New(deps.Store, deps.RPC, deps.Registry, deps.Metrics, holdings.Config{Logger: deps.Logger})
	s.books = books.New(deps)
	s.reads = reads.New(deps.Registry, deps.RPC)

	s.opened, _ = lru.New[[32]byte, *sandbox.Rules](openedRules) // It fails only for a size below one.
	s.callers.use(s.store.Callers)
	s.records.use(s.loadRecords)
	s.waiters, s.door = newWaiters(), newDoor()
	s.batchTurns = make(chan struct{}, batchesAtOnce)
	s.streams = newStreams(cmp.Or(config.MaxStreams, DefaultMaxStreams), s.stopping)

	burst := int(math.Ceil(config.RateLimit))
	s.actionLimit = newLimiter(deps.Redis, "actions", config.RateLimit, burst)
	s.chainReadLimit = newLimiter(deps.Redis, "previews and reads", config.RateLimit, max(burst, chainReadBurst))
	s.signInLimit = newLimiter(deps.Redis, "sign-in requests", signInsPerSecond, signInBurst)
	s.limits = newRequestLimits(deps.Redis, config)

	return s, s.mount()
}

func (s *Server) readConfig() error {
	s.owners = map[string]bool{}
	for _, owner := range s.config.Owners {
		if owner = strings.TrimSpace(owner); owner == "" {
			continue
		}
		if _, err := solana.PublicKeyFromBase58(owner); err != nil && owner != AnyOwner {
			return fmt.Errorf("A4_OWNERS: %.12q... is not a wallet address: list addresses, or %s for anyone", owner, AnyOwner)
		}
		s.owners[owner] = true
	}
	if limit := s.config.RateLimit; limit != 0 && !(limit >= 0.0001 && limit <= 1e6) {
		return fmt.Errorf("A4_RATE_LIMIT is %v: give 0.0001 to 1000000 actions a second, or 0 for no limit", limit)
	}
	if limit := s.config.RequestRateLimit; limit != 0 && !(limit >= 0.0001 && limit <= 1e6) {
		return fmt.Errorf("A4_REQUEST_RATE_LIMIT is %v: give 0.0001 to 1000000 requests a second, or 0 for no limit", limit)
	}
	if s.config.TrustedProxies < 0 || s.config.MaxStreams < 0 {
		return fmt.Errorf("%d trusted proxies, %d streams: neither can be negative", s.config.TrustedProxies, s.config.MaxStreams)
	}
	if public := strings.TrimSpace(s.config.PublicURL); public != "" {
		parsed, err := url.Parse(public)
		if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			return fmt.Errorf("A4_PUBLIC_URL: %q is not a URL such as https://paddock.example.com", public)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
		s.domain = strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPort)
	}
	return nil
}

// Handler serves every route.
func (s *Server) Handler() http.Handler { return s.handler }

// Run does the server's background work until ctx ends. Waiting requests are then answered and streams closed,
// so end it before shutting the HTTP server down.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { close(s.stopping) })
	group.Go(func() error { return s.intake.Run(ctx) })
	group.Go(func() error { return indexer.New(s.deps, indexer.Config{}).StandIn(ctx) })
	group.Go(func() error {
		return s.feed.Listen(ctx, func(updates []jobs.Update) {
			s.waiters.notice(updates)
			s.streams.noticeChange()
		})
	})
	group.Go(func() error { return s.every(ctx, waiterPollInterval, "poll for waiting requests", s.pollWaiters) })
	group.Go(func() error { return s.every(ctx, streamPace, "wake streams", s.wakeStreams) })
	group.Go(func() error { return s.every(ctx, pruneInterval, "prune the journal", s.pruneChanges) })
	group.Go(func() error { return s.every(ctx, pruneInterval, "prune sessions", s.store.PruneSessions) })
	return group.Wait()
}

func (s *Server) every(ctx context.Context, interval time.Duration, name string, work func(context.Context) error) error {
	const patience = 30 * time.Second
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		workCtx, cancel := context.WithTimeout(ctx, patience)
		err := panics.Catch(func() error { return work(workCtx) })
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			s.log.WarnContext(ctx, "background work failed", "work", name, "error", err)
		}
		failing = err != nil
	}
}

// announce tells every instance and worker that sandboxes changed.
func (s *Server) announce(ctx context.Context, ids ...uuid.UUID) {
	updates := make([]jobs.Update, len(ids))
	for i, id := range ids {
		updates[i] = jobs.Update{SandboxID: id}
	}
	s.feed.Publish(ctx, updates...)
}
