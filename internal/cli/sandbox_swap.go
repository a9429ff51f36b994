package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// swapFlags adds the flags that swap and quote share, and returns a function that reads them as the action's arguments.
func (a *app) swapFlags(cmd *cobra.Command) func(context.Context) (sandbox.Args, error) {
	from := parsedFlag(cmd, "from", "what to pay with: a `mint`, or SOL", nonEmpty)
	to := parsedFlag(cmd, "to", "what to get: a `mint`, or SOL", nonEmpty)
	amount := tokenFlags{
		units: parsedFlag(cmd, "amount", "lamports or raw `units` of --from, or all", orAll(parseUnits)),
		whole: parsedFlag(cmd, "tokens", "whole `tokens` of --from, as holdings show them, or all", nonEmpty),
	}
	sol := parsedFlag(cmd, "sol", "the `SOL` to pay, with --from SOL", orAll(wording.ParseSOL))
	slippage := parsedFlag(cmd, "slippage-bps", "how far the price may move against you, in `hundredths` of a percent (default 100)", between(0, maxSlippageBps))
	minOut := parsedFlag(cmd, "min-out", "the fewest lamports or raw `units` of --to to accept, in place of a slippage", parseUnits)
	cmd.MarkFlagsOneRequired("from")
	cmd.MarkFlagsOneRequired("to")
	cmd.MarkFlagsOneRequired("amount", "tokens", "sol")
	cmd.MarkFlagsMutuallyExclusive("amount", "tokens", "sol")
	cmd.MarkFlagsMutuallyExclusive("slippage-bps", "min-out")
	return func(ctx context.Context) (args sandbox.Args, err error) {
		args = sandbox.Args{
			From: strings.TrimSpace(from.value), To: strings.TrimSpace(to.value), Amount: &sol.value,
			SlippageBps: pick(slippage.set, new(sandbox.Amount(slippage.value)), nil), MinOut: pick(minOut.set, &minOut.value, nil),
		}
		switch paysSOL := strings.EqualFold(args.From, sandbox.SOL); {
		case sol.set && !paysSOL:
			err = usagef("--sol goes with --from SOL; for a token, use --tokens or --amount")
		case amount.whole.set && paysSOL:
			err = usagef("with --from SOL, use --sol or --amount")
		case !sol.set:
			args.Amount, err = a.quantity(ctx, amount, args.From)
		}
		return args, err
	}
}

func (a *app) swapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "swap", Short: "Swap SOL or a token for another, on the best venue that the rules enable", Args: cobra.NoArgs,
		Example: "  a4 sandbox swap --from SOL --to MINT --amount 100000000\n  a4 sandbox swap --from MINT --to SOL --amount all",
	}
	readArgs := a.swapFlags(cmd)
	price := parsedFlag(cmd, "compute-unit-price", "the priority fee, in `micro-lamports` per compute unit", parseUnits)
	flags := newActFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		args, err := readArgs(cmd.Context())
		if err != nil {
			return err
		}
		args.ComputeUnitPriceMicroLamports = pick(price.set, &price.value, nil)
		return a.runAction(cmd.Context(), sandbox.Action{Action: sandbox.ActionSwap, Args: args}, flags)
	}
	return cmd
}

func (a *app) quoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "quote", Short: "Show what a swap would give now, with its price impact, fees and venue", Args: cobra.NoArgs,
		Example: "  a4 sandbox quote --from SOL --to MINT --amount 100000000",
	}
	readArgs := a.swapFlags(cmd)
	cmd.RunE = a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
		args, err := readArgs(ctx)
		if err != nil {
			return err
		}
		quote, err := box.Quote(ctx, args)
		if err != nil {
			return err
		}
		return a.print(quote, func() { a.writeQuote(quote) })
	})
	return cmd
}

func (a *app) writeQuote(quote *sandbox.Quote) {
	var lines facts
	lines.add("pay", a.sideAmount(quote.AmountIn, quote.From))
	lines.add("get", a.sideAmount(quote.AmountOut, quote.To))
	lines.add("at least", a.sideAmount(quote.MinOut, quote.To))
	lines.add("price impact", fmt.Sprintf("%d.%02d%%", quote.PriceImpactBps/100, quote.PriceImpactBps%100))
	for _, fee := range quote.Fees {
		lines.add("venue's fee", a.sideAmount(fee.Amount, fee.Mint))
	}
	lines.add("venue", strings.TrimSpace(quote.Venue+" "+quote.Market))
	a.table("", lines)
}

// sideAmount writes an amount of SOL or of a mint, in whole tokens if the mint could be read.
func (a *app) sideAmount(amount sandbox.Amount, side string) string {
	if side == sandbox.SOL {
		return wording.SOL(amount)
	}
	mint, known := a.mints.Mint(side)
	if !known {
		return fmt.Sprintf("%d raw units of %s", amount, side)
	}
	return wording.Tokens(amount, mint.Decimals, mint.MintTraits) + " " + wording.Claimed(side, mint.MintTraits)
}

func (a *app) mintCommand() *cobra.Command {
	return &cobra.Command{
		Use: "token MINT", Short: "Show a token's name, authorities, extensions, venues and liquidity", Args: cobra.ExactArgs(1),
		RunE: a.onSandbox(func(ctx context.Context, box *client.Sandbox, args []string) error {
			token, err := box.Token(ctx, strings.TrimSpace(args[0]))
			if err != nil {
				return err
			}
			return a.print(token, func() { a.writeMint(token) })
		}),
	}
}

func (a *app) writeMint(token *sandbox.Token) {
	var lines facts
	lines.add("mint", wording.Claimed(token.Mint.Mint, token.MintTraits))
	if token.Name != "" {
		lines.add("name", fmt.Sprintf("issuer says %q", token.Name))
	}
	lines.add("decimals", fmt.Sprint(token.Decimals))
	lines.add("supply", wording.Tokens(token.Supply, token.Decimals, token.MintTraits))
	lines.add("mint authority", cmp.Or(token.MintAuthority, "none"))
	lines.add("freeze authority", cmp.Or(token.FreezeAuthority, "none"))
	lines.add("permanent delegate", cmp.Or(token.PermanentDelegate, "none"))
	lines.add("transfer hook", cmp.Or(token.TransferHook, "none"))
	lines.add("transfer fee", fmt.Sprintf("%d bps", token.TransferFeeBps))
	lines.add("extensions", listOr(token.Extensions, "none"))
	for _, venue := range token.Venues {
		lines.add("venue", fmt.Sprintf("%s %s, holding %s%s", venue.Venue, venue.Market, a.sideAmount(venue.Liquidity, venue.Against),
			pick(venue.Enabled, "", "; the rules do not enable it")))
	}
	if len(token.Venues) == 0 {
		lines.add("venue", "no curve, and no pool among the rules' markets")
	}
	a.table("", lines)
}
