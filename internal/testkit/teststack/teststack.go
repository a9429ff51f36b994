// Package teststack runs the API, a worker and an indexer inside a test, on real Postgres, Redis
// and the local chain. Call testenv.Main from TestMain. For real processes, see package dev.
package teststack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/api"
	"paddock/internal/audit"
	"paddock/internal/base/metrics"
	"paddock/internal/dev/localnet"
	"paddock/internal/dev/redis"
	"paddock/internal/holdings"
	"paddock/internal/indexer"
	"paddock/internal/keys"
	"paddock/internal/service"
	"paddock/internal/testkit/jupiterapi"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/validator"
	"paddock/internal/webhooks"
	"paddock/jobs"
	"paddock/store"
)

// None, as a count in Options, runs no instance of that service.
const None = -1

// Options describes a Stack. The zero value runs one of each service, on a chain without Pump.fun.
type Options struct {
	Pump     bool
	Programs []localnet.Program
	// SlotTime is 100 ms by default, at which a blockhash lasts 15 s.
	SlotTime time.Duration
	// ProgramsDir adds programs to the registry.
	ProgramsDir string

	// Delivery, once the chain runs, gives the workers' and APIs' prices and relays. Indexers are never told of them.
	Delivery func(*localnet.Chain) *jobs.Delivery

	// Jupiter gives the services a stand-in for Jupiter's API.
	Jupiter bool

	APIs, Workers, Indexers int

	// API has no rate limit, lets anyone create sandboxes and lets webhooks reach loopback, unless it says otherwise.
	API     api.Config
	Worker  jobs.WorkerConfig
	Indexer indexer.Config
}

// A Stack is a running Paddock. All its services share one set of Deps.
type Stack struct {
	jobs.Deps

	Chain       *localnet.Chain      // nil on Agave
	Validator   *validator.Validator // nil on the local chain
	JupiterAPI  *jupiterapi.API      // nil unless the options ask for it
	Keys        *keys.Keyring
	RedisServer *redis.Server
	DatabaseURL string
	APIURL      string // the first of APIURLs
	APIURLs     []string
	Handler     http.Handler // the first API's

	options Options
	log     logBuffer

	mu       sync.Mutex
	cleanups []func()
}

// Start runs a stack until the test ends. If the test fails, it prints the services' log.
func Start(t testing.TB, options Options) *Stack {
	t.Helper()
	s := &Stack{options: options}
	t.Cleanup(s.close)
	s.reportTo(t)
	s.start(t)
	return s
}

// Shared returns a function that gives every test the same stack, which it starts at first use.
// Keep it in a package variable. Tests stay apart by each having its own owner.
func Shared(options Options) func(testing.TB) *Stack {
	var mu sync.Mutex
	var shared *Stack
	return func(t testing.TB) *Stack {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if shared == nil {
			s := &Stack{options: options}
			defer testenv.AtExit(s.close) // after Postgres's own hook, so that it runs before it
			s.start(t)
			shared = s
		}
		shared.reportTo(t)
		return shared
	}
}

func (s *Stack) start(t testing.TB) {
	t.Helper()
	s.Metrics = metrics.New()
	s.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	var err error
	s.Registry, err = chain.LoadRegistry(s.options.ProgramsDir)
	require.NoError(t, err)
	s.Keys, err = keys.New([]byte(rand.Text() + rand.Text())[:32])
	require.NoError(t, err)

	s.openStore(t)
	s.openRedis(t)
	s.openChain(t)
	if s.options.Delivery != nil && s.Chain != nil {
		s.Delivery = s.options.Delivery(s.Chain)
	}
	if s.options.Jupiter {
		s.JupiterAPI = jupiterapi.Start(s.Chain)
		s.onClose(s.JupiterAPI.Close)
		s.Jupiter = s.JupiterAPI.Settings()
	}

	for range cmp.Or(s.options.Workers, 1) {
		s.StartWorker()
	}
	for range cmp.Or(s.options.Indexers, 1) {
		s.StartIndexer()
	}
	for range cmp.Or(s.options.APIs, 1) {
		s.startAPI(t)
	}
}

func (s *Stack) openStore(t testing.TB) {
	t.Helper()
	s.DatabaseURL = testenv.Postgres(t)
	var err error
	s.Store, err = store.Open(t.Context(), store.Config{URL: s.DatabaseURL, Metrics: s.Metrics})
	require.NoError(t, err)
	s.onClose(s.Store.Close)
}

func (s *Stack) openRedis(t testing.TB) {
	t.Helper()
	dir, err := os.MkdirTemp("", "paddock-redis-")
	require.NoError(t, err)
	s.onClose(func() { _ = os.RemoveAll(dir) })
	s.RedisServer, err = redis.Start(t.Context(), redis.Config{Dir: dir})
	if errors.Is(err, redis.ErrNotInstalled) {
		testenv.Missing(t, err.Error())
	}
	require.NoError(t, err)
	s.onClose(s.RedisServer.Kill)

	s.Redis, err = service.OpenRedis(s.RedisServer.URL())
	require.NoError(t, err)
	s.onClose(func() { _ = s.Redis.Close() })
}

func (s *Stack) openChain(t testing.TB) {
	t.Helper()
	url, wsURL := s.startChain(t)
	var err error
	s.RPC, err = rpc.New(rpc.Config{URLs: []string{url}, WSURL: wsURL, Metrics: s.Metrics, Logger: s.Logger})
	require.NoError(t, err)
	s.onClose(s.RPC.Close)
	s.Cluster, err = s.RPC.GenesisHash(t.Context())
	require.NoError(t, err)
}

func (s *Stack) startChain(t testing.TB) (url, wsURL string) {
	t.Helper()
	if validator.Wanted() {
		s.Validator = validator.Shared(t)
		return s.Validator.WatchedURL(), validator.WSURL
	}
	var err error
	s.Chain, err = localnet.Start(context.Background(), localnet.Config{
		Pump: s.options.Pump, Programs: s.options.Programs, SlotTime: cmp.Or(s.options.SlotTime, localnettest.SlotTime),
	})
	localnettest.Check(t, err)
	s.onClose(func() { _ = s.Chain.Close() })
	return s.Chain.URL(), s.Chain.WSURL()
}

// StartWorker adds a worker, and returns a function that stops it.
func (s *Stack) StartWorker() (stop func()) {
	return s.run("worker", jobs.NewWorker(s.Deps, s.Keys, s.options.Worker).Run, audit.NewSealer(s.Deps, s.Keys).Run)
}

// StartIndexer adds an indexer, with its snapshots and webhooks, and returns a function that stops it.
func (s *Stack) StartIndexer() (stop func()) {
	deps := s.Deps
	deps.Delivery = nil
	return s.run("indexer",
		indexer.New(deps, s.options.Indexer).Run,
		holdings.New(s.Store, s.RPC, s.Registry, s.Metrics, holdings.Config{}).Run,
		webhooks.New(s.Deps, webhooks.Config{AllowPrivate: true}).Run,
	)
}

func (s *Stack) startAPI(t testing.TB) {
	t.Helper()
	config := s.options.API
	config.AllowPrivateWebhooks = true
	if config.Owners == nil {
		config.Owners = []string{"*"}
	}
	server, err := api.New(s.Deps, config)
	require.NoError(t, err)
	listener := httptest.NewServer(server.Handler())
	s.onClose(listener.Close)
	s.run("api", server.Run) // stopped first, which ends the streams that Close would wait for

	s.APIURLs = append(s.APIURLs, listener.URL)
	if s.Handler == nil {
		s.APIURL, s.Handler = listener.URL, server.Handler()
	}
}

func (s *Stack) run(name string, loops ...func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() {
			if err := loop(ctx); ctx.Err() == nil {
				s.log.fail(name, err)
			}
		})
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	s.onClose(stop)
	return stop
}

func (s *Stack) onClose(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *Stack) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
