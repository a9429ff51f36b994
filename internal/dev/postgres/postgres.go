// Package postgres runs a private PostgreSQL server from the machine's binaries, on loopback and
// behind a password.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"paddock/internal/dev/process"
)

// Config says where and how a Server runs.
type Config struct {
	Dir     string // holds its data, which the next Start on the folder finds again
	Port    int    // used if free; otherwise any free port
	LogFile string // default: postgres.log in Dir

	// Disposable suits unit tests: no fsync, a cached initdb, and Dir goes if the parent dies.
	Disposable bool

	process.Supervision
}

// A Server is a running PostgreSQL. It keeps its port and password across restarts.
type Server struct {
	*process.Process
	Port int

	cluster  *cluster
	password string
}

// Start creates the data directory if it is new, and returns once the server takes connections.
func Start(ctx context.Context, config Config) (*Server, error) {
	c, err := openCluster(config.Dir)
	if err != nil {
		return nil, err
	}
	server := &Server{cluster: c}
	if err := server.start(ctx, config); err != nil {
		_ = c.handle.Close()
		return nil, err
	}
	return server, nil
}

func (s *Server) start(ctx context.Context, config Config) (err error) {
	switch {
	case s.cluster.exists():
	case config.Disposable:
		err = s.cluster.copyTemplate(ctx)
	default:
		err = s.cluster.initialise(ctx)
	}
	if err != nil {
		return err
	}
	if s.password, err = s.cluster.password(); err != nil {
		return err
	}
	if s.Port, err = process.PortOrFree(config.Port); err != nil {
		return err
	}

	spec := process.Spec{
		Name: "postgres",
		Command: func() *exec.Cmd {
			return s.cluster.command(context.WithoutCancel(ctx), "postgres", s.arguments(config.Disposable)...)
		},
		LogFile:     cmp.Or(config.LogFile, filepath.Join(config.Dir, "postgres.log")),
		Ready:       s.cluster.ready,
		StopSignal:  syscall.SIGINT, // on SIGTERM it would wait for every client to leave
		Supervision: config.Supervision,
	}
	if config.Disposable {
		spec.Scratch = s.cluster.dir
	}
	s.Process = process.New(spec)
	return s.Start(ctx)
}

func (s *Server) arguments(disposable bool) []string {
	settings := []string{
		"listen_addresses=127.0.0.1",
		"port=" + strconv.Itoa(s.Port),
		"unix_socket_directories=", // a socket's path is limited to about 100 bytes
		"max_connections=400",
		"jit=off",
	}
	if disposable {
		settings = append(settings, "fsync=off", "full_page_writes=off", "shared_buffers=64MB")
	}
	args := []string{"-D", s.cluster.pathFor(dataFolder)}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// DefaultDatabase exists on every Server.
const DefaultDatabase = "postgres"

// URL returns the connection string of one of its databases, password included.
func (s *Server) URL(database string) string {
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, s.password),
		Host:     process.Loopback(s.Port),
		Path:     database,
		RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Tool returns the path of a program of the server's own version, such as pg_dump.
func (s *Server) Tool(name string) string {
	return filepath.Join(s.cluster.installation.Dir, name)
}

// Close stops it for good.
func (s *Server) Close() error {
	return errors.Join(s.Stop(), s.cluster.handle.Close())
}
