package jobs

import (
	"context"

	"paddock/guard"
	"paddock/internal/base/metrics"
)

// vetMints reads the mints that an action acquires, for the guard to judge. There are none unless the rules refuse some trait.
func (s *stages) vetMints(ctx context.Context, o *order, t *trial, verdict *guard.Verdict) error {
	mints := verdict.MintsToVet()
	if len(mints) == 0 {
		return nil
	}
	accounts, _, err := s.RPC.Accounts(ctx, t.trace.Slot, mints...)
	if err != nil {
		return s.failed(metrics.StageGuard, err)
	}
	for i, mint := range mints {
		if refusal := o.guard.VetMint(mint, accounts[i]); refusal != nil {
			return refusal
		}
	}
	return nil
}
