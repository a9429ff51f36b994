package jobs

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/sandbox"
)

func TestParseUpdates_ReadsWholeUpdatesOfACutMessage(t *testing.T) {
	t.Parallel()
	id := rapid.Map(rapid.SliceOfN(rapid.Byte(), 16, 16), func(b []byte) uuid.UUID { return uuid.UUID(b) })
	status := rapid.SampledFrom([]sandbox.Status{"", sandbox.StatusSent, sandbox.StatusRejected})
	rapid.Check(t, func(r *rapid.T) {
		var (
			message []byte
			whole   []Update
		)
		cut := rapid.IntRange(0, 200).Draw(r, "cut")
		for range 4 {
			update := Update{id.Draw(r, "sandbox"), id.Draw(r, "action"), status.Draw(r, "status"), rapid.Bool().Draw(r, "done")}
			if message = appendUpdate(message, update); len(message) <= cut {
				whole = append(whole, update)
			}
		}
		require.Equal(r, whole, parseUpdates(string(message[:min(cut, len(message))])))
	})
}
