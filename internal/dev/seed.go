package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const (
	// DemoName is the name of the demo's sandbox.
	DemoName = "demo"
	// DemoLamports is what the demo's sandbox starts with, and its owner too.
	DemoLamports = 100 * solana.LAMPORTS_PER_SOL
	// DemoRules let the agent trade on Pump.fun for 10 SOL a day, and pay nobody but the owner.
	DemoRules = `{
  "version": 3,
  "programs": [{
    "programId": "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", "name": "Pump.fun", "enabled": true,
    "spendLimit": { "lamports": "10000000000", "windowSeconds": 86400 }
  }],
  "transferAllowlist": []
}`

	demoAgent   = "demo-agent"
	seedTimeout = 3 * time.Minute
)

// Demo is what a new stack creates to play with. DemoMint is empty on a chain without Pump.fun, and DemoPool on one without Raydium.
type Demo struct {
	SandboxID     string `json:"sandboxId"`
	WalletAddress string `json:"walletAddress"`
	AgentName     string `json:"agentName"`
	AgentKey      string `json:"agentKey"`
	DemoMint      string `json:"demoMint"`
	DemoPoolMint  string `json:"demoPoolMint"`
	DemoPool      string `json:"demoPool"`
}

// seed creates the demo once. Afterwards its rules, grant and funds are the user's to change, and
// a restart leaves them be. The agent's key is saved first, so a seed that was cut short can repeat.
func (s *Stack) seed(ctx context.Context) error {
	if s.config.NoDemo {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, seedTimeout)
	defer cancel()
	if err := s.loadDemo(); err != nil {
		return err
	}
	if err := s.seedPool(); err != nil {
		return fmt.Errorf("create the demo pool: %w", err)
	}
	if s.SandboxID != "" && s.DemoPool != "" {
		// The user may have archived the sandbox, or handed it on. That is no reason not to start.
		if err := s.allowPool(ctx); err != nil {
			s.logf("The demo's rules may lack its pool: %v", err)
		}
	}
	if s.SandboxID == "" {
		if err := s.seedSandbox(ctx); err != nil {
			return fmt.Errorf("create the demo sandbox: %w", err)
		}
		if err := s.folder.writeJSON(demoFile, s.Demo); err != nil {
			return err
		}
	}
	if s.DemoMint != "" || s.Chain == nil || !s.Chain.HasPump() {
		return nil
	}
	mint, err := s.Chain.CreateCoin(localnet.CoinOptions{})
	if err != nil {
		return fmt.Errorf("create the demo coin: %w", err)
	}
	s.DemoMint = mint.String()
	return s.folder.writeJSON(demoFile, s.Demo)
}

func (s *Stack) loadDemo() error {
	saved, err := os.ReadFile(s.folder.path(demoFile))
	if errors.Is(err, os.ErrNotExist) {
		s.Demo = Demo{AgentName: demoAgent, AgentKey: sandbox.NewAgentKey()}
		return s.folder.writeJSON(demoFile, s.Demo)
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(saved, &s.Demo); err != nil {
		return fmt.Errorf("read %s: %w", s.folder.path(demoFile), err)
	}
	return nil
}

func (s *Stack) seedSandbox(ctx context.Context) error {
	detail, err := Provision(ctx, s.Owner, SandboxSpec{Name: DemoName, Rules: s.demoRules(), AgentName: s.AgentName, AgentKey: s.AgentKey})
	if err != nil {
		return err
	}
	wallet, err := solana.PublicKeyFromBase58(detail.WalletAddress)
	if err != nil {
		return err
	}
	for _, address := range []solana.PublicKey{wallet, s.OwnerKey.PublicKey()} {
		err := s.TopUp(ctx, address, DemoLamports)
		switch {
		case err == nil:
		case s.Chain != nil || ctx.Err() != nil:
			return err
		default:
			s.logf("Send SOL to %s yourself, as this chain gave no airdrop: %v", address, err)
		}
	}
	s.SandboxID, s.WalletAddress = detail.ID, detail.WalletAddress
	return nil
}
