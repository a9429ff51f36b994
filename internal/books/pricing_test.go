package books

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"paddock/internal/books/journal"
)

func TestNextAsk_ATradeBeforeTheVenuesAreAsked_DoesNotPutThatOff(t *testing.T) {
	t.Parallel()
	due := time.Date(2026, 11, 12, 10, 0, 0, 0, time.UTC)
	now := due.Add(time.Second)
	traded := &journal.Position{ChangedAt: now, Price: journal.Price{DueAt: due}}
	traded.Bought.SetInt64(1)
	assert.Equal(t, due, nextAsk(traded, now))

	traded.Price.DueAt = due.Add(slowPriceInterval)
	assert.Equal(t, due.Add(PriceInterval), nextAsk(traded, now), "a trade ends the slow pace")

	traded.Price.DueAt, traded.Price.AskedAt = due, now
	assert.Equal(t, due.Add(PriceInterval), nextAsk(traded, now))
}
