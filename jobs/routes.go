package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/time/rate"

	"paddock/chain/rpc"
	"paddock/jobs/internal/outlet"
)

// A tip is paid whichever way the transaction lands, so its first send waits this long for a turn at the relay.
const relayPatience = 2 * time.Second

// routes knows where committed bytes go. It goes by the bytes alone, so any worker can send any action again.
type routes struct {
	node     *rpc.Client
	relays   []*relay
	sendOnly []*outlet.Outlet
	logger   *slog.Logger
}

type relay struct {
	Relay
	outlet *outlet.Outlet
	// tips admits as many tipped actions as the relay will take, so that none pays for a turn that it cannot have.
	tips *rate.Limiter
}

func newRoutes(deps Deps) *routes {
	delivery := deps.delivery()
	r := &routes{node: deps.RPC, logger: deps.Logger}
	for i, url := range delivery.SendURLs {
		r.sendOnly = append(r.sendOnly, outlet.New(fmt.Sprint("send-only endpoint ", i), url, delivery.SendsPerSecond))
	}
	for _, settings := range delivery.Relays {
		r.relays = append(r.relays, &relay{
			Relay: settings, outlet: outlet.New(settings.Name, settings.URL, settings.SendsPerSecond),
			tips: rate.NewLimiter(outlet.Limit(settings.SendsPerSecond), max(1, int(settings.SendsPerSecond))),
		})
	}
	return r
}

// Send makes the first broadcast, to one place: the relay that the bytes tip, else a send-only endpoint, else a node.
func (r *routes) Send(ctx context.Context, tx []byte) error {
	if tipped := r.relayOf(tx); tipped != nil && r.took(tipped.outlet.Send(ctx, tx, relayPatience)) {
		return nil
	}
	for _, endpoint := range r.sendOnly {
		if r.took(endpoint.Send(ctx, tx, 0)) {
			return nil
		}
	}
	return r.node.Send(ctx, tx)
}

// Resend goes everywhere that has room, a node included, since any one place may accept transactions and drop them.
func (r *routes) Resend(ctx context.Context, tx []byte) error {
	outlets := slices.Clip(r.sendOnly)
	if tipped := r.relayOf(tx); tipped != nil {
		outlets = append(outlets, tipped.outlet)
	}
	var sends sync.WaitGroup
	defer sends.Wait()
	for _, endpoint := range outlets {
		sends.Go(func() { r.took(endpoint.Send(ctx, tx, 0)) })
	}
	return r.node.Resend(ctx, tx)
}

// took reports whether an outlet accepted a send, and logs a failure.
func (r *routes) took(err error) bool {
	if err != nil && !errors.Is(err, outlet.ErrBusy) {
		r.logger.Warn("send failed, so it goes another way", "error", err)
	}
	return err == nil
}

// relayOf finds the relay that a transaction tips, or nil. Nothing but its tip can name a tip account.
func (r *routes) relayOf(tx []byte) *relay {
	if len(r.relays) == 0 {
		return nil
	}
	parsed, err := solana.TransactionFromBytes(tx)
	if err != nil {
		return nil // Bytes that cannot be read go to a node, which says why.
	}
	for _, candidate := range r.relays {
		if slices.ContainsFunc(parsed.Message.AccountKeys, func(key solana.PublicKey) bool { return slices.Contains(candidate.TipAccounts, key) }) {
			return candidate
		}
	}
	return nil
}
