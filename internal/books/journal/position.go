package journal

import (
	"math/big"
	"time"

	"github.com/google/uuid"
)

// Position is what one sandbox has of one asset.
type Position struct {
	// Bought units cost Cost in all. Deposited units have no known cost. Deposited is negative while units have left
	// whose arrival is not recorded.
	Bought, Deposited big.Int
	Cost              int64
	// AgentID opened the position, and is credited with its unrealized profit.
	AgentID uuid.UUID
	// OpenedAt is the purchase since which it has had bought units, and ChangedAt the latest of its lines.
	// A cost that came from another token takes OpenedAt back to when that one was last valued.
	OpenedAt, ChangedAt time.Time
	Price               Price
	// Marked is the sum of its revaluations.
	Marked Figures
}

// Positions is one sandbox's.
type Positions map[Asset]*Position

// Of gives an asset's position, which is empty at first.
func (p Positions) Of(asset Asset) *Position {
	if p[asset] == nil {
		p[asset] = &Position{}
	}
	return p[asset]
}

// Held is all the units that the books know of.
func (p *Position) Held() *big.Int { return new(big.Int).Add(&p.Bought, atLeastZero(&p.Deposited)) }

// IsEmpty reports whether nothing is left to keep.
func (p *Position) IsEmpty() bool {
	return p.Bought.Sign() == 0 && p.Deposited.Sign() == 0 && p.Cost == 0 && p.Marked == Figures{}
}

// Undo takes back a line that Apply has costed. Later lines must be undone too, and then applied again.
func (p Positions) Undo(line *Line) {
	if line.Asset != "" {
		p.Of(line.Asset).add(new(big.Int).Neg(line.Bought), new(big.Int).Neg(line.Deposited), -line.Figures[Cost])
	}
}

func (p *Position) add(bought, deposited *big.Int, cost int64) {
	p.Bought.Add(&p.Bought, bought)
	p.Deposited.Add(&p.Deposited, deposited)
	p.Cost += cost
}

// Apply costs sorted lines, and moves the positions by them.
func (p Positions) Apply(lines []*Line) {
	var carried carry
	for _, line := range lines {
		if line.Asset == "" {
			continue
		}
		position, f := p.Of(line.Asset), &line.Figures
		line.Bought, line.Deposited = new(big.Int), new(big.Int)
		f[UncostedSales], f[CostOfSales], f[CostWithdrawn], f[CostPaid], f[Cost] = 0, 0, 0, 0, 0
		switch line.Kind {
		case Buy:
			line.Bought, f[Cost] = line.Units, f[Purchases]
		case Receive:
			line.Deposited = line.Units
		case Take:
			carried.into(line)
		default:
			position.release(line, &carried)
		}
		position.note(line)
		carried.passAge(line, position)
		position.add(line.Bought, line.Deposited, f[Cost])
	}
}

func (p *Position) note(line *Line) {
	if p.Marked == (Figures{}) && p.Bought.Sign() == 0 {
		p.AgentID = line.AgentID
	}
	if p.OpenedAt.IsZero() || (p.Bought.Sign() == 0 && line.Bought.Sign() > 0) {
		p.OpenedAt = line.At
	}
	p.ChangedAt, p.Price.AskedAt = later(p.ChangedAt, line.At), time.Time{}
}

// release costs units that leave. As with limits, a withdrawal takes deposited units first, and all else bought ones.
// Cost is rounded down, and the last unit takes what is left of it.
func (p *Position) release(line *Line, carried *carry) {
	wanted := line.Units
	if line.Kind == Withdraw {
		wanted = atLeastZero(new(big.Int).Sub(line.Units, atLeastZero(&p.Deposited)))
	}
	bought := lesser(wanted, &p.Bought)
	deposited := new(big.Int).Sub(line.Units, bought)
	if line.Asset.IsLent() {
		// What comes back beyond all that was lent is interest, which cost nothing.
		deposited = lesser(deposited, atLeastZero(&p.Deposited))
	}
	cost, f := share(p.Cost, bought, &p.Bought), &line.Figures
	line.Bought, line.Deposited, f[Cost] = new(big.Int).Neg(bought), new(big.Int).Neg(deposited), -cost
	switch line.Kind {
	case Sell:
		f[CostOfSales], f[UncostedSales] = cost, share(f[Sales], deposited, line.Units)
	case Give:
		carried.from(cost, new(big.Rat).SetFrac(deposited, line.Units))
	case Withdraw:
		f[CostWithdrawn] = cost
	default:
		f[CostPaid] = cost
	}
}

// carry is what Give lines hand on. Deposited tokens stay deposited, whatever they are swapped for.
type carry struct {
	cost int64
	// deposited is the largest share of deposited units in what was given.
	deposited big.Rat
	taken     bool
	// valuedAt is the earliest time at which a part of the cost last had a price.
	valuedAt time.Time
}

// passAge keeps a cost that hops from one unpriced token to the next from counting as a new purchase each time.
func (c *carry) passAge(line *Line, p *Position) {
	switch {
	case line.Kind == Give && line.Figures[Cost] != 0 && (c.valuedAt.IsZero() || p.valuedAt().Before(c.valuedAt)):
		c.valuedAt = p.valuedAt()
	case line.Kind == Take && !c.valuedAt.IsZero() && c.valuedAt.Before(p.OpenedAt):
		p.OpenedAt = c.valuedAt
	}
}

func (c *carry) from(cost int64, deposited *big.Rat) {
	if c.taken {
		*c = carry{}
	}
	if c.cost += cost; deposited.Cmp(&c.deposited) > 0 {
		c.deposited.Set(deposited)
	}
}

func (c *carry) into(line *Line) {
	line.Figures[Cost] = c.cost + line.Figures[Purchases]
	line.Deposited.Mul(line.Units, c.deposited.Num()).Quo(line.Deposited, c.deposited.Denom())
	if line.Figures[Cost] != 0 && line.Deposited.Cmp(line.Units) == 0 {
		// A cost needs a bought unit to bear it.
		line.Deposited.Sub(line.Deposited, big.NewInt(1))
	}
	line.Bought.Sub(line.Units, line.Deposited)
	c.cost, c.taken = 0, true
}

// share is lamports × part / whole, rounded towards zero.
func share(lamports int64, part, whole *big.Int) int64 {
	if whole.Sign() == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(lamports), part)
	return product.Quo(product, whole).Int64()
}

func lesser(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return new(big.Int).Set(a)
	}
	return new(big.Int).Set(b)
}

func atLeastZero(n *big.Int) *big.Int {
	if n.Sign() < 0 {
		return new(big.Int)
	}
	return n
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
