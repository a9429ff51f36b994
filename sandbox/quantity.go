package sandbox

import (
	"bytes"
	"fmt"
)

// Quantity is an amount, or all that there is. JSON holds it as a decimal string or as "all".
type Quantity struct {
	All    bool
	Amount Amount
}

// MarshalText writes "all" or the decimal digits.
func (q Quantity) MarshalText() ([]byte, error) {
	if q.All {
		return []byte("all"), nil
	}
	return q.Amount.MarshalText()
}

// UnmarshalText reads "all", in any letter case, or decimal digits.
func (q *Quantity) UnmarshalText(text []byte) error {
	*q = Quantity{All: bytes.EqualFold(bytes.TrimSpace(text), []byte("all"))}
	if q.All {
		return nil
	}
	if err := q.Amount.UnmarshalText(text); err != nil {
		return fmt.Errorf(`%w, or "all"`, err)
	}
	return nil
}

// UnmarshalJSON reads "all", a decimal string or an exact integer.
func (q *Quantity) UnmarshalJSON(data []byte) error { return q.UnmarshalText(bytes.Trim(data, `"`)) }
