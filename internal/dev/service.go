package dev

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/internal/dev/process"
)

// A Service is one process of api, worker or indexer. It keeps its ports across restarts.
type Service struct {
	*process.Process
	URL        string // of the HTTP API; empty for the others
	MetricsURL string // serves /metrics, /healthz and /readyz beneath it

	mu  sync.Mutex
	env []string
}

// SetEnv adds NAME=value settings, which take effect when the service next starts.
func (s *Service) SetEnv(settings ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.env = append(s.env, settings...)
}

func (s *Service) environ() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.env)
}

var probeClient = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Ready says why the service does not report ready.
func (s *Service) Ready(ctx context.Context) error {
	_, err := s.get(ctx, "/readyz")
	return err
}

// Metrics returns the text of its /metrics.
func (s *Service) Metrics(ctx context.Context) (string, error) {
	return s.get(ctx, "/metrics")
}

func (s *Service) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.MetricsURL+path, nil)
	if err != nil {
		return "", err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s says %s: %s", path, response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

var metricsOffsets = map[string]int{API: offsetAPIMetrics, Worker: offsetWorkerMetrics, Indexer: offsetIndexerMetrics}

func (s *Stack) newService(kind string, index int) (*Service, error) {
	name, apiPort, metricsPort := kind, s.config.Port, s.config.preferredPort(metricsOffsets[kind])
	if index > 0 {
		name, apiPort, metricsPort = fmt.Sprintf("%s-%d", kind, index+1), 0, 0
	}
	metricsPort, err := process.PortOrFree(metricsPort)
	if err != nil {
		return nil, err
	}
	service := &Service{MetricsURL: "http://" + process.Loopback(metricsPort), env: s.sharedEnviron()}
	service.SetEnv("A4_METRICS_LISTEN=" + process.Loopback(metricsPort))

	switch kind {
	case API:
		if apiPort, err = process.PortOrFree(apiPort); err != nil {
			return nil, err
		}
		service.URL = "http://" + process.Loopback(apiPort)
		service.SetEnv("A4_LISTEN="+process.Loopback(apiPort), "A4_OWNERS="+s.allowedOwners(), "A4_DEV_OWNER_KEYPAIR="+s.OwnerKeypair)
	case Worker:
		service.SetEnv("A4_MASTER_KEY_FILE=" + s.MasterKeyFile)
	}
	if s.config.Env != nil {
		service.SetEnv(s.config.Env(s, kind, index)...)
	}

	service.Process = process.New(process.Spec{
		Name: name,
		Command: func() *exec.Cmd {
			cmd := exec.Command(filepath.Join(s.config.BinDir, kind))
			cmd.Env = service.environ()
			return cmd
		},
		LogFile:     s.folder.logFile(name),
		Ready:       func(ctx context.Context, _ int) error { return service.Ready(ctx) },
		Scratch:     s.folder.path(InfoFile), // it must not claim that a killed stack is ready
		Supervision: s.supervision(),
	})
	return service, nil
}

// withheld lists the prefixes of variables that do not pass through to the services: a shell that
// is set up for a real deployment must not lend its keys or servers to this one.
var withheld = []string{
	"A4_API_KEY=", "A4_OWNER_KEYPAIR=", "A4_MASTER_KEY", "A4_VAULT_", "A4_DEV_",
	"A4_DATABASE_URL", "A4_REDIS_URL", "A4_RPC_URL", "A4_WS_URL_FILE=", "A4_PUBLIC_URL=",
	"A4_SEND_URL", "A4_JITO_URL", "A4_JITO_TIP_ACCOUNTS", "A4_SENDER_",
}

// sharedEnviron is the user's environment and then the stack's own addresses, which win.
func (s *Stack) sharedEnviron() []string {
	environ := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})
	environ = append(environ, "A4_DATABASE_URL="+s.DatabaseURL, "A4_REDIS_URL="+s.RedisURL, "A4_RPC_URL="+s.RPCURL)
	if s.Chain != nil {
		environ = append(environ, "A4_WS_URL="+s.Chain.WSURL())
	}
	return append(environ, s.relayEnviron...)
}

// allowedOwners lets anyone create sandboxes, unless the user has a list. Then it adds the demo's owner.
func (s *Stack) allowedOwners() string {
	if listed := strings.TrimSpace(os.Getenv("A4_OWNERS")); listed != "" && listed != "*" {
		return listed + "," + s.OwnerAddress
	}
	return "*"
}
