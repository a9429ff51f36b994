// Package redis runs a private Redis server from the machine's binary, on loopback and behind a
// password. It keeps nothing on disk: Paddock's truth is in Postgres, so a restart is a wipe.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"paddock/internal/dev/process"
)

// ErrNotInstalled means that the machine has no Redis server.
var ErrNotInstalled = errors.New("redis-server is not installed: run `apt-get install redis-server` or `brew install redis`")

const configFormat = `bind 127.0.0.1
port %d
requirepass %s
maxmemory-policy noeviction
save ""
appendonly no
`

// Config says where a Server runs.
type Config struct {
	Dir     string // holds its password and settings
	Port    int    // used if free; otherwise any free port
	LogFile string // default: redis.log in Dir
	// Settings are more lines for its configuration file, which override the others.
	Settings string

	process.Supervision
}

// A Server is a running Redis. It keeps its port and password across restarts.
type Server struct {
	*process.Process
	Port int

	password string
}

// Locate returns the path of redis-server, or of its fork Valkey.
func Locate() (string, error) {
	for _, name := range []string{"redis-server", "valkey-server", "/opt/homebrew/bin/redis-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

// Start returns once the server answers.
func Start(ctx context.Context, config Config) (*Server, error) {
	binary, err := Locate()
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.password, err = ensurePassword(config.Dir); err != nil {
		return nil, err
	}
	if s.Port, err = process.PortOrFree(config.Port); err != nil {
		return nil, err
	}
	// In a file, the password stays out of the process list.
	settings := fmt.Appendf(nil, configFormat, s.Port, s.password)
	if err := os.WriteFile(filepath.Join(config.Dir, "redis.conf"), append(settings, config.Settings...), 0o600); err != nil {
		return nil, err
	}

	s.Process = process.New(process.Spec{
		Name: "redis",
		Command: func() *exec.Cmd {
			cmd := exec.Command(binary, "./redis.conf")
			cmd.Dir = config.Dir
			cmd.Env = append(os.Environ(), "LC_ALL=C") // it will not start under a locale that the machine lacks
			return cmd
		},
		LogFile:     cmp.Or(config.LogFile, filepath.Join(config.Dir, "redis.log")),
		Ready:       s.ready,
		Supervision: config.Supervision,
	})
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns its connection string, password included.
func (s *Server) URL() string {
	return "redis://:" + s.password + "@" + process.Loopback(s.Port) + "/0"
}

func ensurePassword(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "password")
	stored, _ := os.ReadFile(path)
	if password := strings.TrimSpace(string(stored)); password != "" {
		return password, nil
	}
	password := rand.Text()
	return password, os.WriteFile(path, []byte(password+"\n"), 0o600)
}

func (s *Server) ready(ctx context.Context, _ int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", process.Loopback(s.Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := fmt.Fprintf(conn, "AUTH %s\r\n", s.password); err != nil {
		return err
	}
	reply := make([]byte, len("+OK"))
	if _, err := io.ReadFull(conn, reply); err != nil {
		return err
	}
	if string(reply) != "+OK" {
		return fmt.Errorf("another server answers on port %d", s.Port)
	}
	return nil
}
