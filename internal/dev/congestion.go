package dev

import (
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
)

// congest gives the local chain its fee market, and a relay that keeps Jito's rules, which the services are told of.
func (s *Stack) congest() error {
	if s.config.Market.Floor == 0 {
		return nil
	}
	relay, err := s.Chain.NewRelay(localnet.RelayRules{Name: "dev", LeastTip: 1000, PerSecond: 1})
	if err != nil {
		return fmt.Errorf("start the local relay: %w", err)
	}
	s.Chain.Congest(s.config.Market)
	accounts := strings.Join(solana.PublicKeySlice(relay.TipAccounts).ToBase58(), ",")
	s.relayEnviron = []string{"A4_JITO_URL=" + relay.URL(), "A4_JITO_TIP_ACCOUNTS=" + accounts}
	return nil
}
