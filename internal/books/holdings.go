package books

import (
	"context"
	"fmt"
	"math/big"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/internal/base/baseline"
	"paddock/internal/books/journal"
	"paddock/sandbox"
)

// offerLifetime keeps an agent that polls its holdings from costing a read of the markets each time.
const offerLifetime = 2 * time.Second

// offer is what a sale would have brought at some time. Lamports is nil if no venue wanted it.
type offer struct {
	lamports *uint64
	at       time.Time
}

// Appraise gives each token its cost and its value. The value is of the amount on chain, whether or not the books know of it all.
func (b *Books) Appraise(ctx context.Context, sandboxID uuid.UUID, holdings *sandbox.Holdings) error {
	if len(holdings.Tokens) == 0 {
		return nil
	}
	ids := []uuid.UUID{sandboxID}
	if _, err := b.CatchUp(ctx, ids); err != nil {
		return err
	}
	positions, err := readPositions(ctx, b.db, ofSandboxes+` AND bought > 0`, ids)
	if err != nil {
		return fmt.Errorf("read the cost of holdings: %w", err)
	}
	var (
		sales    []sale
		unvalued []*sandbox.TokenHolding
	)
	for i := range holdings.Tokens {
		token := &holdings.Tokens[i]
		if mint, err := solana.PublicKeyFromBase58(token.Mint); err == nil && baseline.IsWrappedSOL(mint) {
			token.CostLamports, token.ValueLamports = new(token.Amount), new(token.Amount)
			continue
		}
		s := sale{holding{sandboxID, journal.Asset(token.Mint)}, token.Amount.Minus(token.FrozenAmount)}
		addCost(token, positions[sandboxID][s.asset])
		if last, known := b.offers.Get(s); known && time.Since(last.at) < offerLifetime {
			token.ValueLamports = (*sandbox.Amount)(last.lamports)
		} else if s.amount > 0 && len(sales) < pricedPerRead && !holdings.Stale {
			sales, unvalued = append(sales, s), append(unvalued, token)
		}
	}
	offers, answered := b.quoteForReader(ctx, sales)
	if !answered {
		holdings.Warnings = append(holdings.Warnings, "The markets could not be read, so tokens have no value here.")
	}
	if err := b.addRoutedOffers(ctx, sandboxID, sales, offers); err != nil {
		return fmt.Errorf("read the stored prices: %w", err)
	}
	for i, lamports := range offers {
		unvalued[i].ValueLamports = (*sandbox.Amount)(lamports)
		b.offers.Add(sales[i], offer{lamports, time.Now()})
	}
	return nil
}

func addCost(token *sandbox.TokenHolding, position *journal.Position) {
	if token.DepositedAmount = token.Amount; position == nil {
		return
	}
	token.CostLamports, token.DepositedAmount = new(sandbox.Amount(max(0, position.Cost))), 0
	if rest := new(big.Int).SetUint64(uint64(token.Amount)); rest.Sub(rest, &position.Bought).Sign() > 0 {
		token.DepositedAmount = sandbox.Amount(rest.Uint64())
	}
}
