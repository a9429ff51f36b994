package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"paddock/chain/rpc"
	"paddock/internal/indexer/backfill"
	"paddock/internal/service"
	"paddock/sandbox"
)

const defaultBackfillRate = 100

type job func(*backfill.Backfill, context.Context) (*backfill.Summary, error)

// jobRun is the flags and wiring that backfill and restore share.
type jobRun struct {
	jobs         []job
	backfill     backfill.Backfill
	since, until string
	archiveURL   string
	rps          float64
	json         bool
}

func (j *jobRun) command(name, short string, validate func() error) *cobra.Command {
	var command *cobra.Command
	command = service.Command(service.Spec{
		Name: name, Short: short,
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&j.archiveURL, "archive-rpc-url", "", "`URLs` of nodes with long history, to read from in place of --rpc-url")
			service.Secret(flags, "archive-rpc-url")
		},
		Validate: func() error { return errors.Join(validate(), j.parseScope()) },
		Build: func(r *service.Runtime) (func(context.Context) error, error) {
			node, err := j.node(r)
			if err != nil {
				return nil, err
			}
			b := &j.backfill
			b.Store, b.Node, b.Registry, b.Metrics, b.Progress = r.Store, node.Background(), r.Registry, r.Metrics, command.ErrOrStderr()
			b.Cluster, b.Logger = r.Cluster, r.Logger
			return func(ctx context.Context) error {
				defer node.Close()
				return j.run(ctx, command)
			}, nil
		},
	})
	// These have no variable: A4_SANDBOX, set for an agent, must not narrow a job unseen.
	flags := command.Flags()
	flags.StringVar(&j.backfill.Scope.Sandbox, "sandbox", "", "only the sandbox with this `id`, name or wallet address")
	flags.StringVar(&j.since, "since", "", "only records from this `time` on: RFC 3339, a date, or an age such as 7d")
	flags.BoolVar(&j.backfill.DryRun, "dry-run", false, "count what would change, and write nothing")
	flags.BoolVar(&j.backfill.Restart, "restart", false, "start over in place of resuming an interrupted run")
	flags.Float64Var(&j.rps, "rps", defaultBackfillRate, "most RPC requests a second, to each endpoint; 0 is no limit")
	flags.BoolVar(&j.json, "json", false, "print each job's summary as JSON")
	return command
}

func (j *jobRun) parseScope() (err error) {
	scope, now := &j.backfill.Scope, time.Now()
	scope.Sandbox = strings.TrimSpace(scope.Sandbox)
	scope.Key = fmt.Sprintf("%q %q %q", scope.Sandbox, j.since, j.until)
	for _, bound := range []struct {
		flag, text string
		into       *time.Time
	}{{"since", j.since, &scope.Since}, {"until", j.until, &scope.Until}} {
		if bound.text == "" {
			continue
		}
		if *bound.into, err = sandbox.ParseSince(bound.text, now); err != nil {
			return fmt.Errorf("--%s: %w", bound.flag, err)
		}
	}
	if !scope.Until.IsZero() && !scope.Since.Before(scope.Until) {
		return errors.New("--since must be before --until")
	}
	if j.rps < 0 {
		return errors.New("--rps must be 0 or more")
	}
	return nil
}

// node gives the job a client with a budget of its own, on the chain that the database is bound to.
func (j *jobRun) node(r *service.Runtime) (*rpc.Client, error) {
	config, err := r.Connections.RPCConfig()
	if err != nil {
		return nil, err
	}
	if j.archiveURL != "" {
		config.URLs, config.WSURL = service.List(j.archiveURL), ""
	}
	config.RequestsPerSecond, config.GenesisHash, config.Metrics, config.Logger = j.rps, r.Cluster, r.Metrics, r.Logger
	node, err := rpc.New(config)
	return node, service.Blame("archive-rpc-url", err)
}

func (j *jobRun) run(ctx context.Context, command *cobra.Command) error {
	failed := 0
	for _, do := range j.jobs {
		summary, err := do(&j.backfill, ctx)
		switch {
		case summary == nil:
			return err
		case j.json:
			err = cmp.Or(err, json.NewEncoder(command.OutOrStdout()).Encode(summary))
		default:
			summary.Write(command.OutOrStdout())
		}
		if ctx.Err() != nil {
			return errors.New("interrupted: run the same command to resume")
		}
		if err != nil {
			return fmt.Errorf("%w\nRun the same command to resume", err)
		}
		failed += summary.Failed
	}
	if failed > 0 {
		return fmt.Errorf("%d records failed, as listed; the rest are done", failed)
	}
	return nil
}
