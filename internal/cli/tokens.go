package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// symbolPatience is how long output waits for the symbols of its tokens.
const symbolPatience = 3 * time.Second

type mintReader func(ctx context.Context, mints ...string) (*sandbox.Page[sandbox.Mint], error)

// readMintsWith is called once there is a client. Commands that have none show tokens by their address.
func (a *app) readMintsWith(read mintReader) {
	a.readMints = read
	a.mints.LookUp = func(mints ...string) (*sandbox.Page[sandbox.Mint], error) {
		ctx, cancel := context.WithTimeout(context.Background(), symbolPatience)
		defer cancel()
		return read(ctx, mints...)
	}
}

// tokenFlags are the two ways to give an amount of a token.
type tokenFlags struct {
	units *parsed[sandbox.Quantity]
	whole *parsed[string]
}

func newTokenFlags(cmd *cobra.Command, purpose string) tokenFlags {
	flags := tokenFlags{
		units: parsedFlag(cmd, "amount", "the token's raw `units` "+purpose+", or all", orAll(parseUnits)),
		whole: parsedFlag(cmd, "tokens", "whole `tokens` "+purpose+", as holdings show them, or all", nonEmpty),
	}
	cmd.MarkFlagsMutuallyExclusive("amount", "tokens")
	return flags
}

func (f tokenFlags) given() bool { return f.units.set || f.whole.set }

// quantity gives the amount in raw units, or nil if there is none.
func (a *app) quantity(ctx context.Context, flags tokenFlags, mint string) (*sandbox.Quantity, error) {
	if !flags.whole.set {
		return pick(flags.units.set, &flags.units.value, nil), nil
	}
	if mint == "" {
		return nil, usagef("--tokens goes with --mint")
	}
	// Making a handle makes the client.
	if _, err := a.handle(""); err != nil {
		return nil, err
	}
	found, err := a.readMints(ctx, mint)
	if err != nil {
		return nil, err
	}
	if len(found.Items) == 0 {
		return nil, usagef("%s is not a token's mint", mint)
	}
	quantity, err := orAll(func(text string) (sandbox.Amount, error) { return wording.ParseTokens(text, found.Items[0]) })(flags.whole.value)
	if err != nil {
		return nil, usagef("--tokens: %v", err)
	}
	return &quantity, nil
}

// tokenChange writes a change in whole tokens, then the address in the given form, and what a transfer fee took of it.
func (a *app) tokenChange(token sandbox.TokenDelta, address string) string {
	traits := a.mints.Of(token.Mint)
	text := a.mints.Change(token) + " " + wording.Claimed(address, traits)
	if token.TransferFee > 0 {
		text += " including a transfer fee of " + wording.Tokens(token.TransferFee, token.Decimals, traits)
	}
	return text
}
