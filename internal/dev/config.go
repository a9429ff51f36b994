// Package dev runs all of Paddock on one machine, as real processes on loopback: Postgres, Redis,
// a local chain and the three services. It is `a4 dev`, and the rig of the fault tests and the benchmark.
package dev

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"paddock/internal/dev/localnet"
)

// The services, by the names of their binaries.
const (
	API     = "api"
	Worker  = "worker"
	Indexer = "indexer"
)

// Config describes a Stack. Only Dir is required.
type Config struct {
	// Dir holds all state. A stack started on it again has its chain and its records back.
	Dir string
	// Port is the first API's. The other servers take the ports after it when those are free.
	// With 0, all ports are any that are free.
	Port int
	// BinDir holds api, worker and indexer. The default is the running program's folder.
	BinDir string

	// Chain configures the local chain. Its Dir, Listen and Log are set by Start.
	Chain localnet.Config
	// Market, unless its floor is zero, congests the local chain and adds a relay.
	Market localnet.Market
	// RPCURL names a chain to use in place of the local one.
	RPCURL string
	// RedisURL names a Redis to use in place of a private one.
	RedisURL string

	// APIs, Workers and Indexers count each service's processes. The default is one.
	APIs, Workers, Indexers int
	// Env gives NAME=value settings for one process, counted from 0. They override all others, so
	// A4_RPC_URL can point it at a proxy. The stack's Info has its URLs by then.
	Env func(stack *Stack, service string, index int) []string

	// NoDemo leaves out the demo's sandbox, agent and coin. There is still an owner.
	NoDemo bool
	// NoRespawn leaves a process down when it dies unasked.
	NoRespawn bool

	// Log takes progress and warnings, as lines for a person.
	Log io.Writer
}

func (c Config) validate() error {
	if c.Dir == "" {
		return errors.New("--dir must name a folder")
	}
	if c.Port < 0 || c.Port > maxPort {
		return fmt.Errorf("--port must be from 0 to %d, not %d", maxPort, c.Port)
	}
	if c.RPCURL != "" {
		// The URL may hold a secret, so it is not quoted.
		if u, err := url.Parse(c.RPCURL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("--rpc-url must start with http:// or https://, as in http://127.0.0.1:8899")
		}
	}
	return nil
}

func (c Config) withDefaults() (Config, error) {
	if err := c.validate(); err != nil {
		return c, err
	}
	c.APIs, c.Workers, c.Indexers = max(c.APIs, 1), max(c.Workers, 1), max(c.Indexers, 1)
	c.Log = cmp.Or(c.Log, io.Discard)

	var err error
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return c, err
	}
	c.BinDir, err = findBinaries(c.BinDir)
	return c, err
}

const maxPort = 65535

// Where each server listens, counted from Config.Port.
const (
	offsetAPIMetrics = 1 + iota
	offsetWorkerMetrics
	offsetIndexerMetrics
	offsetPostgres
	offsetRedis
	offsetChain
)

// preferredPort returns the port at that offset, or 0 for any.
func (c Config) preferredPort(offset int) int {
	if c.Port == 0 || c.Port+offset > maxPort {
		return 0
	}
	return c.Port + offset
}

// findBinaries does not search PATH, where a program named api or worker could be anything.
func findBinaries(dir string) (string, error) {
	if dir == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		if self, err = filepath.EvalSymlinks(self); err != nil {
			return "", err
		}
		dir = filepath.Dir(self)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, service := range []string{API, Worker, Indexer} {
		if _, err := exec.LookPath(filepath.Join(dir, service)); err != nil {
			return "", fmt.Errorf("there is no program %q in %s: a4 needs api, worker and indexer beside it, "+
				"as `go install ./cmd/...`, `make build` or a release archive leaves them", service, dir)
		}
	}
	return dir, nil
}
