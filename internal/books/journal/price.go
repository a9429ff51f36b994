package journal

import (
	"math/big"
	"time"

	"github.com/google/uuid"
)

// maxValue is 9 million SOL. Anyone can make a market quote any price, and sums of values must not overflow.
const maxValue = 1 << 53

// Price is what a venue last offered for a position.
type Price struct {
	// Selling Units would have brought Lamports, at the time At. Units is zero if no venue ever made an offer.
	Units    big.Int
	Lamports int64
	At       time.Time
	// Standing is false if no venue made an offer when last asked.
	Standing bool
	// AskedAt is zero if the position has changed since the venues were asked.
	AskedAt time.Time
	// DueAt is when they were to be asked next, as it was stored.
	DueAt time.Time
}

// Set notes the venues' answer for some units. Nil lamports means that none made an offer.
func (p *Price) Set(units *big.Int, lamports *uint64, at time.Time) {
	if p.AskedAt, p.Standing = at, lamports != nil; p.Standing {
		p.Units.Set(units)
		p.Lamports, p.At = int64(min(*lamports, maxValue)), at
	}
}

// ValueOf gives some units' share of the last offer.
func (p *Position) ValueOf(asset Asset, units *big.Int) int64 {
	value := units
	if asset != LentSOL {
		if p.Price.Units.Sign() == 0 {
			return 0
		}
		value = new(big.Int).Mul(big.NewInt(p.Price.Lamports), units)
		value.Quo(value, &p.Price.Units)
	}
	return lesser(value, big.NewInt(maxValue)).Int64()
}

// Revalue brings Marked up to the position's units and price, and gives the line that does so, or nil if none is needed.
// The line is dated to the position's last change, or else to the start of the hour. The lines of one asset share an id,
// so those of one time add up in one row.
func (p *Position) Revalue(sandboxID uuid.UUID, asset Asset, now time.Time) *Line {
	at := later(p.ChangedAt, now.Truncate(time.Hour))
	var marks Figures
	if p.HasPrice(asset) {
		bought := p.ValueOf(asset, &p.Bought)
		marks[Gain], marks[UncostedValue], marks[Priced] = bought-p.Cost, p.ValueOf(asset, p.Held())-bought, p.Cost
	}
	if marks == p.Marked {
		return nil
	}
	line := &Line{
		Origin: Origin{SandboxID: sandboxID, ActionID: uuid.NewSHA1(p.AgentID, []byte(asset)), AgentID: p.AgentID, At: at},
		Kind:   Revalue, Asset: asset, Figures: marks,
	}
	line.Figures.Add(&p.Marked, -1)
	p.Marked = marks
	return line
}

// HasPrice reports whether the position's value is known.
func (p *Position) HasPrice(asset Asset) bool { return p.Price.Standing || asset == LentSOL }

// valuedAt is when the bought units last had a price, be it that of their purchase.
func (p *Position) valuedAt() time.Time { return later(p.Price.At, p.OpenedAt) }

// Shortfall is how far the value of the bought units is below their cost. They are worth nothing if no venue has made an
// offer since staleBefore, unless they are newer than that. A token that is lent counts as that token.
func (p *Position) Shortfall(asset Asset, staleBefore time.Time) int64 {
	switch {
	case asset == LentSOL:
		return 0
	case p.valuedAt().Before(staleBefore):
		return p.Cost
	case p.Price.Units.Sign() == 0:
		return 0
	}
	return max(0, p.Cost-p.ValueOf(asset, &p.Bought))
}
