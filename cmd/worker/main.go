// Worker builds, simulates, guards, signs and sends actions. It is the only service that holds the master key.
package main

import (
	"context"

	"github.com/spf13/pflag"

	"paddock/internal/audit"
	"paddock/internal/service"
	"paddock/jobs"
)

func main() {
	var config jobs.WorkerConfig
	var delivery service.Delivery
	command := service.Command(service.Spec{
		Name:          "worker",
		Short:         "Build, simulate, guard, sign and send agents' actions",
		MetricsListen: "127.0.0.1:9102",
		NeedsRPC:      true,
		NeedsRedis:    true,
		MasterKey:     &service.MasterKey{},
		Flags: func(flags *pflag.FlagSet) {
			flags.IntVar(&config.Concurrency, "concurrency", 512, "actions under way at once")
			service.BindQueues(flags, &config.Queues)
			delivery.Bind(flags)
		},
		Validate: delivery.Validate,
		Build: func(r *service.Runtime) (func(context.Context) error, error) {
			deps, err := delivery.Deps(r)
			if err != nil {
				return nil, err
			}
			return service.Together(jobs.NewWorker(deps, r.Keyring, config).Run, audit.NewSealer(deps, r.Keyring).Run), nil
		},
	})
	command.AddCommand(keygenCommand())
	service.Main(command)
}
