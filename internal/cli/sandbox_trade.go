package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"paddock/sandbox"
)

const maxSlippageBps = 10_000

func (a *app) buyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "buy MINT", Short: "Buy a Pump.fun coin, on its curve or its pool",
		Example: "  a4 sandbox buy MINT --sol 0.1 --slippage-bps 200",
	}
	spend := solFlags(cmd, "to spend")
	cmd.MarkFlagsOneRequired("lamports", "sol")
	a.trade(cmd, "buy", func() (string, sandbox.Quantity) { return "lamports", *spend() })
	return cmd
}

func (a *app) sellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sell MINT", Short: "Sell a Pump.fun coin, on its curve or its pool",
		Example: "  a4 sandbox sell MINT --all",
	}
	amount := parsedFlag(cmd, "amount", "raw `units` to sell, or all", orAll(parseUnits))
	all := cmd.Flags().Bool("all", false, "sell all that the sandbox holds")
	cmd.MarkFlagsOneRequired("amount", "all")
	cmd.MarkFlagsMutuallyExclusive("amount", "all")
	a.trade(cmd, "sell", func() (string, sandbox.Quantity) {
		return "amount", pick(*all, sandbox.Quantity{All: true}, amount.value)
	})
	return cmd
}

// trade gives a command the flags and the body that buy and sell share.
func (a *app) trade(cmd *cobra.Command, function string, size func() (key string, quantity sandbox.Quantity)) {
	mint := cmd.Flags().String("mint", "", "the coin's `mint`, in place of the argument")
	slippage := parsedFlag(cmd, "slippage-bps", "how far the price may move against you, in `hundredths` of a percent (default 100)", between(0, maxSlippageBps))
	price := parsedFlag(cmd, "compute-unit-price", "the priority fee, in `micro-lamports` per compute unit", parseUnits)
	flags := newActFlags(cmd)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 1) == (*mint != "") {
			return usagef("name the coin's mint, once")
		}
		key, quantity := size()
		input := map[string]json.RawMessage{
			"mint":        rawJSON(strings.TrimSpace(*mint + strings.Join(args, ""))),
			"slippageBps": rawJSON(pick(slippage.set, slippage.value, 100)),
			key:           rawJSON(quantity),
		}
		return a.runAction(cmd.Context(), sandbox.Action{Action: sandbox.ActionCall, Args: sandbox.Args{
			Program: "Pump.fun", Function: function, Input: input, ComputeUnitPriceMicroLamports: pick(price.set, &price.value, nil),
		}}, flags)
	}
}

func rawJSON[T string | int | sandbox.Quantity](value T) json.RawMessage {
	text, _ := json.Marshal(value) // These types always encode.
	return text
}
