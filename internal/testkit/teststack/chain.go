package teststack

import (
	"testing"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
)

// Chain is one test's handle on the stack's chain, whether that is the local chain or Agave.
// On Agave, a call that injects a fault or a state skips the test.
type Chain struct {
	cluster
	*localnet.Outsider

	t     testing.TB
	local *localnet.Chain
}

type cluster interface {
	Account(address solana.PublicKey) *localnet.Account
	Balance(address solana.PublicKey) uint64
	TokenBalance(owner, mint solana.PublicKey) uint64
	Send(instructions []solana.Instruction, signers ...solana.PrivateKey) (solana.Signature, error)
	Faucet() solana.PublicKey
	FaucetKey() solana.PrivateKey
}

// ChainFor gives a test its handle. A test that uses it in place of Stack.Chain also runs in `make test-validator`.
func (s *Stack) ChainFor(t testing.TB) *Chain {
	c := &Chain{cluster: s.Chain, t: t, local: s.Chain}
	if s.Validator != nil {
		c.cluster = s.Validator
	}
	c.Outsider = localnet.NewOutsider(c)
	return c
}

// Local gives the local chain, or skips the test.
func (c *Chain) Local() *localnet.Chain {
	if c.local == nil {
		c.t.Skip("this case injects a fault or a state, which takes the local chain")
	}
	return c.local
}

// SetAccount is the local chain's.
func (c *Chain) SetAccount(address solana.PublicKey, account *localnet.Account) error {
	return c.Local().SetAccount(address, account)
}

// SetAccounts is the local chain's.
func (c *Chain) SetAccounts(accounts map[solana.PublicKey]*localnet.Account) error {
	return c.Local().SetAccounts(accounts)
}

// AddProgram is the local chain's.
func (c *Chain) AddProgram(id solana.PublicKey, elf []byte) error {
	return c.Local().AddProgram(id, elf)
}

// Before is the local chain's.
func (c *Chain) Before(method string, run localnet.Hook) (remove func()) {
	return c.Local().Before(method, run)
}

// After is the local chain's.
func (c *Chain) After(method string, run localnet.Hook) (remove func()) {
	return c.Local().After(method, run)
}
