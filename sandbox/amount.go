// Package sandbox is Paddock's vocabulary: rules, actions, records, refusals, holdings and grants.
// It holds plain types and does no I/O. Addresses are base58 strings.
package sandbox

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Amount counts lamports or a token's raw units. JSON holds it as a decimal string; an exact JSON integer is read too.
type Amount uint64

func (a Amount) String() string { return strconv.FormatUint(uint64(a), 10) }

// MarshalText writes the decimal digits.
func (a Amount) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(a), 10), nil }

// UnmarshalText reads decimal digits.
func (a *Amount) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number from 0 to %d", text, uint64(math.MaxUint64))
	}
	*a = Amount(value)
	return nil
}

// UnmarshalJSON reads a decimal string or an exact integer.
func (a *Amount) UnmarshalJSON(data []byte) error { return a.UnmarshalText(bytes.Trim(data, `"`)) }

// Plus adds without wrapping: a sum too large to hold stays at the largest amount, which no limit admits.
func (a Amount) Plus(b Amount) Amount {
	sum, carry := bits.Add64(uint64(a), uint64(b), 0)
	if carry != 0 {
		return math.MaxUint64
	}
	return Amount(sum)
}

// Minus subtracts, stopping at zero.
func (a Amount) Minus(b Amount) Amount { return a - min(a, b) }

// Delta is a signed change of an Amount. An int64 cannot hold every token's. JSON holds it as a decimal string.
type Delta struct {
	Negative  bool
	Magnitude Amount
}

// Change is the delta from one balance to another.
func Change(before, after Amount) Delta {
	if after < before {
		return Delta{Negative: true, Magnitude: before - after}
	}
	return Delta{Magnitude: after - before}
}

func (d Delta) String() string {
	if d.Negative {
		return "-" + d.Magnitude.String()
	}
	return d.Magnitude.String()
}

// MarshalText writes the decimal digits, after a minus sign for a loss.
func (d Delta) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads decimal digits with an optional sign.
func (d *Delta) UnmarshalText(text []byte) error {
	digits, negative := bytes.CutPrefix(bytes.TrimPrefix(bytes.TrimSpace(text), []byte("+")), []byte("-"))
	if err := d.Magnitude.UnmarshalText(digits); err != nil {
		return err
	}
	d.Negative = negative && d.Magnitude != 0
	return nil
}

// UnmarshalJSON reads a decimal string or an exact integer.
func (d *Delta) UnmarshalJSON(data []byte) error { return d.UnmarshalText(bytes.Trim(data, `"`)) }
