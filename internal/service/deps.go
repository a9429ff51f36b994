package service

import (
	"github.com/spf13/pflag"

	"paddock/jobs"
)

// Deps gives what the pipeline's packages are built on.
func (r *Runtime) Deps() jobs.Deps {
	return jobs.Deps{
		Store: r.Store, Redis: r.Redis, RPC: r.RPC, Registry: r.Registry, Cluster: r.Cluster, Jupiter: r.jupiter, Metrics: r.Metrics, Logger: r.Logger,
	}
}

// BindQueues defines the flag that APIs and workers share.
func BindQueues(flags *pflag.FlagSet, queues *int) {
	flags.IntVar(queues, "queues", 1, "queue shards, the same for every API and worker; more than 1 spreads them over a Redis Cluster")
}

// BindPrivateWebhooks defines the flag that APIs and indexers share.
func BindPrivateWebhooks(flags *pflag.FlagSet, allow *bool) {
	flags.BoolVar(allow, "allow-private-webhooks", false, "let webhooks go to loopback and private addresses")
}
