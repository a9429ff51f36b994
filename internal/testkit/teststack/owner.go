package teststack

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

// Rules files for tests that are not about rules.
const (
	// BaselineRules enable no program, and pay only the owner.
	BaselineRules = `{"version": 3, "programs": [], "transferAllowlist": []}`
	// PumpRules enable Pump.fun, for 10 SOL a day.
	PumpRules = dev.DemoRules
)

// SOL is one SOL in lamports.
const SOL = solana.LAMPORTS_PER_SOL

// An Owner is a new wallet with 1 SOL, and its client.
type Owner struct {
	*client.Owner
	Key     solana.PrivateKey
	Address solana.PublicKey

	apiURL    string
	airdrop   airdropper
	sandboxes atomic.Int64
}

type airdropper func(ctx context.Context, to solana.PublicKey, lamports uint64) error

// A Sandbox is provisioned, funded, and granted to an agent of its own for invoke and withdraw.
// Its embedded handle is that agent's.
type Sandbox struct {
	*client.Sandbox
	ID, Name string
	Wallet   solana.PublicKey

	Agent               *client.Client
	AgentName, AgentKey string

	Owner *Owner
	Owned *client.OwnedSandbox
}

// NewOwner makes an owner who has no sandbox yet.
func (s *Stack) NewOwner(t testing.TB) *Owner {
	t.Helper()
	return newOwner(t, s.APIURL, func(_ context.Context, to solana.PublicKey, lamports uint64) error {
		_, err := s.ChainFor(t).Airdrop(to, lamports)
		return err
	})
}

// NewSandbox makes a sandbox with an owner of its own. See Owner.NewSandbox.
func (s *Stack) NewSandbox(t testing.TB, rules string, lamports uint64) *Sandbox {
	t.Helper()
	return s.NewOwner(t).NewSandbox(t, rules, lamports)
}

// NewOwnerOn is NewOwner for a stack of real processes.
func NewOwnerOn(t testing.TB, stack *dev.Stack) *Owner {
	t.Helper()
	return newOwner(t, stack.APIURL, stack.TopUp)
}

func newOwner(t testing.TB, apiURL string, airdrop airdropper) *Owner {
	t.Helper()
	key := solana.NewWallet().PrivateKey
	owner, err := client.NewOwner(apiURL, key)
	require.NoError(t, err)
	require.NoError(t, airdrop(Context(t), key.PublicKey(), SOL))
	return &Owner{Owner: owner, Key: key, Address: key.PublicKey(), apiURL: apiURL, airdrop: airdrop}
}

// NewSandbox makes sandbox-1 with agent-1, then sandbox-2 and so on. With empty rules it signs none.
func (o *Owner) NewSandbox(t testing.TB, rules string, lamports uint64) *Sandbox {
	t.Helper()
	number := o.sandboxes.Add(1)
	spec := dev.SandboxSpec{
		Name: fmt.Sprintf("sandbox-%d", number), Rules: rules,
		AgentName: fmt.Sprintf("agent-%d", number), AgentKey: sandbox.NewAgentKey(),
	}
	detail, err := dev.Provision(Context(t), o.Owner, spec)
	require.NoError(t, err)
	wallet := solana.MustPublicKeyFromBase58(detail.WalletAddress)
	if lamports > 0 {
		require.NoError(t, o.airdrop(Context(t), wallet, lamports))
	}
	agent, err := client.New(o.apiURL, spec.AgentKey)
	require.NoError(t, err)
	return &Sandbox{
		Sandbox: agent.Sandbox(detail.ID), ID: detail.ID, Name: detail.Name, Wallet: wallet,
		Agent: agent, AgentName: spec.AgentName, AgentKey: spec.AgentKey,
		Owner: o, Owned: o.Sandbox(detail.ID),
	}
}

// Land has the agent run an action, given as JSON, and requires that it lands.
func (s *Sandbox) Land(t testing.TB, action string) *sandbox.Record {
	t.Helper()
	record, err := s.ActJSON(Context(t), []byte(action), client.ActOptions{})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusLanded, record.Status, record.Error)
	return record
}

// Refused has the agent ask for an action, and requires that it is refused with this code.
func (s *Sandbox) Refused(t testing.TB, action string, code sandbox.Code) *sandbox.Refusal {
	t.Helper()
	record, err := s.ActJSON(Context(t), []byte(action), client.ActOptions{})
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	require.True(t, refused, "want %s, got record %+v and error %v", code, record, err)
	require.Equal(t, code, refusal.Code, refusal.Message)
	return refusal
}

// Context ends with the test, or after testenv.Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	return ctx
}
