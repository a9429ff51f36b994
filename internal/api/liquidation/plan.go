package liquidation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

const (
	maxTries = 5
	// baseFee is the least that a sale costs.
	baseFee = 5000
	// Anyone can send a wallet tokens that have no market, and looking for a route takes requests for each.
	maxRouteSearches = 10
)

var errStaleHoldings = errors.New("the chain could not be read, and a snapshot may lack a token")

// plan gives the sales to make now and, if there are none, all that remains and why.
func (s *seller) plan(ctx context.Context) (next []sale, remaining []sandbox.Leftover, err error) {
	held, err := s.Holdings.Read(ctx, s.box.ID, false)
	if err != nil || held.Stale {
		return nil, nil, cmp.Or(err, errStaleHoldings)
	}
	tokens := slices.DeleteFunc(held.Tokens, isWrappedSOL)
	reasons := map[string]string{}
	if len(tokens) > 0 {
		if next, err = s.choose(ctx, tokens, reasons); err != nil || len(next) > 0 {
			return next, nil, err
		}
	}
	for _, token := range tokens {
		remaining = append(remaining, sandbox.Leftover{Kind: "token", Mint: token.Mint, Amount: &token.Amount, Reason: reasons[token.Mint]})
	}
	for _, position := range held.Positions {
		remaining = append(remaining, sandbox.Leftover{Kind: "position", Account: position.Account,
			Reason: position.Label + " is a position in a program, which a liquidation does not close."})
	}
	return nil, remaining, nil
}

func isWrappedSOL(token sandbox.TokenHolding) bool {
	return token.Mint == baseline.WrappedSOL.String() || token.Mint == baseline.WrappedSOL2022.String()
}

// choose gives the tokens to sell now. If there are none, it has put into reasons why each one stays.
func (s *seller) choose(ctx context.Context, tokens []sandbox.TokenHolding, reasons map[string]string) (next []sale, err error) {
	rules, err := s.Rules(ctx, s.box)
	unverified, refused := errors.AsType[*sandbox.Refusal](err)
	if err != nil && !refused {
		return nil, err
	}
	var wanted []chain.Sale
	bought := map[string]bool{}
	for _, token := range tokens {
		bought[token.Mint] = token.AcquiredBySandbox
		switch {
		case refused:
			reasons[token.Mint] = unverified.Message
		case rules == nil:
			reasons[token.Mint] = "The sandbox has no rules, so no venue is enabled."
		case token.FrozenAmount == token.Amount:
			reasons[token.Mint] = "Its issuer has frozen it."
		default:
			reasons[token.Mint] = cmp.Or(s.unsellable[token.Mint], whyGiveUp(s.tries[token.Mint]))
		}
		if reasons[token.Mint] == "" {
			wanted = append(wanted, chain.Sale{Mint: solana.MustPublicKeyFromBase58(token.Mint), Amount: token.Amount, Rules: rules})
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	quotes, err := s.Direct.QuoteSales(ctx, 0, wanted)
	if err != nil {
		return nil, err
	}
	// Tokens with a market of their own go first, since a search for a route is slow.
	searching := !slices.ContainsFunc(quotes, paysItsFee)
	for i, quote := range quotes {
		one := sale{mint: wanted[i].Mint.String(), slippageBps: s.slippageUnder(rules)}
		if quote == nil && searching {
			if quote, err = s.searchRoute(ctx, one, rules, bought[one.mint]); err != nil {
				return nil, err
			}
		}
		switch {
		case quote == nil:
			reasons[one.mint] = s.unsellable[one.mint]
		case paysItsFee(quote):
			one.impactBps = quote.PriceImpactBps
			next = append(next, one)
		default:
			reasons[one.mint] = fmt.Sprintf("It would sell for %d lamports, which does not pay the network's fee.", quote.AmountOut)
		}
	}
	return next, nil
}

func paysItsFee(quote *sandbox.Quote) bool { return quote != nil && quote.AmountOut > baseFee }

func (s *seller) slippageUnder(rules *sandbox.Rules) int {
	if rules.Trading != nil && rules.Trading.MaxSlippageBps != nil {
		return min(s.SlippageBps, *rules.Trading.MaxSlippageBps)
	}
	return s.SlippageBps
}

// searchRoute asks every venue that the rules enable. If none has an offer, it notes why and gives nil.
func (s *seller) searchRoute(ctx context.Context, one sale, rules *sandbox.Rules, bought bool) (*sandbox.Quote, error) {
	if !bought && len(s.unsellable) >= maxRouteSearches {
		s.unsellable[one.mint] = fmt.Sprintf("No curve or pool that the rules allow buys it, and no route was sought after %d other tokens had none.", maxRouteSearches)
		return nil, nil
	}
	wallet, err := solana.PublicKeyFromBase58(s.box.Wallet)
	if err != nil {
		return nil, err
	}
	s.looks.Release(1)
	defer func() { _ = s.looks.Acquire(context.WithoutCancel(ctx), 1) }() // Only the end of a context fails it.
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.searches.Release(1)
	quote, err := s.Routed.Quote(ctx, chain.PlanRequest{Action: one.action(), Wallet: wallet, Rules: rules})
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if refused && refusal.Code == sandbox.CodeGuardUnavailable {
		if s.unanswered++; s.unanswered < maxTries || ctx.Err() != nil {
			return nil, err
		}
	}
	if refused {
		s.unsellable[one.mint] = refusal.Message
		return nil, nil
	}
	return quote, err
}

// whyGiveUp is empty while another sale of a token is worth a try. One that landed may have been followed by a purchase.
func whyGiveUp(tries []sandbox.Record) string {
	if len(tries) == 0 {
		return ""
	}
	last := tries[len(tries)-1]
	passing := []sandbox.Code{sandbox.CodeActionStale, sandbox.CodeGuardUnavailable, sandbox.CodeTrialFailed}
	switch {
	case last.Status == sandbox.StatusRejected && !slices.Contains(passing, last.Code):
		return last.Error
	case len(tries) < maxTries:
		return ""
	case last.Status == sandbox.StatusLanded:
		return fmt.Sprintf("There is more of it after %d sales. Pause the sandbox, so that no agent buys it again.", maxTries)
	}
	return fmt.Sprintf("%d sales were tried, and the last is %s. %s", maxTries, last.Status, last.Error)
}
