package dev

import (
	"context"
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
)

// The demo's pool starts at 150 of its token to one SOL.
const (
	demoPoolLamports = 10_000 * solana.LAMPORTS_PER_SOL
	demoPoolTokens   = 1_500_000 * 1_000_000
)

// seedPool creates a dollar-like token and its Raydium pool, once.
func (s *Stack) seedPool() error {
	if s.DemoPool != "" || s.Chain == nil || !s.Chain.HasRaydium() {
		return nil
	}
	mint, err := s.Chain.CreateMint(localnet.MintOptions{Decimals: 6})
	if err != nil {
		return err
	}
	if err := s.Chain.NameMint(mint, "Demo Dollar", "DUSD"); err != nil {
		return err
	}
	pool, err := s.Chain.CreateRaydiumPool(solana.WrappedSol, demoPoolLamports, mint, demoPoolTokens)
	if err != nil {
		return err
	}
	s.DemoPoolMint, s.DemoPool = mint.String(), pool.String()
	return s.folder.writeJSON(demoFile, s.Demo)
}

// demoRules are DemoRules with the demo's pool, if there is one, for another 10 SOL a day.
func (s *Stack) demoRules() string {
	if s.DemoPool == "" {
		return DemoRules
	}
	return strings.Replace(DemoRules, "}],", fmt.Sprintf(`}, {
    "name": "Raydium AMM", "markets": [%q],
    "spendLimit": { "lamports": "10000000000", "windowSeconds": 86400 }
  }],`, s.DemoPool), 1)
}

// allowPool is for a folder that is older than its pool. It replaces only the first revision, which a4 dev signed itself.
func (s *Stack) allowPool(ctx context.Context) error {
	owned := s.Owner.Sandbox(s.SandboxID)
	newest, err := owned.Revisions(ctx, "", 1)
	switch {
	case err != nil:
		return err
	case len(newest.Items) == 0 || strings.Contains(newest.Items[0].Document, s.DemoPool):
		return nil
	case newest.Items[0].Revision > 1:
		s.logf(`The demo's rules are your own. To swap in its pool, add {"name": "Raydium AMM", "markets": [%q]} to their programs.`, s.DemoPool)
		return nil
	}
	_, err = owned.SetRules(ctx, []byte(s.demoRules()))
	return err
}
