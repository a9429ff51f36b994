package wording

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"paddock/sandbox"
)

// MintsPerLookUp is the most mints that the API describes at once.
const MintsPerLookUp = 50

// Mints remembers how tokens are shown. The zero value knows none, and shows each by its address.
type Mints struct {
	// LookUp asks the API. A mint that it fails for is shown by its address, with unscaled amounts.
	LookUp func(mints ...string) (*sandbox.Page[sandbox.Mint], error)
	known  map[string]sandbox.Mint
}

// Learn looks many mints up together, ahead of their use.
func (m *Mints) Learn(mints ...string) {
	if m.known == nil {
		m.known = map[string]sandbox.Mint{}
	}
	var missing []string
	for _, mint := range mints {
		if _, asked := m.known[mint]; !asked && m.LookUp != nil {
			m.known[mint], missing = sandbox.Mint{}, append(missing, mint)
		}
	}
	for some := range slices.Chunk(missing, MintsPerLookUp) {
		page, err := m.LookUp(some...)
		if err != nil {
			return
		}
		for _, mint := range page.Items {
			m.known[mint.Mint] = mint
		}
	}
}

// LearnFrom is Learn for the mints that records moved.
func (m *Mints) LearnFrom(records []sandbox.Record) *Mints {
	var mints []string
	for i := range records {
		for _, token := range records[i].TokenDeltas {
			mints = append(mints, token.Mint)
		}
	}
	m.Learn(mints...)
	return m
}

// Mint gives a mint's description, and whether the API had one.
func (m *Mints) Mint(mint string) (sandbox.Mint, bool) {
	m.Learn(mint)
	return m.known[mint], m.known[mint].Mint != ""
}

func (m *Mints) Of(mint string) sandbox.MintTraits {
	m.Learn(mint)
	return m.known[mint].MintTraits
}

// Change writes a token's change in whole tokens, after its sign.
func (m *Mints) Change(token sandbox.TokenDelta) string {
	return withSign(token.Delta, Tokens(token.Delta.Magnitude, token.Decimals, m.Of(token.Mint)))
}

// Claim writes a token's symbol as what it is: its issuer's word.
func Claim(traits sandbox.MintTraits) string {
	if traits.Symbol == "" {
		return ""
	}
	return "issuer says " + traits.Symbol
}

// Claimed puts a token's symbol, if it has one, beside its address.
func Claimed(address string, traits sandbox.MintTraits) string {
	if traits.Symbol == "" {
		return address
	}
	return address + " (" + Claim(traits) + ")"
}

// Tokens writes raw units as wallets show them: in whole tokens, times the mint's multiplier.
func Tokens(amount sandbox.Amount, decimals uint8, traits sandbox.MintTraits) string {
	scaled := new(big.Rat).SetUint64(uint64(amount))
	scaled.Mul(scaled, multiplier(traits))
	return pointed(new(big.Int).Quo(scaled.Num(), scaled.Denom()).String(), decimals)
}

// ParseTokens reads what Tokens writes, with or without the token's symbol, as the fewest raw units that show as much.
func ParseTokens(text string, mint sandbox.Mint) (sandbox.Amount, error) {
	name := Short(mint.Mint)
	number, unit, _ := strings.Cut(strings.TrimSpace(text), " ")
	if unit = strings.TrimSpace(unit); unit != "" && !slices.ContainsFunc(
		[]string{mint.Symbol, mint.Mint, name, Claimed(name, mint.MintTraits), Claimed(mint.Mint, mint.MintTraits)},
		func(known string) bool { return strings.EqualFold(known, unit) }) {
		return 0, fmt.Errorf("%.20q is no name of %s", unit, name)
	}
	shown, err := ParseDecimal(number, mint.Decimals, name)
	if err != nil {
		return 0, err
	}
	exact := new(big.Rat).SetUint64(uint64(shown))
	exact.Quo(exact, multiplier(mint.MintTraits))
	units := new(big.Int).Quo(exact.Num(), exact.Denom())
	if !exact.IsInt() {
		units.Add(units, big.NewInt(1))
	}
	if !units.IsUint64() {
		return 0, fmt.Errorf("that is more %s than there can be", name)
	}
	return sandbox.Amount(units.Uint64()), nil
}

// multiplier takes the number as its issuer wrote it: 1.1 is eleven tenths, which no float is.
func multiplier(traits sandbox.MintTraits) *big.Rat {
	if exact, ok := new(big.Rat).SetString(strconv.FormatFloat(traits.Multiplier, 'g', -1, 64)); ok && exact.Sign() > 0 {
		return exact
	}
	return big.NewRat(1, 1)
}

// Marks lists what a holder must know of a balance: that it cannot move, or that it is not shown in plain units.
func Marks(token sandbox.TokenHolding) (marks []string) {
	switch token.FrozenAmount {
	case 0:
	case token.Amount:
		marks = append(marks, "frozen")
	default:
		marks = append(marks, Tokens(token.FrozenAmount, token.Decimals, token.MintTraits)+" frozen")
	}
	if token.Paused {
		marks = append(marks, "paused by its issuer")
	}
	if token.NonTransferable {
		marks = append(marks, "non-transferable")
	}
	if token.Multiplier != 0 {
		marks = append(marks, fmt.Sprintf("scaled ×%.6g", token.Multiplier))
	}
	return marks
}
