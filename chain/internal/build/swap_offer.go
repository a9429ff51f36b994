package build

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Swapper is how a program takes part in the swap action.
type Swapper struct {
	// Offer prices an order, and gives nil if the program has no market for the pair. It passes on fill.ErrPending.
	// Any other error drops this venue alone, and is told only if no venue has an offer.
	Offer func(*Call, Order) (*Offer, error)
	// Markets lists where the program trades a mint. It is optional.
	Markets func(c *Call, mint solana.PublicKey) ([]Market, error)
	// Remote marks a venue whose offers come from a service, through [Call.Await], and not from the chain.
	Remote bool
}

// Order is an amount to swap. The mint of wrapped SOL stands for SOL.
type Order struct {
	From, To            solana.PublicKey
	Amount, SlippageBps uint64
}

// IsSale reports whether the order is for SOL.
func (o Order) IsSale() bool { return o.To == baseline.WrappedSOL }

// IsPurchase reports whether the order pays with SOL.
func (o Order) IsPurchase() bool { return o.From == baseline.WrappedSOL }

// Offer is what one venue gives for an order.
type Offer struct {
	// Market is zero for a route through several.
	Program, Market solana.PublicKey
	// Out is after Fee, which is in FeeMint.
	Out, PriceImpactBps, Fee uint64
	FeeMint                  solana.PublicKey
	// FixedOut is set where the instruction names its output, and only caps its cost.
	FixedOut bool
	// Add adds the instructions, which must fail rather than give less than minOut or take more than the order's amount.
	Add func(minOut uint64) error
}

// Expected is the output to expect under a minimum. A fixed output is set below the offer, since its cost may not
// rise past the order's amount and the price needs room to move.
func (o *Offer) Expected(minOut uint64) uint64 {
	if o.FixedOut {
		return min(max(minOut, Lower(o.Out, defaultSlippageBps)), o.Out)
	}
	return o.Out
}

// Market is a curve or a pool in which a token trades against another mint, with what it holds of each.
type Market struct {
	Address, Against  solana.PublicKey
	Tokens, Liquidity uint64
}

// Markets lists where the venues trade a mint. Where anyone can open a market, only those in the rules are known.
func (b *Builder) Markets(ctx context.Context, mint solana.PublicKey, rules *sandbox.Rules) (found []sandbox.TokenVenue, err error) {
	p := b.newPlan(PlanRequest{})
	err = p.run(ctx, func() (pending error) {
		found = []sandbox.TokenVenue{}
		for _, program := range p.swapPrograms() {
			list := program.Code().Swaps.Markets
			if list == nil {
				continue
			}
			markets, err := list(&Call{plan: p, Program: program, rules: rules}, mint)
			if errors.Is(err, fill.ErrPending) {
				pending = err
			}
			for _, market := range markets {
				found = append(found, sandbox.TokenVenue{
					Venue: program.Name, ProgramID: program.ID.String(), Market: market.Address.String(), Enabled: ruleOf(rules, program.ID) != nil,
					Against: SideName(market.Against), Liquidity: sandbox.Amount(market.Liquidity), Tokens: sandbox.Amount(market.Tokens),
				})
			}
		}
		return pending
	})
	return found, err
}

func (p *plan) swapPrograms() []*Program {
	return slices.DeleteFunc(p.programs.All(), func(program *Program) bool { return program.Code().Swaps == nil })
}

// offers is what the venues made of one order.
type offers struct {
	best *Offer
	// asked names the venues that the rules enable, and reason is why the first of those that failed has no offer.
	asked  []string
	reason error
	// awaited is set while a remote venue has yet to answer.
	awaited bool
}

// bestOffer gives the offer with the largest output. Between equals it takes a direct venue, which needs less trust.
func (p *plan) bestOffer(order Order, rules *sandbox.Rules) (*Offer, error) {
	found, err := p.gatherOffers(order, rules, !p.DirectOnly)
	if err == nil && found.awaited {
		p.waitForAnswers(found.best != nil)
		found, err = p.gatherOffers(order, rules, true)
	}
	switch {
	case err != nil:
		return nil, err
	case found.best != nil:
		return found.best, nil
	case found.reason != nil:
		return nil, found.reason
	case len(found.asked) == 0:
		return nil, sandbox.Refuse(sandbox.CodeProgramNotAllowlisted, "The rules enable no venue that can swap %s for %s.", SideName(order.From), SideName(order.To)).
			WithHint("Only the owner can enable one, such as Pump.fun, PumpSwap or Raydium AMM.")
	}
	return nil, Invalid("No market that the rules allow trades %s for %s. They enable %s.", SideName(order.From), SideName(order.To), strings.Join(found.asked, ", ")).
		WithHint("Look the token up to see where it trades. Only the owner can enable another venue, or add a pool to a venue's markets.")
}

func (p *plan) gatherOffers(order Order, rules *sandbox.Rules, withRemote bool) (found offers, pending error) {
	for _, program := range p.swapPrograms() {
		swapper, call := program.Code().Swaps, &Call{plan: p, Program: program, order: &order, rules: rules}
		if (swapper.Remote && !withRemote) || !call.Allows(program.ID, "") {
			continue
		}
		found.asked = append(found.asked, program.Name)
		switch offer, err := swapper.Offer(call, order); {
		case errors.Is(err, errAwaited):
			found.awaited = true
		case errors.Is(err, fill.ErrPending):
			pending = err
		case err != nil && found.reason == nil:
			found.reason = venueFailure(program, err)
		case err != nil, offer == nil:
		case found.best == nil, offer.Out > found.best.Out, offer.Out == found.best.Out && !swapper.Remote && registered[found.best.Program].isRemote():
			found.best = offer
		}
	}
	return found, pending
}

func (c Code) isRemote() bool { return c.Swaps != nil && c.Swaps.Remote }

func venueFailure(program *Program, err error) error {
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return err
	}
	if program.Code().isRemote() {
		// The cause is left out, since it may hold the service's URL.
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "%s gave no offer in time, and no other venue that the rules enable has one.", program.Name).
			WithHint("Try again shortly.")
	}
	return target{program: program, name: sandbox.ActionSwap}.blame(err, program.Name)
}

// screen adds, for a swap, what only its direction can tell: an instruction that the rules list only among their exits
// can sell for SOL and do nothing else.
func (c *Call) screen(program solana.PublicKey, instruction string) error {
	if err := c.plan.screen(program, instruction); err != nil || c.order == nil || c.rules == nil || baseline.ByID(program) != nil {
		return err
	}
	lists := func(listed []string) bool {
		return instruction == "" || slices.ContainsFunc(listed, func(name string) bool { return names.Fold(name) == names.Fold(instruction) })
	}
	id := program.String()
	for _, rule := range c.rules.Programs {
		isExit := c.order.IsSale() && slices.ContainsFunc(rule.Exits, func(exit sandbox.ProgramCalls) bool { return exit.ProgramID == id && lists(exit.Instructions) })
		if rule.Enabled && (isExit || (rule.ProgramID == id && lists(rule.Instructions))) {
			return nil
		}
	}
	name, code := id, sandbox.CodeInstructionNotAllowlisted
	if known, ok := c.programs.ByID(program); ok {
		name = known.Name
	}
	if ruleOf(c.rules, program) == nil {
		code = sandbox.CodeProgramNotAllowlisted
	}
	refusal := sandbox.Refuse(code, "The rules allow %s only for selling to SOL.", name).WithHint("Only the owner can allow more.")
	refusal.Program, refusal.Instruction = id, instruction
	return refusal
}

// Allows reports whether the sandbox's rules allow an instruction here or, for an empty name, any of the program's.
func (c *Call) Allows(program solana.PublicKey, instruction string) bool {
	return c.screen(program, instruction) == nil
}

// AllowedMarkets lists the markets that the rules give the call's program.
func (c *Call) AllowedMarkets() []solana.PublicKey {
	var markets []solana.PublicKey
	if rule := ruleOf(c.rules, c.Program.ID); rule != nil {
		for _, text := range rule.Markets {
			if market, err := solana.PublicKeyFromBase58(text); err == nil {
				markets = append(markets, market)
			}
		}
	}
	return markets
}

// ruleOf gives the rule that enables a program, or nil.
func ruleOf(rules *sandbox.Rules, program solana.PublicKey) *sandbox.ProgramRule {
	if rules == nil {
		return nil
	}
	id := program.String()
	if i := slices.IndexFunc(rules.Programs, func(rule sandbox.ProgramRule) bool { return rule.Enabled && rule.ProgramID == id }); i >= 0 {
		return &rules.Programs[i]
	}
	return nil
}
