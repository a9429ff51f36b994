package dashboard

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// sweepWait is how long one request follows a sweep before the page shows its progress and asks again.
const sweepWait = 5 * time.Second

var errNoKey = invalid("The form has no idempotency key. Open the page again.")

type withdrawPage struct {
	Tokens []sandbox.TokenHolding
	// Gone is the token that was asked for, if it cannot be offered. The form must not put SOL in its place.
	Gone string
	// Key is made with the form, so that sending the form twice withdraws once.
	Key string
}

func (v *visit) showWithdraw() error {
	page := withdrawPage{Key: client.NewIdempotencyKey()}
	// SOL can be withdrawn even if the tokens cannot be read.
	if held, err := v.box.Holdings(v.ctx(), false); err == nil {
		page.Tokens = held.Tokens
	} else if v.Problem == nil {
		v.Problem = v.explain(err)
	}
	if asset := v.field("asset"); asset != sandbox.SOL && indexOfToken(page.Tokens, asset) < 0 {
		page.Gone = asset
	}
	return v.render("withdraw", page)
}

func indexOfToken(tokens []sandbox.TokenHolding, mint string) int {
	return slices.IndexFunc(tokens, func(token sandbox.TokenHolding) bool { return token.Mint == mint })
}

type confirmPage struct {
	// What says the amount in words; Units is the same in raw units, or "all".
	What, Units string
	// Preview is nil if the trial could not be run.
	Preview *sandbox.Preview
}

// Rent is the SOL that a token's withdrawal spends beyond its fee, to open the owner's account.
func (p confirmPage) Rent() sandbox.Amount {
	trial := p.Preview
	if len(trial.TokenDeltas) == 0 || trial.OutflowLamports == nil || trial.NetworkFeeLamports == nil {
		return 0
	}
	rent := *trial.OutflowLamports - min(*trial.OutflowLamports, *trial.NetworkFeeLamports)
	if trial.TipLamports != nil {
		rent -= min(rent, *trial.TipLamports)
	}
	return rent
}

func (v *visit) confirmWithdraw() error {
	page, err := v.readWithdrawal()
	if err != nil {
		return v.again(err, (*visit).showWithdraw)
	}
	// A withdrawal that was already sent under this key needs no second confirmation.
	if record, err := v.box.ActionByKey(v.ctx(), v.field("key")); err == nil {
		return v.done(v.Base()+"/actions/"+record.ID, "That form was already sent, as this withdrawal. For another, choose Withdraw again.")
	}
	action, err := withdrawal(v.field("asset"), page.Units)
	if err != nil {
		return err
	}
	page.Preview, err = v.box.Preview(v.ctx(), action)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && !refusal.Retryable {
		refusal.Hint = strings.Replace(refusal.Hint, "set lamports to", "write", 1)
		return v.again(err, (*visit).showWithdraw)
	}
	return v.render("withdraw_confirm", page)
}

// readWithdrawal reads an amount as it was typed, in whole tokens.
func (v *visit) readWithdrawal() (page confirmPage, err error) {
	asset, text := v.field("asset"), v.field("amount")
	name, mint := sandbox.SOL, sandbox.Mint{Decimals: wording.SOLDecimals}
	parse := wording.ParseSOL
	if asset != sandbox.SOL {
		held, err := v.box.Holdings(v.ctx(), false)
		if err != nil {
			return page, err
		}
		i := indexOfToken(held.Tokens, asset)
		if i < 0 {
			return page, invalid("The sandbox does not hold that token.")
		}
		mint = sandbox.Mint{Mint: asset, Decimals: held.Tokens[i].Decimals, MintTraits: held.Tokens[i].MintTraits}
		name = wording.Claimed(wording.Short(asset), mint.MintTraits)
		parse = func(text string) (sandbox.Amount, error) { return wording.ParseTokens(text, mint) }
	}
	if strings.EqualFold(text, "all") {
		return confirmPage{What: "all " + name, Units: "all"}, nil
	}
	amount, err := parse(text)
	if err != nil {
		return page, invalid("Amount: %v.", err)
	}
	if amount == 0 {
		return page, invalid("Amount: give more than zero.")
	}
	return confirmPage{What: wording.Tokens(amount, mint.Decimals, mint.MintTraits) + " " + name, Units: amount.String()}, nil
}

func withdrawal(asset, units string) (sandbox.Action, error) {
	quantity := &sandbox.Quantity{All: units == "all"}
	if !quantity.All {
		if err := quantity.Amount.UnmarshalText([]byte(units)); err != nil {
			return sandbox.Action{}, invalid("Amount: %v.", err)
		}
	}
	if asset == sandbox.SOL {
		return sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Lamports: quantity}}, nil
	}
	return sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Mint: asset, Amount: quantity}}, nil
}

func (v *visit) withdraw() error {
	if v.field("key") == "" {
		return errNoKey
	}
	action, err := withdrawal(v.field("asset"), v.field("units"))
	if err != nil {
		return err
	}
	record, err := v.box.Act(v.ctx(), action, client.ActOptions{IdempotencyKey: v.field("key"), Wait: client.NoWait})
	if err == nil {
		return v.done(v.Base()+"/actions/"+record.ID, "")
	}
	_, unknown := errors.AsType[*client.UnknownOutcomeError](err)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && !unknown {
		if refusal.ActionID != "" {
			return v.done(v.Base()+"/actions/"+refusal.ActionID, "")
		}
		if !refusal.Retryable {
			return v.again(err, (*visit).showWithdraw)
		}
	}
	// The form keeps its key: under a new one, the withdrawal could run twice.
	v.Problem = &problem{
		Status: http.StatusServiceUnavailable, Message: "It is not known whether the withdrawal was accepted.",
		Hint: "Confirm it again on this page. It runs once, however often you confirm.",
	}
	return v.render("withdraw_confirm", confirmPage{What: v.field("what"), Units: v.field("units")})
}

type sweepPage struct {
	Key      string
	Holdings *sandbox.Holdings
	// Sweep is nil until the owner has confirmed.
	Sweep *sandbox.Sweep
}

func (v *visit) confirmSweep() error {
	held, err := v.box.Holdings(v.ctx(), false)
	if err != nil {
		return err
	}
	return v.render("sweep", sweepPage{Key: client.NewIdempotencyKey(), Holdings: held})
}

func (v *visit) sweep() (err error) {
	page := sweepPage{Key: v.field("key")}
	if page.Key == "" {
		return errNoKey
	}
	if page.Sweep, err = v.box.Sweep(v.ctx(), client.ActOptions{IdempotencyKey: page.Key, Wait: sweepWait}); err != nil {
		v.Problem = v.explain(err)
	}
	return v.render("sweep", page)
}
