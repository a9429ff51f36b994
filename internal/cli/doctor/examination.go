package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/keys"
	"paddock/internal/service"
	"paddock/store"
)

const checkTimeout = 30 * time.Second

type examination struct {
	connections service.Connections
	masterKey   service.MasterKey

	report
	// databaseRead is set once genesis and fingerprint are what the database is bound to, empty if it is not yet.
	databaseRead         bool
	genesis, fingerprint string
}

// run makes every check that the settings allow, whatever the others find.
func (e *examination) run(ctx context.Context, settingsErr error) *report {
	e.OK = true
	if settingsErr != nil {
		for line := range strings.Lines(settingsErr.Error()) {
			e.add("settings", statusFailed, "%s", line)
		}
	}
	for _, step := range []func(context.Context){e.checkDatabase, e.checkRedis, e.checkChain, e.checkPrograms, e.checkMasterKey} {
		bounded, cancel := context.WithTimeout(ctx, checkTimeout)
		step(bounded)
		cancel()
	}
	return &e.report
}

func (e *examination) checkDatabase(ctx context.Context) {
	if e.connections.DatabaseURL == "" {
		return
	}
	st, err := service.ConnectDatabase(ctx, store.Config{URL: e.connections.DatabaseURL, MaxConns: 1})
	if e.failed("postgres", err) {
		return
	}
	defer st.Close()
	if !e.flawed("postgres", service.DatabaseFlaws(ctx, e.connections.DatabaseURL)) {
		e.add("postgres", statusOK, "connected")
	}

	current, latest, err := st.SchemaVersions(ctx)
	if err == nil && current > 0 {
		if e.genesis, err = st.Setting(ctx, store.SettingGenesisHash); err == nil {
			e.fingerprint, err = st.Setting(ctx, store.SettingMasterKey)
		}
	}
	if e.failed("schema", service.Blame("database-url", err)) {
		return
	}
	e.databaseRead = true
	if current == latest {
		e.add("schema", statusOK, "version %d", current)
	} else {
		e.add("schema", statusOK, "version %d; the first service to start migrates it to %d", current, latest)
	}
}

func (e *examination) checkRedis(ctx context.Context) {
	if e.connections.RedisURL == "" {
		return
	}
	client, err := service.OpenRedis(e.connections.RedisURL)
	if e.failed("redis", service.Blame("redis-url", err)) {
		return
	}
	defer client.Close()
	if e.failed("redis", service.PingRedis(ctx, client)) {
		return
	}
	flawed := e.flawed("redis", service.RedisFlaws(ctx, client))
	// Managed servers forbid CONFIG, but answer INFO.
	_, policy, _ := strings.Cut(client.Info(ctx, "memory").Val(), "maxmemory_policy:")
	policy, _, _ = strings.Cut(policy, "\r")
	if policy != "" && policy != "noeviction" {
		e.add("redis", statusWarning, "maxmemory-policy is %s: set noeviction, or evicted tasks will wait for the sweeper", policy)
	} else if !flawed {
		e.add("redis", statusOK, "connected")
	}
}

func (e *examination) checkChain(ctx context.Context) {
	if e.connections.RPCURL == "" {
		return
	}
	config, err := e.connections.RPCConfig()
	if e.failed("rpc", err) {
		return
	}
	config.GenesisHash = e.genesis
	node, err := rpc.New(config)
	if e.failed("rpc", err) {
		return
	}
	defer node.Close()
	verdicts := service.CheckEndpoints(ctx, node)
	flaws := service.NodeFlaws(ctx, node, verdicts)
	for i, verdict := range verdicts {
		name := fmt.Sprintf("rpc %d", i)
		if e.failed(name, verdict) {
			continue
		}
		if genesis, err := node.GenesisHash(ctx); !e.failed(name, err) {
			e.add(name, statusOK, "simulations are complete; genesis %s %s", genesis, e.binding(e.genesis))
		}
		e.flawed(name, flaws[i])
	}
}

func (e *examination) binding(stored string) string {
	switch {
	case !e.databaseRead:
		return "was not compared with the database"
	case stored == "":
		return "will be bound to the database at first start"
	}
	return "matches the database"
}

func (e *examination) checkPrograms(context.Context) {
	registry, err := chain.LoadRegistry(e.connections.ProgramsDir)
	if !e.failed("programs", service.Blame("programs-dir", err)) && !e.flawed("programs", service.ProgramFlaws(registry)) {
		e.add("programs", statusOK, "%d loaded", len(registry.Programs()))
	}
}

func (e *examination) checkMasterKey(ctx context.Context) {
	source := e.masterKey.Source()
	if source.File == "" {
		e.add("master key", statusSkipped, "A4_MASTER_KEY_FILE is not set; workers alone need it")
		return
	}
	keyring, err := keys.Load(ctx, source)
	if e.failed("master key", service.BlameKey(err)) || e.failed("master key", service.MatchMasterKey(keyring.Fingerprint(), e.fingerprint)) {
		return
	}
	e.add("master key", statusOK, "fingerprint %s %s", keyring.Fingerprint(), e.binding(e.fingerprint))
}
