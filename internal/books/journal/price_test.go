package journal

import (
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var noon = time.Date(2026, 11, 12, 12, 0, 0, 0, time.UTC)

func applyAt(positions Positions, at time.Time, lines ...*Line) {
	for _, l := range lines {
		l.At = at
	}
	positions.Apply(lines)
}

func TestShortfall_OfALentToken_IsThatOfTheToken(t *testing.T) {
	t.Parallel()
	positions, token := Positions{}, Asset("A")
	applyAt(positions, noon, line(Buy, token, 100, -1000), line(Give, token, 100, 0), line(Take, token.lent(), 100, 0), line(Buy, LentSOL, 500, -500))
	positions[token.lent()].Price.Set(big.NewInt(100), new(uint64(300)), noon)

	assert.Equal(t, int64(700), positions[token.lent()].Shortfall(token.lent(), noon))
	assert.Zero(t, positions[LentSOL].Shortfall(LentSOL, noon.Add(time.Hour)))
}

func TestShortfall_OfACostThatHopsBetweenUnpricedTokens_GoesStaleAllTheSame(t *testing.T) {
	t.Parallel()
	positions, staleBefore := Positions{}, noon.Add(time.Minute)
	applyAt(positions, noon, line(Buy, "A", 100, -1000), line(Buy, "priced", 100, -1000))
	applyAt(positions, noon.Add(5*time.Minute), line(Give, "A", 100, 0), line(Take, "B", 7, 0))
	applyAt(positions, noon.Add(10*time.Minute), line(Buy, "C", 1, -1), line(Give, "B", 7, 0), line(Take, "C", 9, 0))
	assert.Equal(t, int64(1001), positions["C"].Shortfall("C", staleBefore))

	positions["priced"].Price.Set(big.NewInt(100), new(uint64(1000)), noon.Add(10*time.Minute))
	applyAt(positions, noon.Add(10*time.Minute), line(Give, "priced", 100, 0), line(Take, "D", 9, 0))
	assert.Zero(t, positions["D"].Shortfall("D", staleBefore), "a token that had a price just now leaves time to price the next")
}
