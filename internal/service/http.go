package service

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// shutdownTimeout is how long requests under way may take to end before their connections are cut.
const shutdownTimeout = 15 * time.Second

// Listen opens the address that a flag gives.
func Listen(flag, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, Blame(flag, fmt.Errorf("%q is not host:port or :port", address))
	}
	listener, err := net.Listen("tcp", address)
	return listener, Blame(flag, err)
}

// HTTPServer makes a server that drops slow and idle clients. It sets no write deadline, which would cut streams.
func (r *Runtime) HTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(r.Logger.Handler(), slog.LevelWarn),
	}
}

// Serve serves until ctx ends, then lets the requests under way finish.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
