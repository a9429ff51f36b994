// Indexer reads what lands, settles and decodes it, snapshots holdings and delivers webhooks.
package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"paddock/internal/audit/reconcile"
	"paddock/internal/holdings"
	"paddock/internal/indexer"
	"paddock/internal/indexer/backfill"
	"paddock/internal/indexer/survey"
	"paddock/internal/service"
	"paddock/internal/webhooks"
)

type settings struct {
	indexer       indexer.Config
	holdings      holdings.Config
	webhooks      webhooks.Config
	retention     indexer.Retention
	depositRate   float64
	reconcileRate float64
	labelList     string
	labels        []string
}

func main() {
	var s settings
	command := service.Command(service.Spec{
		Name:          "indexer",
		Short:         "Follow the chain: settle and decode actions, snapshot holdings, deliver webhooks",
		MetricsListen: "127.0.0.1:9103",
		NeedsRPC:      true,
		Flags:         s.bind,
		Validate:      s.validate,
		Build:         s.build,
	})
	command.AddCommand(backfillCommand(), restoreCommand())
	service.Main(command)
}

func (s *settings) bind(flags *pflag.FlagSet) {
	flags.DurationVar(&s.indexer.ReadPatience, "read-patience", 10*time.Minute, "how long to ask for a finalized transaction before leaving it to backfill")
	flags.DurationVar(&s.holdings.Retention, "balance-retention", holdings.DefaultRetention, "how long to keep balance history; 0 is for ever")
	flags.DurationVar(&s.holdings.Interval, "snapshot-interval", holdings.DefaultInterval, "least time between two background snapshots of one sandbox")
	flags.Float64Var(&s.depositRate, "deposit-rate", backfill.DefaultDepositRate, "most RPC calls a second spent on finding deposits to record; 0 is off")
	flags.Float64Var(&s.reconcileRate, "reconcile-rate", reconcile.DefaultRate, "most RPC calls a second spent on holding records against the chain; 0 is off")
	flags.StringVar(&s.labelList, "metric-labels", "", "sandbox `labels`, comma-separated, that get metrics of their own; at most 100")
	flags.Var((*age)(&s.retention.Keep), "history-retention", "how long to keep history in the database, such as 180d; 0 is for ever")
	flags.StringVar(&s.retention.Dir, "history-export-dir", "", "`folder` to which each month of history is written before retention drops it")
	service.BindPrivateWebhooks(flags, &s.webhooks.AllowPrivate)
}

func (s *settings) validate() (err error) {
	if s.labels, err = survey.ParseLabels(s.labelList); err != nil {
		return service.Blame("metric-labels", err)
	}
	return s.retention.Validate()
}

func (s *settings) build(r *service.Runtime) (func(context.Context) error, error) {
	s.holdings.Logger = r.Logger
	if s.holdings.Retention == 0 {
		s.holdings.Retention = -1
	}
	return service.Together(
		indexer.New(r.Deps(), s.indexer).Run,
		holdings.New(r.Store, r.RPC, r.Registry, r.Metrics, s.holdings).Run,
		backfill.NewWatcher(r.Deps(), s.depositRate).Run,
		reconcile.NewBackground(r.Deps(), s.reconcileRate).Run,
		survey.New(r.Deps(), s.labels).Run,
		webhooks.New(r.Deps(), s.webhooks).Run,
		func(ctx context.Context) error { return s.retention.Run(ctx, r.Deps()) },
	), nil
}
