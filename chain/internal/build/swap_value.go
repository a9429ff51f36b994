package build

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/priority"
	"paddock/sandbox"
)

// A token that was bought through a remote venue may have no market that the builder can read. Its value is then the
// venue's quote for selling it, and the venue's rate allows few of those.

const (
	// A value is asked for again after remoteValueFor. While the venue has no turn for that, it stands up to remoteValueKept.
	remoteValueFor, remoteValueKept = time.Minute, 5 * time.Minute
	// remoteValueTime bounds how long one call spends asking.
	remoteValueTime = 10 * time.Second
)

// appraiser is the wallet in whose name a value is asked for. It is the curve's base point, so any service takes it.
var appraiser = solana.MustPublicKeyFromBase58("6x5SYnLroiN7WYq8NQYU9KHcH4YjpBbwpUfVu3EB7ieH")

// remoteValue has a nil quote where the venue had no route.
type remoteValue struct {
	quote *sandbox.Quote
	asked time.Time
}

// QuoteRemotely fills in the quotes that are nil, for the sales whose rules enable a remote venue. It asks first about
// those that have waited longest, and stops when the venue has no turn for it.
func (b *Builder) QuoteRemotely(ctx context.Context, sales []Sale, quotes []*sandbox.Quote) {
	ctx, cancel := context.WithTimeout(priority.WithTier(ctx, priority.Background), remoteValueTime)
	defer cancel()
	last := func(i int) remoteValue {
		value, _ := b.remoteValues.Get(sales[i].order())
		return value
	}
	var unpriced []int
	for i := range sales {
		if quotes[i] == nil && b.remoteVenueOf(sales[i].Rules) != nil {
			unpriced = append(unpriced, i)
		}
	}
	slices.SortStableFunc(unpriced, func(i, j int) int { return last(i).asked.Compare(last(j).asked) })
	asking := true
	for _, i := range unpriced {
		if asking && time.Since(last(i).asked) > remoteValueFor {
			asking = b.askValue(ctx, sales[i])
		}
		if value := last(i); time.Since(value.asked) <= remoteValueKept {
			quotes[i] = value.quote
		}
	}
}

func (s *Sale) order() Order {
	return Order{From: s.Mint, To: baseline.WrappedSOL, Amount: uint64(s.Amount)}
}

// remoteVenueOf gives the program with a service that the rules enable, or nil.
func (b *Builder) remoteVenueOf(rules *sandbox.Rules) *Program {
	for id := range b.services {
		if program, known := b.programs.ByID(id); known && ruleOf(rules, id) != nil {
			return program
		}
	}
	return nil
}

// askValue reports whether the venue answered, with a route or without one.
func (b *Builder) askValue(ctx context.Context, sale Sale) bool {
	p, order, value := b.newPlan(PlanRequest{Wallet: appraiser}), sale.order(), remoteValue{asked: time.Now()}
	call := &Call{plan: p, Program: b.remoteVenueOf(sale.Rules), order: &order, rules: sale.Rules}
	err := p.run(ctx, func() error {
		swapper := call.Program.Code().Swaps
		offer, err := swapper.Offer(call, order)
		if errors.Is(err, errAwaited) {
			p.waitForAnswers(false)
			offer, err = swapper.Offer(call, order)
		}
		if offer != nil {
			value.quote = p.quoteOf(order, offer)
		}
		return err
	})
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); err != nil && (!refused || refusal.Code == sandbox.CodeGuardUnavailable) {
		return false
	}
	b.remoteValues.Add(order, value)
	return true
}
