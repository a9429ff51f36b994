package dev

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/dev/postgres"
	"paddock/internal/dev/process"
	"paddock/internal/dev/redis"
	"paddock/internal/service"
)

func (s *Stack) startBackends(ctx context.Context) error {
	var group errgroup.Group
	for _, start := range []func(context.Context) error{s.startPostgres, s.startRedis, s.startChain} {
		group.Go(func() error { return start(ctx) })
	}
	return group.Wait()
}

func (s *Stack) startPostgres(ctx context.Context) (err error) {
	s.Postgres, err = postgres.Start(ctx, postgres.Config{
		Dir:         s.folder.path(postgresFolder),
		Port:        s.config.preferredPort(offsetPostgres),
		LogFile:     s.folder.logFile("postgres"),
		Supervision: s.supervision(),
	})
	if err == nil {
		s.DatabaseURL = s.Postgres.URL(postgres.DefaultDatabase)
	}
	return err
}

func (s *Stack) startRedis(ctx context.Context) (err error) {
	if s.RedisURL = s.config.RedisURL; s.RedisURL != "" {
		return nil
	}
	s.Redis, err = redis.Start(ctx, redis.Config{
		Dir:         s.folder.path(redisFolder),
		Port:        s.config.preferredPort(offsetRedis),
		LogFile:     s.folder.logFile("redis"),
		Supervision: s.supervision(),
	})
	if err == nil {
		s.RedisURL = s.Redis.URL()
	}
	return err
}

func (s *Stack) startChain(ctx context.Context) error {
	if s.RPCURL = s.config.RPCURL; s.RPCURL != "" {
		return s.reachChain(ctx)
	}
	port, err := process.PortOrFree(s.config.preferredPort(offsetChain))
	if err != nil {
		return err
	}
	config := s.config.Chain
	config.Dir, config.Listen, config.Log = s.folder.path(chainFolder), process.Loopback(port), s.config.Log

	if s.Chain, err = localnet.Start(ctx, config); err != nil && config.Pump {
		s.Chain, err = s.startWithoutPump(ctx, config, err)
	}
	if err != nil {
		return err
	}
	s.RPCURL = s.Chain.URL()
	return s.congest()
}

func (s *Stack) reachChain(ctx context.Context) error {
	node, err := rpc.New(rpc.Config{URLs: service.List(s.RPCURL)})
	if err == nil {
		defer node.Close()
		_, err = node.GenesisHash(ctx)
	}
	if err != nil {
		return fmt.Errorf("no chain answers at --rpc-url: %w", err)
	}
	return nil
}

// startWithoutPump keeps the rest usable when cargo is missing, too old or offline.
func (s *Stack) startWithoutPump(ctx context.Context, config localnet.Config, why error) (*localnet.Chain, error) {
	config.Pump = false
	chain, err := localnet.Start(ctx, config)
	switch {
	case err != nil:
		return nil, why
	case errors.Is(why, localnet.ErrNoCargo):
		s.logf("There is no coin to trade: Pump.fun's programs come from its makers' crate, and cargo is not installed (https://rustup.rs). All else works.")
	default:
		s.logf("There is no coin to trade, though all else works. With Pump.fun, this failed: %v", why)
	}
	return chain, nil
}
