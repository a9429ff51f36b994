package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/panics"
	"paddock/internal/base/periodic"
)

const (
	provisionInterval = time.Second
	provisionSize     = 500
)

// runProvisioner gives new sandboxes their wallet's address, which only a worker can derive.
func (w *Worker) runProvisioner(ctx context.Context) {
	wake := make(chan struct{}, 1)
	var listening sync.WaitGroup
	listening.Go(func() { subscribe(ctx, w.deps.Redis, func(string) { periodic.Nudge(wake) }, sandboxesChannel) })
	periodic.Task{Name: "provisioning wallets", Interval: provisionInterval, Wake: wake, Logger: w.deps.Logger, Do: w.provision}.Run(ctx)
	listening.Wait()
}

func (w *Worker) provision(ctx context.Context) (more bool, err error) {
	ids, err := w.deps.Store.Provision(ctx, provisionSize, func(ownerAddress, name string) (string, error) {
		owner, err := solana.PublicKeyFromBase58(ownerAddress)
		if err != nil {
			return "", err
		}
		return panics.Value(func() (string, error) { return w.signer.Address(owner, name).String(), nil })
	})
	for _, id := range ids {
		w.feed.Publish(ctx, Update{SandboxID: id})
	}
	return len(ids) == provisionSize, err
}
