package pump

import (
	"math"
	"math/big"
)

// This file prices trades on curves and pools, rounding as the programs do.

// WholeBps is 100% in basis points.
const WholeBps = 10_000

// Fees are rates in basis points. Each is charged on the trade's quote amount and rounded up.
type Fees struct{ Liquidity, Protocol, Creator uint64 }

// Market is a constant-product market: a curve's virtual reserves, or a pool's.
type Market struct {
	Tokens, Quote *big.Int
	Fees          Fees
}

// Capitalisation is what a supply is worth at the market's price. It decides the fee tier.
func (m Market) Capitalisation(supply uint64) *big.Int {
	return ratio(m.Quote, whole(supply), m.Tokens)
}

// CurveBuy is how many tokens a curve gives for spend, fees included.
func (m Market) CurveBuy(spend uint64) uint64 {
	return m.tokensFor(m.beforeFees(max(spend, 1) - 1))
}

// PoolBuy is how many tokens a pool gives for spend, fees included.
func (m Market) PoolBuy(spend uint64) uint64 {
	net := m.beforeFees(spend)
	if over := new(big.Int).Sub(sum(net, m.feesOn(net)), whole(spend)); over.Sign() > 0 {
		net.Sub(net, over)
	}
	return m.tokensFor(net.Sub(net, whole(1)))
}

// Sell is what selling tokens pays after fees.
func (m Market) Sell(tokens uint64) uint64 {
	gross := ratio(whole(tokens), m.Quote, sum(m.Tokens, whole(tokens)))
	return clamp(gross.Sub(gross, m.feesOn(gross)))
}

// PurchaseFees is the part of spend that goes to fees.
func (m Market) PurchaseFees(spend uint64) uint64 {
	return min(spend, clamp(m.feesOn(m.beforeFees(spend))))
}

// SaleFees is what fees take from the proceeds of selling tokens.
func (m Market) SaleFees(tokens uint64) uint64 {
	return Market{Tokens: m.Tokens, Quote: m.Quote}.Sell(tokens) - m.Sell(tokens)
}

// Raise adds a share in basis points to an amount.
func Raise(amount, bps uint64) uint64 {
	return clamp(ratio(whole(amount), whole(WholeBps+bps), whole(WholeBps)))
}

func (m Market) tokensFor(net *big.Int) uint64 {
	if net.Sign() <= 0 {
		return 0
	}
	return clamp(ratio(net, m.Tokens, sum(m.Quote, net)))
}

func (m Market) beforeFees(spend uint64) *big.Int {
	withFees := sum(whole(WholeBps), whole(m.Fees.Liquidity), whole(m.Fees.Protocol), whole(m.Fees.Creator))
	return ratio(whole(spend), whole(WholeBps), withFees)
}

func (m Market) feesOn(amount *big.Int) *big.Int {
	total := new(big.Int)
	for _, bps := range [...]uint64{m.Fees.Liquidity, m.Fees.Protocol, m.Fees.Creator} {
		fee := sum(new(big.Int).Mul(amount, whole(bps)), whole(WholeBps-1))
		total.Add(total, fee.Quo(fee, whole(WholeBps)))
	}
	return total
}

func whole(n uint64) *big.Int { return new(big.Int).SetUint64(n) }

func sum(terms ...*big.Int) *big.Int {
	total := new(big.Int)
	for _, term := range terms {
		total.Add(total, term)
	}
	return total
}

// ratio is a×b/c rounded down, and zero for an empty market.
func ratio(a, b, c *big.Int) *big.Int {
	if c.Sign() <= 0 {
		return new(big.Int)
	}
	product := new(big.Int).Mul(a, b)
	return product.Quo(product, c)
}

func clamp(n *big.Int) uint64 {
	switch {
	case n.Sign() < 0:
		return 0
	case n.IsUint64():
		return n.Uint64()
	default:
		return math.MaxUint64
	}
}
