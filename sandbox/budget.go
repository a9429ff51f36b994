package sandbox

import (
	"errors"
	"fmt"
	"time"
)

// MaxBudgets is the most budgets that one owner may have.
const MaxBudgets = 100

// BudgetTerms caps several sandboxes together, over a rolling window. At least one of the two amounts is set.
type BudgetTerms struct {
	// Labels picks the sandboxes that have all of them. None picks all the owner's, later ones too.
	Labels []string `json:"labels,omitempty"`
	// Lamports caps their outflow. Exits and withdrawals pass it.
	Lamports *Amount `json:"lamports,omitempty"`
	// LossLamports is the loss past which they go to exits only.
	LossLamports  *Amount `json:"lossLamports,omitempty"`
	WindowSeconds int64   `json:"windowSeconds"`
}

// Budget is a shared cap as it stands.
type Budget struct {
	Name string `json:"name"`
	BudgetTerms
	// Sandboxes counts those that it covers.
	Sandboxes int `json:"sandboxes"`
	// Used is their settled outflow in the window, and Reserved the worst case of their actions in flight.
	Used     Amount `json:"used"`
	Reserved Amount `json:"reserved"`
	// Remaining is what is left of Lamports, if that is set.
	Remaining *Amount   `json:"remaining,omitempty"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Validate checks the amounts and the window. Its error starts with the key at fault.
func (t BudgetTerms) Validate() error {
	switch {
	case t.Lamports == nil && t.LossLamports == nil:
		return errors.New("lamports: a budget needs it, or lossLamports, or both")
	case t.Lamports != nil && *t.Lamports == 0:
		return errors.New("lamports: it must be above 0; to stop all spending, pause the sandboxes")
	case t.LossLamports != nil && *t.LossLamports == 0:
		return errors.New("lossLamports: it must be above 0")
	case t.WindowSeconds < 1 || t.WindowSeconds > MaxWindowSeconds:
		return fmt.Errorf("windowSeconds: it must be from 1 to %d, which is 366 days", MaxWindowSeconds)
	}
	return nil
}
