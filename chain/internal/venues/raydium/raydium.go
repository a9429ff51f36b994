// Package raydium is the venue for Raydium's AMM v4. Anyone can open a pool there at any price, so it knows only the
// pools in the rules' markets.
package raydium

import (
	"embed"
	"math/big"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
)

const swapInstruction = "swapBaseInV2"

var program = solana.MustPublicKeyFromBase58("675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8")

//go:embed programs
var files embed.FS

func init() {
	build.Register(build.Venue{Name: "raydium", Files: files, Programs: map[solana.PublicKey]build.Code{
		program: {Swaps: &build.Swapper{Offer: bestOffer, Markets: markets}},
	}})
}

func bestOffer(c *build.Call, order build.Order) (best *build.Offer, err error) {
	pools, err := poolsOf(c, order.From, func(other solana.PublicKey) bool { return other == order.To })
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	for _, p := range pools {
		if offer := p.offer(order); best == nil || offer.Out > best.Out {
			best = offer
		}
	}
	if _, err := c.Step(program, nil, swapInstruction); err != nil {
		return nil, err
	}
	if best.Out == 0 {
		return nil, build.Invalid("%d buys nothing in the pool %s.", order.Amount, best.Market).WithHint("Swap more.")
	}
	best.Add = func(minOut uint64) error {
		return c.WithSwapAccounts(order, func(source, destination solana.PublicKey) error {
			step, err := c.NewStep(program, swapInstruction, build.Accounts{"pool": best.Market, "source": source, "destination": destination})
			if err != nil {
				return err
			}
			return c.AddWith(step, order.Amount, minOut)
		})
	}
	return best, nil
}

// offer rounds as the program does: the fee up, and the output down.
func (p pool) offer(order build.Order) *build.Offer {
	whole := func(n uint64) *big.Int { return new(big.Int).SetUint64(n) }
	fee := new(big.Int).Mul(whole(order.Amount), whole(p.feeNumerator))
	fee.Add(fee, whole(p.feeDenominator-1)).Quo(fee, whole(p.feeDenominator))
	net := whole(order.Amount - fee.Uint64())
	out := new(big.Int).Mul(net, whole(p.otherReserve))
	out.Quo(out, net.Add(net, whole(p.reserve)))
	return &build.Offer{
		Program: program, Market: p.address, Out: out.Uint64(), Fee: fee.Uint64(), FeeMint: order.From,
		PriceImpactBps: build.ShareBps(out.Uint64(), whole(p.otherReserve)),
	}
}

func markets(c *build.Call, mint solana.PublicKey) (found []build.Market, err error) {
	pools, err := poolsOf(c, mint, func(solana.PublicKey) bool { return true })
	for _, p := range pools {
		found = append(found, build.Market{Address: p.address, Against: p.otherMint, Tokens: p.reserve, Liquidity: p.otherReserve})
	}
	return found, err
}
