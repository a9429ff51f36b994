package books

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/chain"
	"paddock/internal/books/journal"
	"paddock/sandbox"
	"paddock/store"
)

const (
	pricedPerCommit = 1000
	// A reader has this many positions valued, those with the oldest prices first, and waits this long for the node.
	pricedPerRead = 256
	pricePatience = time.Second
	// slowPriceInterval is for what anyone can send a wallet, and for what no venue has wanted for as long.
	slowPriceInterval = 30 * time.Minute
)

// nextAsk falls on a whole interval, so that positions in one mint come due together and share their reads.
// A trade never puts it off, or an agent that keeps trading could keep its holding from being valued.
func nextAsk(p *journal.Position, now time.Time) time.Time {
	interval := PriceInterval
	unwanted := now.Sub(p.Price.At) > slowPriceInterval && now.Sub(p.ChangedAt) > slowPriceInterval
	if !p.Price.AskedAt.IsZero() && (p.Bought.Sign() == 0 || unwanted) {
		interval = slowPriceInterval
	}
	next := now.Truncate(interval).Add(interval)
	if due := p.Price.DueAt; p.Price.AskedAt.IsZero() && !due.IsZero() && due.Before(next) {
		return due
	}
	return next
}

// sale is an amount of a holding to value.
type sale struct {
	holding
	amount sandbox.Amount
}

const (
	saleColumns = `sandbox_id, asset, least(bought + greatest(deposited, 0), 18446744073709551615)`
	isForSale   = `bought + greatest(deposited, 0) > 0 AND asset <> $1 AND (SELECT archived_at IS NULL FROM sandboxes WHERE id = sandbox_id)`
)

func collectSales(rows pgx.Rows) ([]sale, error) {
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (s sale, err error) {
		err = row.Scan(&s.sandboxID, (*string)(&s.asset), (*uint64)(&s.amount))
		return s, err
	})
}

// priceDue values one batch of the positions that are due. Moving their time on keeps other indexers off them.
func (b *Books) priceDue(ctx context.Context) (more bool, err error) {
	rows, _ := b.db.Query(ctx, `
		WITH due AS (
			UPDATE book_positions SET ask_at = now() + $3::interval
			WHERE ctid = ANY(ARRAY(SELECT ctid FROM book_positions WHERE ask_at <= now() ORDER BY ask_at, asset LIMIT $2 FOR UPDATE SKIP LOCKED))
			RETURNING *)
		SELECT `+saleColumns+` FROM due WHERE `+isForSale,
		string(journal.LentSOL), pricedPerCommit, PriceInterval)
	sales, err := collectSales(rows)
	if err != nil {
		return false, err
	}
	offers, err := b.quote(ctx, b.background, sales)
	if err != nil {
		return false, err
	}
	return len(sales) > 0, b.noteOffers(ctx, sales, offers)
}

// Refresh posts the sandboxes' waiting records, and then values the positions that have changed or whose price is older
// than maxAge. It reports whether the node could be read; if not, the last prices stand.
func (b *Books) Refresh(ctx context.Context, sandboxIDs []uuid.UUID, maxAge time.Duration) (priced bool, err error) {
	if _, err := b.CatchUp(ctx, sandboxIDs); err != nil {
		return false, err
	}
	rows, _ := b.db.Query(ctx, `
		SELECT `+saleColumns+` FROM book_positions WHERE `+isForSale+` AND sandbox_id = ANY($2) AND asked_at < now() - $3::interval
		ORDER BY bought = 0, asked_at LIMIT $4`, string(journal.LentSOL), sandboxIDs, maxAge, pricedPerRead)
	sales, err := collectSales(rows)
	if err != nil {
		return false, fmt.Errorf("list the holdings to value: %w", err)
	}
	offers, answered := b.quoteForReader(ctx, sales)
	if !answered {
		return false, nil
	}
	return true, b.noteDirectOffers(ctx, sales, offers)
}

func (b *Books) quoteForReader(ctx context.Context, sales []sale) (offers []*uint64, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, pricePatience)
	defer cancel()
	offers, err := b.quote(ctx, b.live, sales)
	if err != nil {
		b.deps.Logger.WarnContext(ctx, "holdings could not be valued", "error", err)
	}
	return offers, err == nil
}

// quote gives the lamports that each sale would bring, or nil. It asks first the venues that anyone can find, and then
// the markets that the sandbox's rules list.
func (b *Books) quote(ctx context.Context, builder *chain.Builder, sales []sale) ([]*uint64, error) {
	if len(sales) == 0 {
		return nil, nil
	}
	terms, err := b.deps.Store.Terms(ctx, column(sales, func(s sale) store.Access { return store.Access{SandboxID: s.sandboxID} }))
	if err != nil {
		return nil, err
	}
	minSlot := slices.Max(column(terms, func(t store.Terms) uint64 { return t.LastLandedSlot }))
	offers := make([]*uint64, len(sales))
	for _, listed := range []bool{false, true} {
		var (
			asked  []chain.Sale
			places []int
		)
		for i, s := range sales {
			mint, err := solana.PublicKeyFromBase58(s.asset.Mint())
			if err != nil || offers[i] != nil {
				continue
			}
			question := chain.Sale{Mint: mint, Amount: s.amount}
			if listed {
				if question.Rules, err = b.rulesWithMarkets(ctx, s.sandboxID, terms[i]); err != nil {
					return nil, err
				} else if question.Rules == nil {
					continue
				}
			}
			asked, places = append(asked, question), append(places, i)
		}
		quotes, err := builder.QuoteSales(ctx, minSlot, asked)
		if err != nil {
			return nil, err
		}
		for i, quote := range quotes {
			if quote != nil {
				offers[places[i]] = (*uint64)(&quote.AmountOut)
			}
		}
	}
	return offers, nil
}

// rulesWithMarkets gives nil unless the sandbox has signed rules that list a market, or enable Jupiter.
func (b *Books) rulesWithMarkets(ctx context.Context, sandboxID uuid.UUID, terms store.Terms) (*sandbox.Rules, error) {
	if terms.RulesRevision == 0 {
		return nil, nil
	}
	opened, err := b.guards.Open(ctx, sandboxID, terms)
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return nil, nil
	}
	if err != nil || !slices.ContainsFunc(opened.Rules().Programs, func(rule sandbox.ProgramRule) bool { return len(rule.Markets) > 0 || enablesJupiter(rule) }) {
		return nil, err
	}
	return opened.Rules(), nil
}

func (b *Books) noteOffers(ctx context.Context, sales []sale, offers []*uint64) error {
	if len(sales) == 0 {
		return nil
	}
	err := b.edit(ctx, column(sales, func(s sale) uuid.UUID { return s.sandboxID }), func(e *edit) error {
		if err := e.loadPositions(ctx, column(sales, func(s sale) holding { return s.holding })); err != nil {
			return err
		}
		for i, s := range sales {
			if position := e.positions[s.sandboxID][s.asset]; position != nil {
				position.Price.Set(new(big.Int).SetUint64(uint64(s.amount)), offers[i], e.now)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("store prices: %w", err)
	}
	return nil
}
