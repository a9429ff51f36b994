package kamino

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/chain/internal/onchain"
)

// fractionBits is the scale of the fields whose names end in Sf or Bsf.
const fractionBits = 60

// obligation is one wallet's deposits and borrows in one market.
type obligation struct {
	market            solana.PublicKey
	deposits, borrows []entry
	reserveLayout     *idl.Layout
}

type entry struct {
	reserve solana.PublicKey
	// amount is in collateral units for a deposit. For a borrow it is a scaled amount, as of the cumulative rate.
	amount, rate *big.Int
}

// describeObligation gives an obligation's deposits and borrows in token amounts, which takes a read of their reserves.
func describeObligation(ctx context.Context, reader onchain.Reader, minSlot uint64, description *idl.IDL, data []byte) (map[string]any, error) {
	o, ok := parseObligation(description, data)
	if !ok {
		return nil, nil
	}
	accounts, _, err := reader.Accounts(ctx, minSlot, o.reserves()...)
	if err != nil {
		return nil, err
	}
	states := map[solana.PublicKey][]byte{}
	for _, account := range accounts {
		if account != nil && account.Owner == program {
			states[account.Address] = account.Data
		}
	}
	return o.describe(states), nil
}

// parseObligation fails unless the data is an obligation.
func parseObligation(description *idl.IDL, data []byte) (*obligation, bool) {
	layout, hasObligation := description.AccountType("Obligation")
	reserveLayout, hasReserve := description.AccountType("Reserve")
	if !hasObligation || !hasReserve {
		return nil, false
	}
	f := fields{layout: layout, data: data}
	o := &obligation{market: f.key("lendingMarket"), reserveLayout: reserveLayout}
	for _, at := range f.elements("deposits") {
		if e := (entry{reserve: f.key(at + "depositReserve"), amount: f.number(at + "depositedAmount")}); !e.reserve.IsZero() {
			o.deposits = append(o.deposits, e)
		}
	}
	for _, at := range f.elements("borrows") {
		if reserve := f.key(at + "borrowReserve"); !reserve.IsZero() {
			o.borrows = append(o.borrows, entry{reserve, f.number(at + "borrowedAmountSf"), f.number(at + "cumulativeBorrowRateBsf.value")})
		}
	}
	return o, !f.failed
}

// reserves lists the accounts that describe needs.
func (o *obligation) reserves() []solana.PublicKey {
	var reserves []solana.PublicKey
	for _, e := range slices.Concat(o.deposits, o.borrows) {
		reserves = append(reserves, e.reserve)
	}
	return reserves
}

// describe counts interest up to each reserve's last refresh. It rounds deposits down and borrows up, as the program does.
func (o *obligation) describe(reserves map[solana.PublicKey][]byte) map[string]any {
	deposits, borrows := []any{}, []any{}
	for _, e := range o.deposits {
		line := o.line(e, reserves[e.reserve], deposited)
		line["collateralAmount"] = e.amount.String()
		deposits = append(deposits, line)
	}
	for _, e := range o.borrows {
		borrows = append(borrows, o.line(e, reserves[e.reserve], owed))
	}
	return map[string]any{"market": o.market.String(), "deposits": deposits, "borrows": borrows}
}

func (o *obligation) line(e entry, reserveData []byte, worth func(entry, *fields) *big.Int) map[string]any {
	reserve := &fields{layout: o.reserveLayout, data: reserveData}
	line := map[string]any{
		"reserve": e.reserve.String(), "mint": reserve.key("liquidity.mintPubkey").String(),
		"amount": worth(e, reserve).String(), "decimals": reserve.number("liquidity.mintDecimals").String(),
	}
	if reserve.failed {
		return map[string]any{"reserve": e.reserve.String(), "error": "the reserve could not be read"}
	}
	return line
}

// deposited is the deposit's share of all that the reserve holds and is owed, less its fees.
func deposited(e entry, reserve *fields) *big.Int {
	total := reserve.number("liquidity.totalAvailableAmount")
	total.Lsh(total, fractionBits).Add(total, reserve.number("liquidity.borrowedAmountSf"))
	for _, fee := range []string{"accumulatedProtocolFeesSf", "accumulatedReferrerFeesSf", "pendingReferrerFeesSf"} {
		total.Sub(total, reserve.number("liquidity."+fee))
	}
	shares := reserve.number("collateral.mintTotalSupply")
	if shares.Sign() == 0 || total.Sign() <= 0 {
		return e.amount // an empty reserve trades one for one
	}
	return total.Mul(total, e.amount).Div(total, shares).Rsh(total, fractionBits)
}

// owed grows the debt by the reserve's cumulative rate since the obligation last saw it.
func owed(e entry, reserve *fields) *big.Int {
	debt := new(big.Int).Set(e.amount)
	if rate := reserve.number("liquidity.cumulativeBorrowRateBsf.value"); e.rate.Sign() > 0 && rate.Cmp(e.rate) > 0 {
		debt.Mul(debt, rate).Div(debt, e.rate)
	}
	return debt.Add(debt, big.NewInt(1<<fractionBits-1)).Rsh(debt, fractionBits)
}

// fields reads an account and remembers whether any field was missing.
type fields struct {
	layout *idl.Layout
	data   []byte
	failed bool
}

func (f *fields) key(path string) solana.PublicKey {
	key, ok := f.layout.Key(f.data, path)
	f.failed = f.failed || !ok
	return key
}

// number reads an unsigned integer, or an array of words as one.
func (f *fields) number(path string) *big.Int {
	raw, _, ok := f.layout.Bytes(f.data, path)
	f.failed = f.failed || !ok
	bigEndian := slices.Clone(raw)
	slices.Reverse(bigEndian)
	return new(big.Int).SetBytes(bigEndian)
}

// elements gives the start of the path of each element of an array.
func (f *fields) elements(array string) []string {
	t, ok := f.layout.TypeOf(array)
	if !ok {
		f.failed = true
		return nil
	}
	paths := make([]string, t.Len)
	for i := range paths {
		paths[i] = fmt.Sprintf("%s.%d.", array, i)
	}
	return paths
}
