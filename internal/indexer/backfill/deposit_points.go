package backfill

import (
	"context"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/holdings"
	"paddock/sandbox"
	"paddock/store"
)

// chartDeposits draws what the transactions did to the wallet at the time of their blocks.
func (b *Backfill) chartDeposits(ctx context.Context, sandboxID uuid.UUID, wallet solana.PublicKey, transactions []transaction) error {
	if b.DryRun {
		return nil
	}
	var deposits []store.Deposit
	for _, tx := range transactions {
		if !tx.trace.BlockTime.IsZero() {
			deposits = append(deposits, depositOf(tx.trace, wallet))
		}
	}
	return b.Store.AddDepositPoints(ctx, sandboxID, deposits, holdings.ChartedTokens)
}

func depositOf(trace *chain.Trace, wallet solana.PublicKey) store.Deposit {
	balances := map[string][2]sandbox.Amount{}
	for side, tokens := range [][]chain.TokenBalance{trace.TokensBefore, trace.TokensAfter} {
		for _, token := range tokens {
			if token.Owner == wallet {
				amounts := balances[token.Mint.String()]
				amounts[side] = amounts[side].Plus(sandbox.Amount(token.Amount))
				balances[token.Mint.String()] = amounts
			}
		}
	}
	for _, key := range trace.Keys {
		if key.Address == wallet {
			balances[""] = [2]sandbox.Amount{sandbox.Amount(key.Before), sandbox.Amount(key.After)}
		}
	}
	return store.Deposit{BlockTime: trace.BlockTime, Slot: trace.Slot, Balances: balances}
}
