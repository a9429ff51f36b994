// Api serves Paddock's HTTP API, its MCP endpoint and its dashboard.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"paddock/internal/api"
	"paddock/internal/service"
)

type settings struct {
	api.Config
	listen, owners string
	delivery       service.Delivery
}

func main() {
	var s settings
	service.Main(service.Command(service.Spec{
		Name:          "api",
		Short:         "Serve the HTTP API, MCP and the dashboard",
		MetricsListen: "127.0.0.1:9101",
		Flags:         s.bind,
		Validate:      s.validate,
		Build:         s.build,
	}))
}

func (s *settings) bind(flags *pflag.FlagSet) {
	flags.StringVar(&s.listen, "listen", "127.0.0.1:8080", "`address` of the API")
	flags.StringVar(&s.owners, "owners", "", "wallet `addresses` that may create sandboxes, comma-separated, or * for anyone")
	flags.StringVar(&s.PublicURL, "public-url", "", "`URL` at which owners reach the API; without it they sign in on loopback only")
	flags.IntVar(&s.TrustedProxies, "trusted-proxies", 0, "proxies in front of the API that each add to X-Forwarded-For")
	flags.Float64Var(&s.RateLimit, "rate-limit", 50, "actions a second for each agent; 0 is off, and turns off the request rate limit too")
	flags.Float64Var(&s.RequestRateLimit, "request-rate-limit", 200, "reads and other requests a second for each agent or owner; 0 is off")
	flags.IntVar(&s.MaxQueueDepth, "max-queue-depth", 50_000, "queued actions past which agents are told to retry later")
	flags.IntVar(&s.MaxStreams, "max-streams", api.DefaultMaxStreams, "event streams that this process keeps open")
	service.BindQueues(flags, &s.Queues)
	s.delivery.BindPrices(flags)
	service.BindPrivateWebhooks(flags, &s.AllowPrivateWebhooks)
	flags.StringVar(&s.DevOwnerKeypair, "dev-owner-keypair", "", "keypair `file` that the dashboard signs with; set by a4 dev, refused off loopback")
	service.Require(flags, "owners")
}

func (s *settings) validate() error {
	problems := []error{s.delivery.Validate()}
	s.Owners = service.List(s.owners)
	for i, owner := range s.Owners {
		if _, err := solana.PublicKeyFromBase58(owner); err != nil && owner != "*" {
			// It is not quoted: people paste the secret key.
			problems = append(problems, service.Blame("owners", fmt.Errorf("entry %d is not a wallet address", i+1)))
		}
	}
	if host, _, _ := net.SplitHostPort(s.listen); s.DevOwnerKeypair != "" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		problems = append(problems, service.Blame("dev-owner-keypair", errors.New("it lets any caller sign as the owner, so A4_LISTEN must be a loopback address")))
	}
	return errors.Join(problems...)
}

func (s *settings) build(r *service.Runtime) (func(context.Context) error, error) {
	deps, err := s.delivery.Deps(r)
	if err != nil {
		return nil, err
	}
	server, err := api.New(deps, s.Config)
	if err != nil {
		return nil, err
	}
	listener, err := service.Listen("listen", s.listen)
	if err != nil {
		return nil, err
	}
	r.Logger.Info("serving the API", "address", listener.Addr().String())
	return func(ctx context.Context) error {
		httpServer := r.HTTPServer(server.Handler())
		group, ctx := errgroup.WithContext(ctx)
		// The end of Run ends streams and long waits, so that Shutdown has only short requests to wait for.
		group.Go(func() error { return server.Run(ctx) })
		group.Go(func() error { return service.Serve(ctx, httpServer, listener) })
		return group.Wait()
	}, nil
}
