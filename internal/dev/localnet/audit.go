package localnet

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/wire"
)

// TokenBalance is a token account's Mint, Owner, Program, Amount and Decimals, with its Index among the Keys.
type TokenBalance = wire.TokenBalance

// Landed is a transaction in the ledger.
type Landed struct {
	Signature         solana.Signature
	Slot, BlockHeight uint64
	// Setup marks one that came from Send or Airdrop.
	Setup bool
	// Err is the validator's `err` as JSON, or empty after success.
	Err        string
	Fee, Units uint64
	Raw        []byte
	// Keys holds the fee payer first and loaded addresses last. The balances are in the same order.
	Keys                                []solana.PublicKey
	PreBalances, PostBalances           []uint64
	PreTokenBalances, PostTokenBalances []TokenBalance
	Memos, Logs                         []string
}

// LamportChange is how much an account gained, its fee counted.
func (l *Landed) LamportChange(address solana.PublicKey) int64 {
	i := slices.Index(l.Keys, address)
	if i < 0 {
		return 0
	}
	return int64(l.PostBalances[i] - l.PreBalances[i])
}

// TokenChange is how much of a mint an owner's token accounts gained.
func (l *Landed) TokenChange(owner, mint solana.PublicKey) int64 {
	sum := func(balances []TokenBalance) (total uint64) {
		for _, balance := range balances {
			if balance.Owner == owner && balance.Mint == mint {
				total += balance.Amount
			}
		}
		return total
	}
	return int64(sum(l.PostTokenBalances) - sum(l.PreTokenBalances))
}

// Ledger reads every landed transaction, oldest first. No fault touches it.
func (c *Chain) Ledger() ([]Landed, error) {
	c.mu.RLock()
	entries := slices.Clone(c.ledger.Entries())
	c.mu.RUnlock()
	all := make([]Landed, len(entries))
	for i, entry := range entries {
		var err error
		if all[i], err = c.landed(entry); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Transaction reads one landed transaction. It returns nil for one that has not landed.
func (c *Chain) Transaction(signature solana.Signature) (*Landed, error) {
	var entry ledger.Entry
	c.mu.RLock()
	position, ok := c.ledger.Position(signature)
	if ok {
		entry = c.ledger.Entries()[position]
	}
	c.mu.RUnlock()
	if !ok {
		return nil, nil
	}
	landed, err := c.landed(entry)
	return &landed, err
}

// TransactionCount is the number of landed transactions.
func (c *Chain) TransactionCount() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.ledger.Entries())
}

func (c *Chain) landed(entry ledger.Entry) (Landed, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	receipt, err := c.ledger.Receipt(entry)
	if err != nil {
		return Landed{}, err
	}
	block := c.ledger.BlockOf(entry)
	landed := Landed{
		Signature: entry.Signature, Slot: block.Slot, BlockHeight: block.Height, Setup: block.Setup,
		Fee: receipt.Outcome.Fee, Units: receipt.Outcome.Units, Raw: receipt.Tx.Raw, Keys: receipt.Tx.Keys,
		PreBalances: receipt.Pre.Lamports, PostBalances: receipt.Post.Lamports,
		PreTokenBalances: receipt.Pre.Tokens, PostTokenBalances: receipt.Post.Tokens,
		Memos: memos(receipt.Tx), Logs: logLines(receipt.Outcome),
	}
	if entry.Err != "" {
		landed.Err = entry.Err.JSON()
	}
	return landed, nil
}

func memos(tx *wire.Transaction) []string {
	var texts []string
	for _, in := range tx.Instructions {
		if render.IsMemoProgram(tx.Keys[in.Program]) {
			texts = append(texts, string(in.Data))
		}
	}
	return texts
}

func logLines(outcome wire.Outcome) []string {
	lines := make([]string, len(outcome.Logs))
	for i, line := range outcome.Logs {
		lines[i] = string(line)
	}
	return lines
}
