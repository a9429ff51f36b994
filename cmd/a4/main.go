// Command a4 is Paddock's command line, for agents and owners.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"paddock/internal/cli"
	"paddock/internal/cli/doctor"
	"paddock/internal/dev"
	"paddock/internal/dev/bench"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	env := cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}
	code := cli.Main(ctx, os.Args[1:], env, operatorCommands()...)
	stop()
	os.Exit(code)
}

// operatorCommands need the services' packages, which the client side does without.
func operatorCommands() []*cobra.Command {
	return []*cobra.Command{
		dev.Command(),
		dev.DemoCommand(),
		doctor.Command(),
		bench.Command(),
	}
}
