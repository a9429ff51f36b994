package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/internal/keys"
	"paddock/store"
)

const (
	serverCheckInterval = 2 * time.Second
	// Providers charge by the request.
	rpcCheckInterval = 30 * time.Second
)

// start opens what the service needs, cheapest first, and refuses whatever it must not work with.
func (r *Runtime) start(ctx context.Context) (err error) {
	rpcConfig, err := r.Connections.RPCConfig()
	if err != nil {
		return err
	}
	if r.Redis, err = OpenRedis(r.Connections.RedisURL); err != nil {
		return Blame("redis-url", err)
	}
	if r.Registry, err = chain.LoadRegistry(r.Connections.ProgramsDir); err != nil {
		return Blame("programs-dir", err)
	}
	r.warn(ProgramFlaws(r.Registry))
	if r.spec.MasterKey != nil {
		if r.Keyring, err = keys.Load(ctx, r.spec.MasterKey.Source()); err != nil {
			return BlameKey(err)
		}
	}
	switch err := PingRedis(ctx, r.Redis); {
	case err == nil:
		r.warn(RedisFlaws(ctx, r.Redis))
	case !IsOutage(err):
		return err
	}
	if err := r.openStore(ctx); err != nil {
		return err
	}
	if err := r.openChain(ctx, rpcConfig); err != nil {
		return err
	}
	if r.jupiter != nil {
		r.warn(LighthouseFlaws(ctx, r.RPC))
	}
	return r.pinMasterKey(ctx)
}

// warn names flaws, and lets the service start: with any of them, owners can still pause and withdraw.
func (r *Runtime) warn(flaws []Flaw) {
	for _, flaw := range flaws {
		r.Logger.Warn(flaw.String())
	}
}

// patiently repeats a step through an outage, until the start timeout. /readyz says meanwhile what it waits for.
func (r *Runtime) patiently(ctx context.Context, name string, step func() error) error {
	giveUp := time.Now().Add(r.process.startTimeout)
	for {
		err := step()
		if err != nil && (!IsOutage(err) || time.Now().After(giveUp)) {
			return err
		}
		if r.health.record(dependency{name: name, vital: true}, []error{err}) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(failingInterval):
		}
	}
}

func (r *Runtime) openStore(ctx context.Context) error {
	config := store.Config{URL: r.Connections.DatabaseURL, MaxConns: r.Connections.DatabaseMaxConns, Metrics: r.Metrics, Logger: r.Logger}
	err := r.patiently(ctx, "postgres", func() error {
		reached, err := ConnectDatabase(ctx, config)
		if err == nil {
			reached.Close()
		}
		return err
	})
	if err != nil {
		return err
	}
	// This comes first because a pooler can be why the migration fails or waits.
	r.warn(DatabaseFlaws(ctx, config.URL))
	// A migration takes as long as it takes.
	if r.Store, err = store.Open(ctx, config); err != nil {
		return Blame("database-url", err)
	}
	r.Metrics.WatchPool(func() metrics.PoolStat { return r.Store.PoolStat() })
	return nil
}

func (r *Runtime) openChain(ctx context.Context, config rpc.Config) (err error) {
	if r.Cluster, err = r.Store.Setting(ctx, store.SettingGenesisHash); err != nil {
		return Blame("database-url", err)
	}
	config.GenesisHash, config.Metrics, config.Logger = r.Cluster, r.Metrics, r.Logger
	if r.RPC, err = rpc.New(config); err != nil {
		return Blame("rpc-url", err)
	}
	var verdicts []error
	err = r.patiently(ctx, "rpc", func() error {
		verdicts = CheckEndpoints(ctx, r.RPC)
		if i := slices.IndexFunc(verdicts, func(err error) bool { return err != nil && !IsOutage(err) }); i >= 0 {
			return verdicts[i]
		}
		if slices.Contains(verdicts, nil) || !r.spec.NeedsRPC && r.Cluster != "" {
			return nil
		}
		return errors.Join(verdicts...)
	})
	if err != nil {
		return err
	}
	r.warn(slices.Concat(NodeFlaws(ctx, r.RPC, verdicts)...))
	if r.Cluster != "" {
		return nil
	}
	return r.pinChain(ctx)
}

func (r *Runtime) pinChain(ctx context.Context) error {
	genesis, err := r.RPC.GenesisHash(ctx)
	if err != nil {
		return Blame("rpc-url", err)
	}
	if r.Cluster, err = r.Store.Pin(ctx, store.SettingGenesisHash, genesis); err != nil {
		return Blame("database-url", err)
	}
	if r.Cluster != genesis {
		return Blame("rpc-url", fmt.Errorf("its genesis hash is %s, but another service has just bound the database to %s", genesis, r.Cluster))
	}
	return nil
}

// pinMasterKey comes last, so that a start that fails for another reason binds the database to no key.
func (r *Runtime) pinMasterKey(ctx context.Context) error {
	if r.Keyring == nil {
		return nil
	}
	stored, err := r.Store.Pin(ctx, store.SettingMasterKey, r.Keyring.Fingerprint())
	if err != nil {
		return Blame("database-url", err)
	}
	return MatchMasterKey(r.Keyring.Fingerprint(), stored)
}

func (r *Runtime) dependencies() []dependency {
	return []dependency{
		{name: "postgres", interval: serverCheckInterval, vital: true, check: func(ctx context.Context) []error {
			return []error{r.Store.CheckWrites(ctx)}
		}},
		{name: "redis", interval: serverCheckInterval, vital: r.spec.NeedsRedis, check: func(ctx context.Context) []error {
			return []error{PingRedis(ctx, r.Redis)}
		}},
		{name: "rpc", interval: rpcCheckInterval, vital: r.spec.NeedsRPC, check: r.RPC.Check},
	}
}

func (r *Runtime) close() {
	if r.RPC != nil {
		r.RPC.Close()
	}
	if r.Redis != nil {
		_ = r.Redis.Close()
	}
	if r.Store != nil {
		r.Store.Close()
	}
}
