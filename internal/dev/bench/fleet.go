package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/sandbox"
)

const (
	setUpConcurrency = 8
	// An agent that is told to come back later does so, as often as it takes in practice.
	patientRetries = 50
)

// agent acts on one sandbox over HTTP, and keeps the sums of what its records say.
type agent struct {
	id     string
	wallet solana.PublicKey
	// impatient is the same sandbox through a client that never retries.
	sandbox, impatient *client.Sandbox
	signings           *span

	landed, spent, fees atomic.Uint64
}

// span is the first and the last of some moments.
type span struct {
	mu          sync.Mutex
	first, last time.Time
}

func (s *span) include(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first.IsZero() || at.Before(s.first) {
		s.first = at
	}
	if at.After(s.last) {
		s.last = at
	}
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
	agents, wallets := make([]*agent, r.Sandboxes), make([]solana.PublicKey, r.Sandboxes)
	err := inParallel(ctx, r.Sandboxes, setUpConcurrency, func(ctx context.Context, i int) (err error) {
		if agents[i], err = r.provision(ctx, specs[i].Name, r.work.rules); err == nil {
			wallets[i] = agents[i].wallet
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return agents, r.work.fund(wallets...)
}

// provision makes a sandbox with an agent of its own, and does not fund it.
func (r *run) provision(ctx context.Context, name, rules string) (*agent, error) {
	key := sandbox.NewAgentKey()
	detail, err := dev.Provision(ctx, r.stack.Owner, dev.SandboxSpec{Name: name, Rules: rules, AgentName: name, AgentKey: key})
	if err != nil {
		return nil, err
	}
	wallet, walletErr := solana.PublicKeyFromBase58(detail.WalletAddress)
	patient, patientErr := client.New(r.stack.APIURL, key, r.connections, client.WithRetries(patientRetries))
	impatient, impatientErr := client.New(r.stack.APIURL, key, r.connections, client.WithRetries(0))
	if err := errors.Join(walletErr, patientErr, impatientErr); err != nil {
		return nil, err
	}
	return &agent{id: detail.ID, wallet: wallet, sandbox: patient.Sandbox(detail.ID), impatient: impatient.Sandbox(detail.ID), signings: &r.signings}, nil
}

// act runs the workload's action and waits until its landing has been read.
func (a *agent) act(ctx context.Context, work *workload) error {
	record, err := a.sandbox.ActJSON(ctx, work.action, client.ActOptions{})
	if err != nil {
		return err
	}
	return a.count(record)
}

func requireLanded(record *sandbox.Record) error {
	if record.Status != sandbox.StatusLanded || !record.Done() {
		return fmt.Errorf("action %s ended %s: %s", record.ID, record.Status, record.Error)
	}
	return nil
}

// count adds a record, which must be of a landing, to the agent's sums.
func (a *agent) count(record *sandbox.Record) error {
	if err := requireLanded(record); err != nil {
		return err
	}
	a.signings.include(*record.Timeline.SignedAt)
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
