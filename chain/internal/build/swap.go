package build

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

const (
	// WholeBps is 100% in basis points.
	WholeBps           = 10_000
	defaultSlippageBps = 100
	// keptFromAllSOL is what a swap of "all" SOL leaves, for its fee and rent and for selling again.
	keptFromAllSOL = buyOverhead + policy.ExitReserve
)

func (p *plan) addSwap(args *sandbox.Args) error {
	order, offer, err := p.placeOrder(args)
	if err != nil {
		return err
	}
	if order.From != baseline.WrappedSOL {
		// Each venue has an error of its own for this, which would tell an agent less.
		if held, err := p.held(order.From); err != nil {
			return err
		} else if held < order.Amount {
			return HoldsTooLittle(order.From, held)
		}
	}
	minOut := leastOut(args, order, offer)
	if minOut > offer.Out {
		return sandbox.Refuse(sandbox.CodeTrialFailed, "The best offer gives %d now, and args.minOut is %d.", offer.Out, minOut).
			WithHint("Lower minOut, or ask again when the price has moved.")
	}
	p.tookRemote = registered[offer.Program].isRemote()
	return offer.Add(minOut)
}

// Quote says what a swap action would give now. The wallet need not hold the input, unless the amount is "all".
func (b *Builder) Quote(ctx context.Context, request PlanRequest) (quote *sandbox.Quote, err error) {
	p, args := b.newPlan(request), &request.Action.Args
	err = p.run(ctx, func() error {
		order, offer, err := p.placeOrder(args)
		if err == nil {
			quote = p.quoteOf(order, offer)
			minOut := leastOut(args, order, offer)
			quote.MinOut, quote.AmountOut = sandbox.Amount(minOut), sandbox.Amount(offer.Expected(minOut))
		}
		return err
	})
	return quote, err
}

// Sale is an amount of a token to value. Its fields are those of chain.Sale, which explains them.
type Sale struct {
	Mint   solana.PublicKey
	Amount sandbox.Amount
	Rules  *sandbox.Rules
}

// QuoteSales gives the best offer of SOL for each sale, from the venues' reserves, or nil where there is none.
func (b *Builder) QuoteSales(ctx context.Context, minSlot uint64, sales []Sale) ([]*sandbox.Quote, error) {
	p, quotes := b.newPlan(PlanRequest{MinSlot: minSlot, DirectOnly: true}), make([]*sandbox.Quote, len(sales))
	err := p.run(ctx, func() (pending error) {
		for i, sale := range sales {
			if quotes[i] != nil {
				continue
			}
			order := Order{From: sale.Mint, To: baseline.WrappedSOL, Amount: uint64(sale.Amount)}
			if offer, err := p.bestOffer(order, sale.Rules); err == nil {
				quotes[i] = p.quoteOf(order, offer)
			} else if errors.Is(err, fill.ErrPending) {
				pending = err
			}
		}
		return pending
	})
	return quotes, err
}

// placeOrder reads a swap's arguments and finds the best offer for them.
func (p *plan) placeOrder(args *sandbox.Args) (Order, *Offer, error) {
	from, fromErr := sideOf("args.from", args.From)
	to, toErr := sideOf("args.to", args.To)
	slippage, slippageErr := p.Slippage(args.SlippageBps)
	order := Order{From: from, To: to, Amount: uint64(args.Amount.Amount), SlippageBps: slippage}
	if err := Worst(fromErr, toErr, slippageErr); err != nil {
		return order, nil, err
	}
	err := Worst(p.readSide(from), p.readSide(to))
	if err == nil && args.Amount.All {
		order.Amount, err = p.allOf(from)
	}
	if errors.Is(err, fill.ErrPending) {
		// What the venues read does not depend on the amount, so it shares this request.
		_, _ = p.gatherOffers(order, p.Rules, false)
	}
	if err != nil {
		return order, nil, err
	}
	offer, err := p.bestOffer(order, p.Rules)
	return order, offer, err
}

func sideOf(name, side string) (solana.PublicKey, error) {
	if side == sandbox.SOL {
		return baseline.WrappedSOL, nil
	}
	mint, err := parseAddress(name, side)
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		refusal.Hint = `Give a mint's address, or "SOL". A symbol will not do, since any token can take one.`
	}
	if mint == baseline.WrappedSOL2022 {
		return mint, Invalid("%s is Token-2022's wrapped SOL, which no swap trades.", name).
			WithHint(`Give "SOL". To unwrap that token, close its account to the wallet.`)
	}
	return mint, err
}

// SideName spells a mint as a side of a swap.
func SideName(mint solana.PublicKey) string {
	if mint == baseline.WrappedSOL {
		return sandbox.SOL
	}
	return mint.String()
}

// readSide reads a side's mint together with the wallet's account for it, whichever program that turns out to have.
func (p *plan) readSide(mint solana.PublicKey) error {
	if mint == baseline.WrappedSOL {
		return nil
	}
	_, _, err := p.Mint(mint)
	if errors.Is(err, fill.ErrPending) {
		p.want(p.Associated(p.Wallet, mint, baseline.Token))
		p.want(p.Associated(p.Wallet, mint, baseline.Token2022))
	}
	return err
}

// held is the balance of the wallet's associated account for a mint.
func (p *plan) held(mint solana.PublicKey) (uint64, error) {
	account, err := p.ownAccount(mint)
	if err != nil {
		return 0, err
	}
	token, _, err := p.TokenAccount(account.Address)
	return token.Amount, err
}

func (p *plan) ownAccount(mint solana.PublicKey) (fill.TokenAccount, error) {
	program, err := p.ProgramOf("mint", mint)
	return p.tokenAccountOf(p.Wallet, mint, program), err
}

func (p *plan) allOf(mint solana.PublicKey) (uint64, error) {
	if mint != baseline.WrappedSOL {
		held, err := p.held(mint)
		if err == nil && held == 0 {
			err = HoldsTooLittle(mint, 0)
		}
		return held, err
	}
	wallet, err := p.Account(p.Wallet)
	if err != nil {
		return 0, err
	}
	if wallet == nil || wallet.Lamports <= keptFromAllSOL {
		return 0, sandbox.Refuse(sandbox.CodeInsufficientFunds, `A swap of "all" SOL leaves %d lamports for fees, rent and selling again, and the wallet has no more.`,
			keptFromAllSOL).WithHint("Ask the owner to fund the sandbox.")
	}
	return wallet.Lamports - keptFromAllSOL, nil
}

// Slippage gives the slippage to build a trade with, for one that asks for some or, with nil, for the default.
func (p *plan) Slippage(asked *sandbox.Amount) (uint64, error) {
	bps := uint64(*cmp.Or(asked, new(sandbox.Amount(defaultSlippageBps))))
	if p.Rules == nil || p.Rules.Trading == nil || p.Rules.Trading.MaxSlippageBps == nil {
		return bps, nil
	}
	most := uint64(*p.Rules.Trading.MaxSlippageBps)
	if asked != nil && bps > most {
		refusal := sandbox.Refuse(sandbox.CodeTradeSlippage, "slippageBps is %d, and the rules allow %d.", bps, most)
		refusal.Attempted, refusal.Cap = new(*asked), new(sandbox.Amount(most))
		return 0, refusal.WithHint("Give at most %d, or leave it out.", most)
	}
	if p.Fresh {
		// The guard measures from the trial's price. A second try leaves room for that to be better than this read's.
		most -= most / 4
	}
	return min(bps, most), nil
}

func leastOut(args *sandbox.Args, order Order, offer *Offer) uint64 {
	if args.MinOut != nil {
		return uint64(*args.MinOut)
	}
	return Lower(offer.Out, order.SlippageBps)
}

func (p *plan) quoteOf(order Order, offer *Offer) *sandbox.Quote {
	quote := &sandbox.Quote{
		From: SideName(order.From), To: SideName(order.To), AmountIn: sandbox.Amount(order.Amount), AmountOut: sandbox.Amount(offer.Out),
		PriceImpactBps: int(min(offer.PriceImpactBps, WholeBps)), Fees: []sandbox.QuoteFee{}, ProgramID: offer.Program.String(),
	}
	if program, known := p.programs.ByID(offer.Program); known {
		quote.Venue = program.Name
	}
	if !offer.Market.IsZero() {
		quote.Market = offer.Market.String()
	}
	if offer.Fee > 0 {
		quote.Fees = append(quote.Fees, sandbox.QuoteFee{Mint: SideName(offer.FeeMint), Amount: sandbox.Amount(offer.Fee)})
	}
	return quote
}

// WithSwapAccounts runs add with the wallet's token accounts for both sides of an order.
// It opens the destination if that is missing, and wraps and unwraps SOL.
func (p *plan) WithSwapAccounts(order Order, add func(source, destination solana.PublicKey) error) error {
	source, sourceErr := p.ownAccount(order.From)
	destination, err := p.ownAccount(order.To)
	if err = Worst(sourceErr, err); err != nil {
		return err
	}
	trade := func() error { return add(source.Address, destination.Address) }
	if order.IsSale() {
		return p.WithWrappedSOL(order.To, 0, trade)
	}
	return Worst(p.openIfMissing(p.Wallet, destination), p.WithWrappedSOL(order.From, order.Amount, trade))
}

// Lower takes a share in basis points, at most the whole, from an amount.
func Lower(amount, bps uint64) uint64 {
	share := new(big.Int).Mul(new(big.Int).SetUint64(amount), new(big.Int).SetUint64(min(bps, WholeBps)))
	return amount - share.Quo(share, big.NewInt(WholeBps)).Uint64()
}

// ShareBps is a part of a whole in basis points, rounded down. In a constant-product market, the share that a trade
// takes of one reserve is its price impact, and so is the share that it has of the other afterwards.
func ShareBps(part uint64, whole *big.Int) uint64 {
	share := new(big.Int).SetUint64(part)
	if share.Cmp(whole) >= 0 {
		return WholeBps
	}
	return share.Quo(share.Mul(share, big.NewInt(WholeBps)), whole).Uint64()
}
