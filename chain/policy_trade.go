package chain

import (
	"math/bits"
	"slices"
	"strings"

	"paddock/chain/internal/idl"
	"paddock/internal/base/policy"
)

const wholeBps = 10_000

type swapFile struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Amount      string `json:"amount"`
}

type receiptFile struct {
	Mint    string `json:"mint"`
	Min     string `json:"min"`
	LessBps string `json:"lessBps"`
	Unless  string `json:"unless"`
}

type reserveFile struct {
	Account string `json:"account"`
	Type    string `json:"type"`
	Field   string `json:"field"`
}

// addTrade compiles the keys that say what a trade takes and gives.
func (c *instructionCompiler) addTrade(compiled *policy.Instruction, entry instructionFile) {
	if swap := entry.Swaps; swap != nil {
		compiled.Swaps = &policy.Swap{Source: c.ref(swap.Source), Destination: c.ref(swap.Destination), Amount: c.numberArg("swaps", swap.Amount)}
		if entry.Buys != "" || entry.Sells != "" || len(entry.Spends) > 0 {
			c.fail("it swaps, so it can have no buys, sells or spends")
		}
		if !slices.Contains(entry.Beneficiaries, swap.Source) || !slices.Contains(entry.Beneficiaries, swap.Destination) {
			c.fail("it swaps, so %s and %s must be beneficiaries", swap.Source, swap.Destination)
		}
	}
	if entry.Receives != nil {
		compiled.Receives = c.receipt(*entry.Receives)
	}
	if entry.Reserve != nil {
		compiled.Reserve = c.reserve(*entry.Reserve)
	}
	switch {
	case (entry.Receives != nil || entry.Reserve != nil) && !compiled.Trades():
		c.fail("receives and reserve need buys, sells or swaps")
	case entry.Reserve != nil && entry.Swaps != nil:
		c.fail("reserve: a swap is measured by the vaults that pay it")
	case entry.Receives != nil && entry.Receives.Mint != "" && entry.Sells == "":
		c.fail("receives: only a sale names a mint here")
	}
}

func (c *instructionCompiler) numberArg(key, name string) func([]byte) (uint64, bool) {
	layout, path := c.layout, strings.TrimPrefix(name, "args.")
	if argType, ok := layout.TypeOf(path); !ok || argType.Kind != idl.Uint || argType.Len > 8 {
		c.fail("%s: %q is not an unsigned argument of at most 64 bits", key, name)
	}
	return func(data []byte) (uint64, bool) { return layout.Uint64(data, path) }
}

func (c *instructionCompiler) receipt(file receiptFile) *policy.Receipt {
	least := c.numberArg("receives", file.Min)
	less := func([]byte) (uint64, bool) { return 0, true }
	if file.LessBps != "" {
		less = c.numberArg("receives", file.LessBps)
	}
	layout, flag := c.layout, strings.TrimPrefix(file.Unless, "args.")
	if argType, ok := layout.TypeOf(flag); flag != "" && (!ok || argType.Unwrapped().Kind != idl.Bool) {
		c.fail("receives: %q is not a flag among the arguments", file.Unless)
	}
	receipt := &policy.Receipt{Min: func(data []byte) uint64 {
		amount, _ := least(data)
		bps, readable := less(data)
		// A trailing flag may be left off the data, and is then false.
		if waived, _ := layout.Uint64(data, flag); (flag != "" && waived != 0) || !readable || bps > wholeBps {
			return 0
		}
		high, low := bits.Mul64(amount, wholeBps-bps)
		amount, _ = bits.Div64(high, low, wholeBps)
		return amount
	}}
	if file.Mint != "SOL" {
		receipt.Mint = c.one(file.Mint)
	}
	return receipt
}

func (c *instructionCompiler) reserve(file reserveFile) *policy.Reserve {
	reserve := &policy.Reserve{Account: c.ref(file.Account)}
	if file.Type == "" && file.Field == "" {
		return reserve
	}
	layout, ok := c.description.AccountType(file.Type)
	if !ok {
		c.fail("reserve: the IDL has no account type %q", file.Type)
		return nil
	}
	if fieldType, ok := layout.TypeOf(file.Field); !ok || fieldType.Kind != idl.Uint || fieldType.Len > 8 {
		c.fail("reserve: %s has no unsigned field %q of at most 64 bits", layout.Name, file.Field)
	}
	reserve.Field = func(data []byte) (uint64, bool) { return layout.Uint64(data, file.Field) }
	return reserve
}
