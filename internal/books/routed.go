package books

import (
	"context"
	"math/big"
	"slices"

	"github.com/google/uuid"

	"paddock/internal/base/jupiter"
	"paddock/sandbox"
	"paddock/store"
)

// What no direct venue buys is valued by Jupiter's quote, where the rules enable Jupiter. Its rate allows few quotes, so
// only the background asks, and a reader gets the price that it stored.

func enablesJupiter(rule sandbox.ProgramRule) bool {
	return rule.Enabled && rule.ProgramID == jupiter.ID.String()
}

// routedAmong gives the sandboxes that have a sale with no offer, and whose rules enable Jupiter.
func (b *Books) routedAmong(ctx context.Context, sales []sale, offers []*uint64) (map[uuid.UUID]bool, error) {
	var unpriced []store.Access
	for i, offer := range offers {
		if access := (store.Access{SandboxID: sales[i].sandboxID}); offer == nil && !slices.Contains(unpriced, access) {
			unpriced = append(unpriced, access)
		}
	}
	if b.deps.Jupiter == nil || len(unpriced) == 0 {
		return nil, nil
	}
	terms, err := b.deps.Store.Terms(ctx, unpriced)
	if err != nil {
		return nil, err
	}
	routed := map[uuid.UUID]bool{}
	for i, access := range unpriced {
		rules, err := b.rulesWithMarkets(ctx, access.SandboxID, terms[i])
		if err != nil {
			return nil, err
		}
		routed[access.SandboxID] = rules != nil && slices.ContainsFunc(rules.Programs, enablesJupiter)
	}
	return routed, nil
}

// noteDirectOffers is noteOffers for a reader, who has not asked Jupiter and so must leave its prices standing.
func (b *Books) noteDirectOffers(ctx context.Context, sales []sale, offers []*uint64) error {
	routed, err := b.routedAmong(ctx, sales, offers)
	if err != nil {
		return err
	}
	var (
		direct   []sale
		answered []*uint64
	)
	for i, s := range sales {
		if offers[i] != nil || !routed[s.sandboxID] {
			direct, answered = append(direct, s), append(answered, offers[i])
		}
	}
	return b.noteOffers(ctx, direct, answered)
}

// addRoutedOffers fills in, for one sandbox's sales, the stored prices of what only Jupiter buys.
func (b *Books) addRoutedOffers(ctx context.Context, sandboxID uuid.UUID, sales []sale, offers []*uint64) error {
	routed, err := b.routedAmong(ctx, sales, offers)
	if err != nil || !routed[sandboxID] {
		return err
	}
	positions, err := readPositions(ctx, b.db, ofSandboxes, []uuid.UUID{sandboxID})
	if err != nil {
		return err
	}
	for i, s := range sales {
		if position := positions[sandboxID][s.asset]; offers[i] == nil && position != nil && position.HasPrice(s.asset) {
			offers[i] = new(uint64(position.ValueOf(s.asset, new(big.Int).SetUint64(uint64(s.amount)))))
		}
	}
	return nil
}
