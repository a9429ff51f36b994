package dev

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/sync/errgroup"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/dev/postgres"
	"paddock/internal/dev/process"
	"paddock/internal/dev/redis"
	"paddock/internal/keys"
)

// A Stack is a running Paddock. Each of its processes can be stopped, killed, frozen and started again.
type Stack struct {
	// Info is as of the start. Ask a process for its current pid.
	Info

	Chain *localnet.Chain // nil with Config.RPCURL
	// relayEnviron tells the services of the local relay, if there is one.
	relayEnviron []string
	Postgres     *postgres.Server
	Redis        *redis.Server // nil with Config.RedisURL

	APIs, Workers, Indexers []*Service

	OwnerKey solana.PrivateKey
	Owner    *client.Owner

	config Config
	folder *folder

	mu      sync.Mutex // guards ready, dev.json and the log
	ready   bool
	stopped sync.Once
}

// Start returns once the stack is ready and has written its env file and dev.json. The context
// bounds the start alone. If it fails, nothing is left running.
func Start(ctx context.Context, config Config) (*Stack, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	folder, err := openFolder(ctx, config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Stack{config: config, folder: folder}
	for _, step := range []func(context.Context) error{
		s.checkMachine, s.loadKeys, s.startBackends, s.startServices, s.seed, s.publish,
	} {
		if err := step(ctx); err != nil {
			_ = s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close stops everything, the services first, and reports any process that did not end cleanly.
func (s *Stack) Close() error {
	var errs []error
	s.stopped.Do(func() {
		s.mu.Lock()
		s.ready = false
		s.mu.Unlock()

		errs = s.stopServices()
		if s.Chain != nil {
			errs = append(errs, s.Chain.Close())
		}
		if s.Redis != nil {
			errs = append(errs, s.Redis.Stop())
		}
		if s.Postgres != nil {
			errs = append(errs, s.Postgres.Close())
		}
		s.folder.close()
	})
	return errors.Join(errs...)
}

// Services lists the processes of all three services.
func (s *Stack) Services() []*Service { return slices.Concat(s.APIs, s.Workers, s.Indexers) }

// checkMachine finds what would stop the start before any time is spent on it.
func (s *Stack) checkMachine(context.Context) error {
	if port := s.config.Port; port != 0 {
		if err := process.CheckPort(port); err != nil {
			return fmt.Errorf("port %d is in use or not allowed (%w): choose another with --port, or any free one with --port 0", port, err)
		}
	}
	_, postgresErr := postgres.Locate()
	if s.config.RedisURL != "" {
		return postgresErr
	}
	_, redisErr := redis.Locate()
	return errors.Join(postgresErr, redisErr)
}

func (s *Stack) loadKeys(context.Context) error {
	s.MasterKeyFile = s.folder.path(masterKeyFile)
	if !s.folder.has(masterKeyFile) {
		if err := keys.Generate(s.MasterKeyFile); err != nil {
			return err
		}
	}

	s.OwnerKeypair = s.folder.path(ownerFile)
	if !s.folder.has(ownerFile) {
		// As an array, unlike a slice, it is written as the list of numbers that the Solana CLI reads.
		if err := s.folder.writeJSON(ownerFile, [64]byte(solana.NewWallet().PrivateKey)); err != nil {
			return err
		}
	}
	var err error
	if s.OwnerKey, err = solana.PrivateKeyFromSolanaKeygenFile(s.OwnerKeypair); err != nil {
		return fmt.Errorf("read %s: %w", s.OwnerKeypair, err)
	}
	s.OwnerAddress = s.OwnerKey.PublicKey().String()
	return nil
}

func (s *Stack) startServices(ctx context.Context) error {
	for _, kind := range []struct {
		name  string
		count int
		into  *[]*Service
	}{{API, s.config.APIs, &s.APIs}, {Worker, s.config.Workers, &s.Workers}, {Indexer, s.config.Indexers, &s.Indexers}} {
		for index := range kind.count {
			service, err := s.newService(kind.name, index)
			if err != nil {
				return err
			}
			*kind.into = append(*kind.into, service)
		}
	}
	s.APIURL = s.APIs[0].URL

	group, starting := errgroup.WithContext(ctx)
	for _, service := range s.Services() {
		group.Go(func() error { return service.Start(starting) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var err error
	s.Owner, err = client.NewOwner(s.APIURL, s.OwnerKey)
	return err
}

func (s *Stack) stopServices() []error {
	// A service cannot finish its work against a frozen server.
	if s.Postgres != nil {
		s.Postgres.Thaw()
	}
	if s.Redis != nil {
		s.Redis.Thaw()
	}
	services := s.Services()
	errs := make([]error, len(services))
	var stopping sync.WaitGroup
	for i, service := range services {
		stopping.Go(func() { errs[i] = service.Stop() })
	}
	stopping.Wait()
	return errs
}

func (s *Stack) publish(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = true
	s.Info = s.currentInfo()
	if err := s.folder.write(EnvFile, s.shellExports()); err != nil {
		return err
	}
	return s.folder.writeJSON(InfoFile, s.Info)
}

func (s *Stack) currentInfo() Info {
	info := s.Info
	info.Pids, info.MetricsURLs = map[string]int{}, map[string]string{}
	for _, service := range []*Service{s.APIs[0], s.Workers[0], s.Indexers[0]} {
		info.Pids[service.Name()] = service.Pid()
		info.MetricsURLs[service.Name()] = service.MetricsURL
	}
	return info
}

func (s *Stack) supervision() process.Supervision {
	return process.Supervision{Respawn: !s.config.NoRespawn, OnRespawn: s.respawned, Hold: s.folder.children}
}

func (s *Stack) respawned(name string, why error) {
	s.logf("Restarted %s, as %v. Its log is %s", name, why, s.folder.logFile(name))
	if err := s.republish(); err != nil {
		s.logf("The pids in %s are out of date: %v", InfoFile, err)
	}
}

func (s *Stack) republish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ready {
		return nil
	}
	return s.folder.writeJSON(InfoFile, s.currentInfo())
}

func (s *Stack) logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = fmt.Fprintf(s.config.Log, format+"\n", args...)
}
