package cli

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"paddock/sandbox"
)

const (
	maxSlippageBps          = 10_000
	firstReleaseSlippageBps = 100
)

func (a *app) buyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "buy MINT", Short: "Buy a Pump.fun coin, on its curve or its pool",
		Example: "  a4 sandbox buy MINT --sol 0.1 --slippage-bps 200",
	}
	spend := solFlags(cmd, "to spend")
	cmd.MarkFlagsOneRequired("lamports", "sol")
	a.trade(cmd, "buy", "lamports", func(string) (*sandbox.Quantity, error) { return spend(), nil })
	return cmd
}

func (a *app) sellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sell MINT", Short: "Sell a Pump.fun coin, on its curve or its pool",
		Example: "  a4 sandbox sell MINT --all",
	}
	amount := newTokenFlags(cmd, "to sell")
	all := cmd.Flags().Bool("all", false, "sell all that the sandbox holds")
	cmd.MarkFlagsOneRequired("amount", "tokens", "all")
	cmd.MarkFlagsMutuallyExclusive("amount", "tokens", "all")
	a.trade(cmd, "sell", "amount", func(mint string) (*sandbox.Quantity, error) {
		if !amount.given() {
			return &sandbox.Quantity{All: *all}, nil
		}
		return a.quantity(cmd.Context(), amount, mint)
	})
	return cmd
}

// trade gives a command the flags and the body that buy and sell share.
func (a *app) trade(cmd *cobra.Command, function, sizeKey string, size func(mint string) (*sandbox.Quantity, error)) {
	mint := cmd.Flags().String("mint", "", "the coin's `mint`, in place of the argument")
	slippage := parsedFlag(cmd, "slippage-bps", "how far the price may move against you, in `hundredths` of a percent (default 100)", between(0, maxSlippageBps))
	price := parsedFlag(cmd, "compute-unit-price", "the priority fee, in `micro-lamports` per compute unit", parseUnits)
	flags := newActFlags(cmd)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 1) == (*mint != "") {
			return usagef("name the coin's mint, once")
		}
		coin := strings.TrimSpace(*mint + strings.Join(args, ""))
		quantity, err := size(coin)
		if err != nil {
			return err
		}
		input := map[string]json.RawMessage{"mint": rawJSON(coin), sizeKey: rawJSON(*quantity)}
		if slippage.set {
			input["slippageBps"] = rawJSON(slippage.value) // The server's default keeps within the rules.
		}
		action := sandbox.Action{Action: sandbox.ActionCall, Args: sandbox.Args{
			Program: "Pump.fun", Function: function, Input: input, ComputeUnitPriceMicroLamports: pick(price.set, &price.value, nil),
		}}
		err = a.runAction(cmd.Context(), action, flags)
		if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && refusal.Code == sandbox.CodeIdempotencyKeyReused && !slippage.set {
			// The key may be from the first release, which sent its default. Since the key is taken, this can only replay.
			action.Args.Input["slippageBps"] = rawJSON(firstReleaseSlippageBps)
			return a.runAction(cmd.Context(), action, flags)
		}
		return err
	}
}

func rawJSON[T string | int | sandbox.Quantity](value T) json.RawMessage {
	text, _ := json.Marshal(value) // These types always encode.
	return text
}
