package indexer

import (
	"context"
	"time"
)

const falseExpiryInterval = 5 * time.Second

// reportFalseExpiries raises the alert for expired actions whose landing has turned up, whichever process found it.
func (ix *Indexer) reportFalseExpiries(ctx context.Context) (more bool, err error) {
	corrected, err := ix.Store.TakeFalseExpiries(ctx)
	for _, id := range corrected {
		ix.Metrics.FalseExpiry()
		ix.Logger.Error("an expired action had landed: its record is corrected", "action", id)
	}
	return false, err
}
