package service

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Together runs the parts of a service side by side. The first that fails stops the others.
func Together(parts ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		for _, run := range parts {
			group.Go(func() error { return run(ctx) })
		}
		return group.Wait()
	}
}
