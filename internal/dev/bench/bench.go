// Package bench measures the whole pipeline against a bare client on the same local chain.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
)

const (
	maxSandboxes = 100_000
	maxActions   = 1_000_000
	maxInFlight  = 20_000
	maxBatch     = 100
	maxOverload  = 100
)

// Config describes one run.
type Config struct {
	Sandboxes, Actions int
	Mix                string
	RPCLatency         time.Duration
	WindowLimit        bool
	InFlight           int
	// Workers, their Concurrency and Queues shape the stack.
	Workers, Concurrency, Queues int
	Idle                         time.Duration
	SkipDirect                   bool
	// Batch, unless zero, is how many actions go in one request.
	Batch int
	// Overload, unless zero, is the multiple of the measured capacity that is then offered, for OverloadFor.
	Overload    float64
	OverloadFor time.Duration
	Kora        bool
	// Budget runs the load twice more, to compare its rate under a shared budget.
	Budget bool

	// BinDir, RedisURL and SlotTime are as in dev.Config.
	BinDir, RedisURL string
	SlotTime         time.Duration
	Log              io.Writer
}

func (c *Config) validate() error {
	c.Mix = strings.ToLower(strings.TrimSpace(c.Mix))
	for _, bound := range []struct {
		flag               string
		value, least, most int
	}{
		{"sandboxes", c.Sandboxes, 1, maxSandboxes}, {"actions", c.Actions, 1, maxActions}, {"in-flight", c.InFlight, 1, maxInFlight},
		{"workers", c.Workers, 1, 64}, {"concurrency", c.Concurrency, 0, maxInFlight}, {"queues", c.Queues, 1, 256},
		{"batch", c.Batch, 0, min(maxBatch, c.InFlight)},
	} {
		if bound.value < bound.least || bound.value > bound.most {
			return fmt.Errorf("--%s must be from %d to %d, not %d", bound.flag, bound.least, bound.most, bound.value)
		}
	}
	if c.Mix != mixTransfer && c.Mix != mixPump {
		return fmt.Errorf("--mix must be %s or %s, not %q", mixTransfer, mixPump, c.Mix)
	}
	if c.RPCLatency < 0 || c.RPCLatency > time.Second || c.Idle < 0 {
		return errors.New("--rpc-latency must be from 0 to 1s, and --idle cannot be negative")
	}
	if c.Overload != 0 && !(c.Overload >= 1 && c.Overload <= maxOverload && c.OverloadFor >= time.Second && c.OverloadFor <= time.Hour) {
		return fmt.Errorf("--overload must be from 1 to %d, and --overload-for from 1s to 1h", maxOverload)
	}
	if c.Budget && (c.Batch > 0 || c.Overload > 0) {
		return errors.New("--budget goes with neither --batch nor --overload")
	}
	if c.Kora {
		if c.Sandboxes != 1 || c.Mix != mixTransfer {
			return errors.New("--kora compares transfers from one wallet: give --sandboxes 1, and no other --mix")
		}
		if _, err := exec.LookPath("kora"); err != nil {
			return errors.New("--kora needs kora on the PATH: run cargo install kora-cli --version 2.0.5 --locked")
		}
	}
	return nil
}

// Report is what one run measured.
type Report struct {
	Sandboxes int    `json:"sandboxes"`
	Actions   int    `json:"actions"`
	Mix       string `json:"mix"`
	Cores     int    `json:"cores"`
	Batch     int    `json:"batch,omitempty"`

	// ActionsPerSecond runs from the first request to the last answer, each of which holds a landing that was read.
	ActionsPerSecond float64 `json:"actionsPerSecond"`
	DirectPerSecond  float64 `json:"directPerSecond"`
	Ratio            float64 `json:"ratio"`
	KoraPerSecond    float64 `json:"koraPerSecond,omitempty"`
	KoraRatio        float64 `json:"koraRatio,omitempty"`
	// SingleActionMs is the median time, on an idle stack, from a request until the chain is sent its transaction.
	SingleActionMs       float64 `json:"singleActionMs"`
	DirectSingleActionMs float64 `json:"directSingleActionMs"`

	Stages            []Stage        `json:"stages"`
	RPCCallsPerAction float64        `json:"rpcCallsPerAction"`
	RPCCalls          map[string]int `json:"rpcCalls"`
	CommitsPerAction  float64        `json:"commitsPerAction"`
	// BytesPerAction is the growth of all tables and indexes, once the landings are final and dead rows are cleared.
	BytesPerAction    float64 `json:"bytesPerAction"`
	LogBytesPerAction float64 `json:"logBytesPerAction"`
	// Processes is empty where there is no /proc.
	Processes map[string]ProcessUse `json:"processes"`
	Idle      *IdleUse              `json:"idle,omitempty"`
	Overload  *Overload             `json:"overload,omitempty"`
	Budget    *BudgetCost           `json:"budget,omitempty"`
}

// run is one benchmark's stack and what has been set up on it.
type run struct {
	Config
	stack       *dev.Stack
	work        *workload
	dir         string
	connections client.Option
	// signings spans those of the fleet's landed actions.
	signings span
}

// Run starts a stack, measures it, checks the chain's balances, and stops it.
func Run(ctx context.Context, config Config) (report *Report, err error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.Log = cmp.Or(config.Log, io.Discard)
	dir, err := os.MkdirTemp("", "paddock-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	stack, err := dev.Start(ctx, dev.Config{
		Dir: dir, BinDir: config.BinDir, RedisURL: config.RedisURL, Workers: config.Workers, NoDemo: true, NoRespawn: true, Log: config.Log,
		Chain: localnet.Config{Pump: config.Mix == mixPump || config.Overload > 0, Latency: config.RPCLatency, SlotTime: config.SlotTime},
		Env:   func(*dev.Stack, string, int) []string { return config.settings() },
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()

	r := &run{Config: config, stack: stack, dir: dir}
	r.connections = client.WithHTTPClient(&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: r.InFlight, DisableCompression: true}})
	if r.work, err = newWorkload(stack, config); err != nil {
		return nil, err
	}
	return r.measure(ctx)
}

func (c *Config) settings() []string {
	settings := []string{"A4_RATE_LIMIT=0", "A4_QUEUES=" + strconv.Itoa(c.Queues)}
	if c.Concurrency > 0 {
		settings = append(settings, "A4_CONCURRENCY="+strconv.Itoa(c.Concurrency))
	}
	return settings
}

func (r *run) measure(ctx context.Context) (*Report, error) {
	report := &Report{Sandboxes: r.Sandboxes, Actions: r.Actions, Mix: r.Mix, Cores: runtime.NumCPU(), Batch: r.Batch}
	// The bare client goes first, so that it does not run beside the database's clearing up.
	if !r.SkipDirect {
		r.progress("Running the bare client")
		if err := r.measureDirect(ctx, report); err != nil {
			return nil, fmt.Errorf("bare client: %w", err)
		}
	}
	if r.Kora {
		r.progress("Running Kora")
		if err := r.measureKora(ctx, report); err != nil {
			return nil, fmt.Errorf("kora: %w", err)
		}
	}
	r.progress("Setting up %d sandboxes", r.Sandboxes)
	agents, err := r.setUpFleet(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up the fleet: %w", err)
	}
	if r.Idle > 0 {
		r.progress("Watching the idle stack for %s", r.Idle)
		if report.Idle, err = r.measureIdle(ctx); err != nil {
			return nil, err
		}
	}
	if report.SingleActionMs, err = r.timeToSend(ctx, func(ctx context.Context, i int) error { return agents[i%len(agents)].act(ctx, r.work) }); err != nil {
		return nil, err
	}
	r.progress("Running %d actions", r.Actions)
	if err := r.measureLoad(ctx, agents, report); err != nil {
		return nil, err
	}
	if report.DirectPerSecond > 0 {
		report.Ratio = report.ActionsPerSecond / report.DirectPerSecond
	}
	if report.KoraPerSecond > 0 {
		report.KoraRatio = report.ActionsPerSecond / report.KoraPerSecond
	}
	if r.Budget {
		r.progress("Running them under one budget, and again without")
		if report.Budget, err = r.measureBudget(ctx, agents, report.ActionsPerSecond); err != nil {
			return nil, fmt.Errorf("under a budget: %w", err)
		}
	}
	if r.Overload > 0 {
		// Leaving out the wait for the last landings gives the higher, and so the stricter, capacity.
		capacity := float64(r.Actions) / max(r.signings.last.Sub(r.signings.first), time.Second).Seconds()
		r.progress("Offering %g times %.0f actions a second", r.Overload, capacity)
		if report.Overload, err = r.measureOverload(ctx, agents, capacity); err != nil {
			return nil, err
		}
	}
	return report, r.audit(agents)
}

func (r *run) actInTurn(ctx context.Context, agents []*agent) error {
	return inParallel(ctx, r.Actions, r.InFlight, func(ctx context.Context, i int) error { return agents[i%len(agents)].act(ctx, r.work) })
}

func (r *run) measureLoad(ctx context.Context, agents []*agent, report *Report) (err error) {
	load := func(ctx context.Context) error { return r.actInTurn(ctx, agents) }
	if r.Batch > 0 {
		if load, err = r.setUpBatches(ctx, agents); err != nil {
			return fmt.Errorf("set up batches: %w", err)
		}
	}
	diskBefore, err := r.readDisk(ctx, false)
	if err != nil {
		return err
	}
	before, err := r.sample(ctx)
	if err != nil {
		return err
	}
	r.signings = span{}
	if err := load(ctx); err != nil {
		return err
	}
	report.ActionsPerSecond = float64(r.Actions) / time.Since(before.taken).Seconds()
	after, err := r.sample(ctx)
	if err != nil {
		return err
	}
	after.describe(before, r.Actions, report)
	disk, err := r.readDisk(ctx, true)
	report.BytesPerAction = (disk.tables - diskBefore.tables) / float64(r.Actions)
	report.LogBytesPerAction = (disk.log - diskBefore.log) / float64(r.Actions)
	return err
}

// freezeServices leaves the processors to whatever Paddock is compared with.
func (r *run) freezeServices() (thaw func()) {
	for _, service := range r.stack.Services() {
		service.Freeze()
	}
	return func() {
		for _, service := range r.stack.Services() {
			service.Thaw()
		}
	}
}

func (r *run) progress(format string, args ...any) {
	_, _ = fmt.Fprintf(r.Log, format+"\n", args...)
}
