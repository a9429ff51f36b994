package service

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"paddock/chain/rpc"
	"paddock/internal/keys"
)

// Connections are the settings that say what a service, or a4 doctor, connects to.
type Connections struct {
	DatabaseURL      string
	DatabaseMaxConns int
	RedisURL         string
	RPCURL, WSURL    string
	RPCRate          float64
	RPCSharedRate    float64
	RPCTimeout       time.Duration
	Commitment       string
	ProgramsDir      string
}

// Bind defines the flags.
func (c *Connections) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&c.DatabaseURL, "database-url", "", "Postgres `URL`")
	flags.IntVar(&c.DatabaseMaxConns, "database-max-conns", 16, "most Postgres connections that this process opens")
	flags.StringVar(&c.RedisURL, "redis-url", "", "Redis `URL`: one server, Sentinel or Cluster")
	flags.StringVar(&c.RPCURL, "rpc-url", "", "Solana RPC `URLs`, comma-separated, the preferred one first")
	flags.StringVar(&c.WSURL, "ws-url", "", "Solana WebSocket `URLs`, comma-separated; derived from the RPC URLs if unset")
	flags.Float64Var(&c.RPCRate, "rpc-rate", 0, "requests a second that this process may make of each RPC endpoint; 0 is no limit")
	flags.Float64Var(&c.RPCSharedRate, "rpc-shared-rate", 0, "requests a second that all processes together may make of each RPC endpoint; 0 leaves it to be learned")
	flags.DurationVar(&c.RPCTimeout, "rpc-timeout", 5*time.Second, "how long one RPC request may take")
	flags.StringVar(&c.Commitment, "commitment", rpc.Confirmed, "when an outcome shows: confirmed or finalized")
	flags.StringVar(&c.ProgramsDir, "programs-dir", "", "`folder` of programs to add to the built-in ones")
	Require(flags, "database-url", "redis-url", "rpc-url")
	Secret(flags, "database-url", "redis-url", "rpc-url", "ws-url")
}

// RPCConfig checks the RPC settings, each by its name.
func (c *Connections) RPCConfig() (rpc.Config, error) {
	var config rpc.Config
	for _, setting := range []struct {
		flag  string
		apply func()
	}{
		{"rpc-url", func() { config.URLs = List(c.RPCURL) }},
		{"ws-url", func() { config.WSURL = strings.Join(List(c.WSURL), ",") }},
		{"commitment", func() { config.Commitment = c.Commitment }},
		{"rpc-rate", func() { config.RequestsPerSecond = c.RPCRate }},
		{"rpc-timeout", func() { config.Timeout = c.RPCTimeout }},
	} {
		setting.apply()
		if _, err := rpc.New(config); err != nil {
			return config, Blame(setting.flag, err)
		}
	}
	return config, nil
}

// MasterKey is the settings that lead to the master key.
type MasterKey struct{ source keys.Source }

// Bind defines the flags.
func (m *MasterKey) Bind(flags *pflag.FlagSet) {
	vault := &m.source.Vault
	flags.StringVar(&m.source.File, "master-key-file", "", "`file` with the master key, plain or wrapped by Vault, as made by \"worker keygen\"")
	flags.StringVar(&vault.Key, "vault-key", "", "`name` of the transit key that wraps the master key, or mount/name")
	flags.StringVar(&vault.Address, "vault-addr", "", "Vault's `URL`; VAULT_ADDR if unset")
	flags.StringVar(&vault.TokenFile, "vault-token-file", "", "`file` with a Vault token; VAULT_TOKEN is used if unset")
	flags.StringVar(&vault.Namespace, "vault-namespace", "", "Vault namespace; VAULT_NAMESPACE if unset")
	flags.StringVar(&vault.CAFile, "vault-ca-file", "", "PEM `file` of the CA that signs Vault's certificate; VAULT_CACERT if unset")
}

// Source completes the settings with Vault's own variables.
func (m *MasterKey) Source() keys.Source {
	source := m.source
	source.Vault.Address = cmp.Or(source.Vault.Address, unquote(os.Getenv("VAULT_ADDR")))
	source.Vault.Namespace = cmp.Or(source.Vault.Namespace, unquote(os.Getenv("VAULT_NAMESPACE")))
	source.Vault.CAFile = cmp.Or(source.Vault.CAFile, unquote(os.Getenv("VAULT_CACERT")))
	source.Vault.Token = unquote(os.Getenv("VAULT_TOKEN"))
	return source
}

// BlameKey names the settings behind a failure of package keys.
func BlameKey(err error) error {
	if _, ok := errors.AsType[*keys.VaultError](err); ok {
		return fmt.Errorf("A4_VAULT_ADDR, A4_VAULT_KEY or A4_VAULT_TOKEN_FILE: %w", err)
	}
	return Blame("master-key-file", err)
}

// processSettings are those of the process itself.
type processSettings struct {
	metricsListen               string
	pprof                       bool
	logLevel, logFormat         string
	startTimeout, drainDeadline time.Duration
}

func (p *processSettings) bind(flags *pflag.FlagSet, metricsListen string) {
	flags.StringVar(&p.metricsListen, "metrics-listen", metricsListen, "`address` of /metrics, /healthz and /readyz; off for none")
	flags.BoolVar(&p.pprof, "pprof", false, "serve /debug/pprof/ on the metrics address")
	flags.StringVar(&p.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&p.logFormat, "log-format", "json", "json or text")
	flags.DurationVar(&p.startTimeout, "start-timeout", 10*time.Second, "how long to wait at start for Postgres and an RPC node")
	flags.DurationVar(&p.drainDeadline, "drain-timeout", 25*time.Second, "how long to finish work after SIGTERM")
}

func (p *processSettings) logger(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(strings.Replace(strings.ToLower(p.logLevel), "warning", "warn", 1))) != nil {
		return nil, Blame("log-level", fmt.Errorf("%q is not debug, info, warn or error", p.logLevel))
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(p.logFormat) {
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	}
	return nil, Blame("log-format", fmt.Errorf("%q is not json or text", p.logFormat))
}
