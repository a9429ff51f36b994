package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/gagliardetto/solana-go"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/sandbox"
)

const setUpConcurrency = 8

// agent acts on one sandbox over HTTP, and keeps the sums of what its records say.
type agent struct {
	sandbox *client.Sandbox
	wallet  solana.PublicKey

	landed, spent, fees atomic.Uint64
}

func (r *run) setUpFleet(ctx context.Context) ([]*agent, error) {
	specs := make([]sandbox.Spec, r.Sandboxes)
	for i := range specs {
		specs[i].Name = fmt.Sprintf("bench-%d", i)
	}
	for page := range slices.Chunk(specs, sandbox.MaxListLimit) {
		if _, err := r.stack.Owner.EnsureSandboxes(ctx, page); err != nil {
			return nil, err
		}
	}
	connections := client.WithHTTPClient(&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: r.InFlight, DisableCompression: true}})
	agents, wallets := make([]*agent, r.Sandboxes), make([]solana.PublicKey, r.Sandboxes)
	err := inParallel(ctx, r.Sandboxes, setUpConcurrency, func(ctx context.Context, i int) error {
		key := sandbox.NewAgentKey()
		detail, err := dev.Provision(ctx, r.stack.Owner, dev.SandboxSpec{Name: specs[i].Name, Rules: r.work.rules, AgentName: specs[i].Name, AgentKey: key})
		if err != nil {
			return err
		}
		if wallets[i], err = solana.PublicKeyFromBase58(detail.WalletAddress); err != nil {
			return err
		}
		api, err := client.New(r.stack.APIURL, key, connections)
		if err != nil {
			return err
		}
		agents[i] = &agent{sandbox: api.Sandbox(detail.ID), wallet: wallets[i]}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return agents, r.work.fund(wallets...)
}

// act runs the workload's action and waits until its landing has been read.
func (a *agent) act(ctx context.Context, work *workload) error {
	record, err := a.sandbox.ActJSON(ctx, work.action, client.ActOptions{})
	if err != nil {
		return err
	}
	if record.Status != sandbox.StatusLanded || !record.Done() {
		return fmt.Errorf("action %s ended %s: %s", record.ID, record.Status, record.Error)
	}
	a.landed.Add(1)
	a.spent.Add(uint64(record.SolDelta.Magnitude))
	a.fees.Add(uint64(*record.NetworkFeeLamports))
	return nil
}

// audit holds each wallet on chain to its records, and to what its actions asked for.
func (r *run) audit(agents []*agent) error {
	for _, a := range agents {
		landed, spent := a.landed.Load(), a.spent.Load()
		if balance := r.work.chain.Balance(a.wallet); balance != startingLamports-spent {
			return fmt.Errorf("wallet %s holds %d lamports, and its records say %d", a.wallet, balance, startingLamports-spent)
		}
		moved, asked := spent-a.fees.Load(), landed*transferLamports
		if r.Mix == mixPump {
			moved, asked = r.work.chain.TokenBalance(a.wallet, r.work.mint), landed*buyTokens
		}
		if moved != asked {
			return fmt.Errorf("wallet %s moved %d units in %d actions that asked for %d", a.wallet, moved, landed, asked)
		}
	}
	return nil
}
