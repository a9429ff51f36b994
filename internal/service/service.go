// Package service is what the api, worker and indexer commands share: settings, logs, start-up checks, the metrics
// and health listener, and a clean stop.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/internal/base/version"
	"paddock/internal/keys"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// A service's live heap is small, so under load the collector would run many times a second.
	// A block that counts as live, and is never touched, spaces the collections out.
	ballastBytes = 24 << 20
	// Off is the metrics address of a process that serves none.
	Off = "off"
)

// Spec describes a service.
type Spec struct {
	Name, Short string
	// MetricsListen is the default metrics address.
	MetricsListen string
	// NeedsRPC and NeedsRedis say what the service is not ready without. Every service needs Postgres.
	NeedsRPC, NeedsRedis bool
	// MasterKey, if set, is given its flags, loaded and checked against the database.
	MasterKey *MasterKey
	// Flags defines the service's own flags. Each gets a variable.
	Flags func(*pflag.FlagSet)
	// Validate, if set, checks those flags before anything is opened.
	Validate func() error
	// Build wires the service. It is ready once Build returns, and runs what Build returned until ctx ends.
	Build func(*Runtime) (run func(context.Context) error, err error)
}

// Runtime is what a service works with, opened and checked.
type Runtime struct {
	Store    *store.Store
	Redis    redis.UniversalClient
	RPC      *rpc.Client
	Registry *chain.Registry
	// Cluster is the chain's genesis hash.
	Cluster     string
	Metrics     *metrics.Metrics
	Logger      *slog.Logger
	Connections Connections
	// Keyring is nil unless the Spec has a MasterKey.
	Keyring *keys.Keyring

	spec    Spec
	process processSettings
	health  *health
	jupiter *jobs.Jupiter
}

// Command makes the command that runs a service.
func Command(spec Spec) *cobra.Command {
	r := &Runtime{spec: spec}
	var jupiter jupiterSettings
	command := &cobra.Command{
		Use: spec.Name, Short: spec.Short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if err := ReadEnvironment(command.Flags()); err != nil {
				return err
			}
			if spec.Validate != nil {
				if err := spec.Validate(); err != nil {
					return err
				}
			}
			if r.jupiter, err = jupiter.read(); err != nil {
				return err
			}
			if r.Logger, err = r.process.logger(command.ErrOrStderr()); err != nil {
				return err
			}
			r.Logger = r.Logger.With("service", spec.Name)
			return Failure(r.serve(command.Context()))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	r.Connections.Bind(flags)
	jupiter.bind(flags)
	if spec.MasterKey != nil {
		spec.MasterKey.Bind(flags)
		Require(flags, "master-key-file")
	}
	if spec.Flags != nil {
		spec.Flags(flags)
	}
	r.process.bind(flags, cmp.Or(spec.MetricsListen, Off))
	DescribeVariables(flags)
	return command
}

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Failure marks an error that is not one of usage, so that Main exits 1 rather than 2.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Main runs a command until it ends or a signal stops it, and exits. A second signal ends the process at once.
func Main(command *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	command.Version = version.String()
	command.SilenceErrors, command.SilenceUsage, command.CompletionOptions.DisableDefaultCmd = true, true, true
	ran, err := command.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", command.Name(), strings.TrimSpace(line))
	}
	if _, failed := errors.AsType[failure](err); failed {
		os.Exit(exitFailure)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for the settings.\n", ran.CommandPath())
	os.Exit(exitUsage)
}

func (r *Runtime) serve(ctx context.Context) error {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	r.Metrics = metrics.New()
	r.Metrics.SetBuild(r.spec.Name, version.String())
	for _, code := range sandbox.Codes() {
		r.Metrics.DeclareRefusal(string(code))
	}
	r.health = &health{metrics: r.Metrics, logger: r.Logger, phase: phaseStarting, findings: map[string]finding{}}
	stopListening, err := r.listen()
	if err != nil {
		return err
	}
	defer stopListening()

	var run func(context.Context) error
	if err = r.start(ctx); err == nil {
		run, err = r.spec.Build(r)
	}
	if err == nil {
		return r.runUntilDrained(ctx, run)
	}
	r.close()
	if errors.Is(ctx.Err(), context.Canceled) {
		r.Logger.Info("stopped while starting")
		return nil
	}
	return err
}

func (r *Runtime) listen() (stop func(), err error) {
	if strings.EqualFold(r.process.metricsListen, Off) {
		return func() {}, nil
	}
	listener, err := Listen("metrics-listen", r.process.metricsListen)
	if err != nil {
		return nil, err
	}
	r.Logger.Info("serving metrics and health", "address", listener.Addr().String())
	server := r.HTTPServer(r.health.handler(r.process.pprof))
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func (r *Runtime) runUntilDrained(ctx context.Context, run func(context.Context) error) error {
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watchers, firstChecks sync.WaitGroup
	for _, d := range r.dependencies() {
		firstChecks.Add(1)
		watchers.Go(func() {
			up := r.health.probe(watching, d)
			firstChecks.Done()
			r.health.watch(watching, d, up)
		})
	}
	watchers.Go(func() { r.RPC.ShareLimits(watching, r.Redis, r.Connections.RPCSharedRate) })
	watchers.Go(func() {
		firstChecks.Wait()
		r.health.enter(phaseReady)
	})

	r.Logger.Info("started", "version", version.String(), "genesis", r.Cluster)
	done := make(chan error, 1)
	go func() {
		err := run(ctx)
		stopWatching()
		watchers.Wait()
		r.close()
		done <- err
	}()
	select {
	case err := <-done:
		return unlessStopped(ctx, err)
	case <-ctx.Done():
	}
	r.health.enter(phaseDraining)
	r.Logger.Info("draining")
	select {
	case err := <-done:
		r.Logger.Info("stopped")
		return unlessStopped(ctx, err)
	case <-time.After(r.process.drainDeadline):
		return Blame("drain-timeout", fmt.Errorf("work was still under way after %s; other processes take it over", r.process.drainDeadline))
	}
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
