package teststack

import (
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"
)

// Withdraw is the action that returns lamports to the owner.
func Withdraw(lamports uint64) string {
	return fmt.Sprintf(`{"action": "withdraw", "args": {"lamports": "%d"}}`, lamports)
}

// Transfer is the action that invokes System.transfer.
func Transfer(to solana.PublicKey, lamports uint64) string {
	return fmt.Sprintf(`{"action": "invoke", "args": {"instructions": [
		{"program": "System", "instruction": "transfer", "args": {"lamports": "%d"}, "accounts": {"to": "%s"}}]}}`, lamports, to)
}

// Buy is the action that spends lamports on a Pump.fun coin, with 5% of slippage.
func Buy(mint solana.PublicKey, lamports uint64) string {
	return fmt.Sprintf(`{"action": "call", "args": {"program": "Pump.fun", "function": "buy",
		"input": {"mint": "%s", "lamports": "%d", "slippageBps": 500}}}`, mint, lamports)
}

// Swap is the swap action. A side is a mint or "SOL", and each of more is a further member of its args.
func Swap(from, to, amount any, more ...string) string {
	args := append([]string{fmt.Sprintf(`"from": "%s", "to": "%s", "amount": "%v"`, from, to, amount)}, more...)
	return `{"action": "swap", "args": {` + strings.Join(args, ", ") + `}}`
}

// SellAll is the action that sells all that the sandbox has of a Pump.fun coin, with 5% of slippage.
func SellAll(mint solana.PublicKey) string {
	return fmt.Sprintf(`{"action": "call", "args": {"program": "Pump.fun", "function": "sell",
		"input": {"mint": "%s", "amount": "all", "slippageBps": 500}}}`, mint)
}
