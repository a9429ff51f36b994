package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// usageError gives the exit code for wrong flags.
type usageError struct{ error }

func (usageError) ExitCode() int { return 2 }

// Command is `a4 bench`.
func Command() *cobra.Command {
	var config Config
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure the pipeline against a bare client, on a local chain",
		Long: "Starts a stack of its own, runs the same transactions through a bare client and then through the API, " +
			"checks the chain's balances, and stops.",
		Args: func(command *cobra.Command, args []string) error {
			err := cobra.NoArgs(command, args)
			if err == nil {
				err = config.validate()
			}
			if err != nil {
				return usageError{err}
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			// The chain and the agents share this process. Its collector should not be what is measured.
			debug.SetGCPercent(400)
			config.Log = command.ErrOrStderr()
			report, err := Run(command.Context(), config)
			if err != nil {
				return err
			}
			if asJSON, _ := command.Flags().GetBool("json"); asJSON {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(report)
			}
			return report.write(command.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.IntVar(&config.Sandboxes, "sandboxes", 1000, "sandboxes, each with an agent of its own")
	flags.IntVar(&config.Actions, "actions", 20_000, "actions, spread evenly over the sandboxes")
	flags.StringVar(&config.Mix, "mix", mixTransfer, "what each action is: transfer, or pump for a Pump.fun buy")
	flags.DurationVar(&config.RPCLatency, "rpc-latency", 0, "delay added to each RPC call")
	flags.BoolVar(&config.WindowLimit, "window-limit", false, "give each sandbox a daily limit to check")
	flags.IntVar(&config.InFlight, "in-flight", 2000, "requests that wait for their outcome at once")
	flags.IntVar(&config.Workers, "workers", 1, "worker processes")
	flags.IntVar(&config.Concurrency, "concurrency", 0, "actions under way in each worker; 0 is the worker's default")
	flags.IntVar(&config.Queues, "queues", 1, "queue shards")
	flags.DurationVar(&config.Idle, "idle", 0, "also watch the idle stack for this long before the load")
	flags.BoolVar(&config.SkipDirect, "skip-direct", false, "leave out the bare client")
	flags.IntVar(&config.Batch, "batch", 0, "actions in each request, from one agent for all sandboxes; 0 sends each alone")
	flags.Float64Var(&config.Overload, "overload", 0, "then offer this many times the measured capacity, and time urgent requests")
	flags.DurationVar(&config.OverloadFor, "overload-for", 20*time.Second, "how long the overload is measured")
	flags.BoolVar(&config.Budget, "budget", false, "also run the actions under one shared budget, and compare the rates")
	flags.BoolVar(&config.Kora, "kora", false, "also run the transfers through the kora on the PATH; needs --sandboxes 1")
	return command
}

func (r *Report) write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	row("%d actions (%s) over %d sandboxes on %d cores; the chain is local, and its balances agree.\n", r.Actions, r.Mix, r.Sandboxes, r.Cores)
	row("Through Paddock\t%.0f a second", r.ActionsPerSecond)
	if r.DirectPerSecond > 0 {
		row("Bare client\t%.0f a second", r.DirectPerSecond)
		row("Ratio\t%.2f", r.Ratio)
		row("One action, request to send\t%.1f ms; bare client %.1f ms", r.SingleActionMs, r.DirectSingleActionMs)
	}
	if r.KoraPerSecond > 0 {
		row("Kora\t%.0f a second; Paddock has %.2f times that", r.KoraPerSecond, r.KoraRatio)
	}
	if r.Budget != nil {
		row("Under one budget\t%.0f a second; %.2f of the %.0f without it", r.Budget.WithPerSecond, r.Budget.Ratio, r.Budget.WithoutPerSecond)
	}
	row("Per action\t%.2f RPC calls, %.3f commits, %.0f bytes on disk, %.0f of log", r.RPCCallsPerAction, r.CommitsPerAction, r.BytesPerAction, r.LogBytesPerAction)
	if r.Idle != nil {
		row("Idle for %s\t%.2f RPC calls a second, %.1f%% of a core", time.Duration(r.Idle.Seconds*float64(time.Second)).Round(time.Second), r.Idle.RPCCallsPerSecond, 100*r.Idle.Cores)
	}
	row("\nStage\tp50 ms\tp99 ms")
	for _, stage := range r.Stages {
		row("%s\t%.2f\t%.2f", stage.Name, stage.P50Ms, stage.P99Ms)
	}
	row("\nProcess\tCPU ms per action\tShare of CPU\tPeak MB")
	for _, name := range slices.Sorted(maps.Keys(r.Processes)) {
		use, peak := r.Processes[name], ""
		if use.PeakMemoryMB > 0 {
			peak = fmt.Sprintf("%.0f", use.PeakMemoryMB)
		}
		row("%s\t%.3f\t%.0f%%\t%s", name, use.CPUMsPerAction, 100*use.CPUShare, peak)
	}
	if r.Overload != nil {
		r.Overload.write(row)
	}
	return table.Flush()
}

func (o *Overload) write(row func(format string, args ...any)) {
	row("\nUnder overload\t%.0f offered a second, against a capacity of %.0f", o.OfferedPerSecond, o.CapacityPerSecond)
	row("Landed\t%.2f of the capacity; %d landed, %d turned away, %d stale", o.LandedShare, o.Landed, o.TurnedAway, o.Stale)
	for _, urgent := range []struct {
		name string
		*Latency
	}{{"A pause", o.Pause}, {"A withdrawal, to its send", o.Withdrawal}, {"A sell, to its send", o.Sell}} {
		if urgent.Latency != nil {
			row("%s\t%.0f ms at the median, %.0f ms at most, of %d", urgent.name, urgent.MedianMs, urgent.MaxMs, urgent.Count)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.PeakMemoryMB)) {
		row("Peak memory of %s\t%.0f MB", name, o.PeakMemoryMB[name])
	}
}
