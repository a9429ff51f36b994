package chain

import (
	"context"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/sandbox"
)

// Quote says what a swap action would give now. The wallet need not hold the input, unless the amount is "all".
// Its errors are those of [Builder.Plan].
func (b *Builder) Quote(ctx context.Context, request PlanRequest) (*sandbox.Quote, error) {
	return b.builder.Quote(ctx, build.PlanRequest(request))
}

// Sale is an amount of a token to value.
type Sale struct {
	Mint   solana.PublicKey
	Amount sandbox.Amount
	// Rules, with their defaults spelled out, say where it may be sold. Nil allows the venues that need no list of markets.
	Rules *sandbox.Rules
}

// QuoteSales gives the most SOL that each sale would bring now, from the reserves of one curve or pool, or nil where
// none buys the token for SOL. Each is priced as if it were the only one, and all share their reads of the chain.
// A sale that no curve or pool prices gets Jupiter's quote, if its rules enable Jupiter and the rate has room.
func (b *Builder) QuoteSales(ctx context.Context, minSlot uint64, sales []Sale) ([]*sandbox.Quote, error) {
	inner := make([]build.Sale, len(sales))
	for i, sale := range sales {
		inner[i] = build.Sale(sale)
	}
	quotes, err := b.builder.QuoteSales(ctx, minSlot, inner)
	if err == nil {
		b.builder.QuoteRemotely(ctx, inner, quotes)
	}
	return quotes, err
}

// Markets lists the curves and pools in which a mint trades. Where anyone can open a pool, it knows only those in the rules.
func (b *Builder) Markets(ctx context.Context, mint solana.PublicKey, rules *sandbox.Rules) ([]sandbox.TokenVenue, error) {
	return b.builder.Markets(ctx, mint, rules)
}
