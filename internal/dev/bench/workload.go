package bench

import (
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
)

const (
	mixTransfer = "transfer"
	mixPump     = "pump"

	startingLamports = 10_000 * solana.LAMPORTS_PER_SOL
	transferLamports = 1000
	// Two million such buys leave the coin on its curve.
	buyTokens = 100_000_000
)

// workload is the one action that both clients repeat.
type workload struct {
	chain *localnet.Chain
	owner solana.PublicKey
	// mint is zero for transfers, which pay the owner.
	mint        solana.PublicKey
	instruction string
	action      []byte
	rules       string
}

func newWorkload(stack *dev.Stack, config Config) (w *workload, err error) {
	w = &workload{chain: stack.Chain, owner: stack.OwnerKey.PublicKey()}
	instruction := fmt.Sprintf(`{"program":"System","instruction":"transfer","args":{"lamports":"%d"},"accounts":{"to":"%s"}}`, transferLamports, w.owner)
	var programs, limits string
	if config.Mix == mixPump {
		if !w.chain.HasPump() {
			return nil, errors.New("--mix pump needs Pump.fun's programs, which are fetched with cargo")
		}
		if w.mint, err = w.chain.CreateCoin(localnet.CoinOptions{}); err != nil {
			return nil, err
		}
		instruction = fmt.Sprintf(`{"program":"Pump.fun","instruction":"buy","args":{"amount":"%d","maxSolCost":"1000000"},"accounts":{"mint":"%s"}}`, buyTokens, w.mint)
		programs = fmt.Sprintf(`{"programId":"%s","enabled":true}`, localnet.PumpProgram)
	}
	if config.WindowLimit {
		limits = fmt.Sprintf(`,"limits":{"window":{"lamports":"%d","windowSeconds":86400}}`, startingLamports)
	}
	w.instruction = instruction
	w.action = w.validFor(600)
	w.rules = fmt.Sprintf(`{"version":3,"programs":[%s],"transferAllowlist":[]%s}`, programs, limits)
	return w, w.fund(w.owner)
}

func (w *workload) validFor(seconds int) []byte {
	return fmt.Appendf(nil, `{"action":"invoke","validForSeconds":%d,"args":{"instructions":[%s]}}`, seconds, w.instruction)
}

func (w *workload) fund(wallets ...solana.PublicKey) error {
	accounts := make(map[solana.PublicKey]*localnet.Account, len(wallets))
	for _, wallet := range wallets {
		accounts[wallet] = &localnet.Account{Lamports: startingLamports, Owner: solana.SystemProgramID}
	}
	return w.chain.SetAccounts(accounts)
}
