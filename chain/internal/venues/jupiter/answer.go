package jupiter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/sandbox"
)

const (
	maxTables = 8
	// maxHops and maxNamed are more than a transaction has room for. An account may be named many times.
	maxHops, maxNamed = 32, 255
)

// answerJSON is all that is read of the API's answer.
type answerJSON struct {
	SwapInstruction struct {
		ProgramID solana.PublicKey
		Accounts  []struct {
			Pubkey               solana.PublicKey
			IsSigner, IsWritable bool
		}
		Data []byte
	}
	AddressesByLookupTableAddress map[solana.PublicKey]json.RawMessage
	// PriceImpactPct is a ratio, in spite of its name.
	PriceImpactPct json.Number
	RoutePlan      []struct {
		SwapInfo struct{ OutputMint solana.PublicKey }
	}
}

// answer is a route whose bytes are for the order that was asked for.
type answer struct {
	route    jupiter.Route
	accounts solana.AccountMetaSlice
	data     []byte
	tables   []solana.PublicKey
	// priceImpactBps is the API's word. It is shown in a quote, and no rule rests on it.
	priceImpactBps uint64
}

func readAnswer(body []byte, order build.Order, wallet solana.PublicKey) (*answer, error) {
	var sent answerJSON
	if json.Unmarshal(body, &sent) != nil || len(sent.SwapInstruction.Accounts) > maxNamed || len(sent.RoutePlan) > maxHops {
		return nil, notAsked("cannot be read")
	}
	a := &answer{data: sent.SwapInstruction.Data}
	for _, account := range sent.SwapInstruction.Accounts {
		if account.IsSigner && account.Pubkey != wallet {
			return nil, notAsked(fmt.Sprintf("needs the signature of %s", account.Pubkey))
		}
		a.accounts = append(a.accounts, solana.NewAccountMeta(account.Pubkey, account.IsWritable, account.IsSigner))
	}
	var readable bool
	if a.route, readable = jupiter.Read(a.accounts.GetKeys(), a.data); !readable || sent.SwapInstruction.ProgramID != jupiter.ID {
		return nil, notAsked(fmt.Sprintf("is not Jupiter's %s or %s", jupiter.Direct, jupiter.Shared))
	}
	if err := a.check(order, wallet, sent.mintsBetween()); err != nil {
		return nil, err
	}
	a.tables = slices.SortedFunc(maps.Keys(sent.AddressesByLookupTableAddress), func(a, b solana.PublicKey) int { return bytes.Compare(a[:], b[:]) })
	a.tables = a.tables[:min(len(a.tables), maxTables)]
	if impact, err := sent.PriceImpactPct.Float64(); err == nil {
		a.priceImpactBps = uint64(min(math.Abs(impact), 1) * jupiter.Whole)
	}
	return a, nil
}

// mintsBetween lists the tokens that the API says the route passes through, with wrapped SOL, which most do.
func (a *answerJSON) mintsBetween() []solana.PublicKey {
	mints := []solana.PublicKey{baseline.WrappedSOL}
	for _, hop := range a.RoutePlan {
		mints = append(mints, hop.SwapInfo.OutputMint)
	}
	return mints
}

// check holds the bytes to the order. It also drops early what the guard would refuse, so that another venue's offer wins.
func (a *answer) check(order build.Order, wallet solana.PublicKey, between []solana.PublicKey) error {
	route := &a.route
	switch {
	case route.Source.Mint != order.From || route.Destination.Mint != order.To:
		return notAsked(fmt.Sprintf("swaps %s for %s, which is not the pair that was asked for", route.Source.Mint, route.Destination.Mint))
	case route.Amount != order.Amount:
		return notAsked(fmt.Sprintf("spends %d, and the order is for %d", route.Amount, order.Amount))
	case route.Quote == 0:
		return notAsked("pays nothing")
	}
	flaw := route.Flaw(wallet)
	if other, found := route.OtherAccount(wallet, a.accounts.GetKeys(), between); flaw == "" && found {
		flaw = jupiter.UsesOther(other)
	}
	if flaw != "" {
		return refuse(sandbox.CodeDestinationNotAllowed, flaw)
	}
	return nil
}

func notAsked(flaw string) error { return refuse(sandbox.CodeGuardInstructionNotAllowlisted, flaw) }

func refuse(code sandbox.Code, flaw string) error {
	refusal := sandbox.Refuse(code, "Jupiter's route %s.", flaw).WithHint(jupiter.Hint)
	refusal.Program = jupiter.ID.String()
	return refusal
}
