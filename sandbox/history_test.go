package sandbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestParseSince_AsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 11, 12, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"30m": "2026-11-12T09:30:00Z", "24H": "2026-11-11T10:00:00Z", " 7 days ": "2026-11-05T10:00:00Z", "1h30m": "2026-11-12T08:30:00Z",
		"2026-11-01": "2026-11-01T00:00:00Z", "2026-11-01 08:15:00": "2026-11-01T08:15:00Z", "2026-11-01t08:15z": "2026-11-01T08:15:00Z",
		"2026/11/1": "2026-11-01T00:00:00Z", "1 nov 2026": "2026-11-01T00:00:00Z", "2026-11-01 08:15:00 UTC": "2026-11-01T08:15:00Z",
		"2026-11-01T08:15:00+02:00": "2026-11-01T06:15:00Z",
	} {
		got, err := sandbox.ParseSince(text, now)
		require.NoError(t, err, text)
		require.Equal(t, want, got.Format(time.RFC3339), text)
	}
	for _, text := range []string{"", "7", "-1h", "1.5h", "3 months", "01/02/2026", "2026-13-01", "99999999999999w", "15000w15000w"} {
		_, err := sandbox.ParseSince(text, now)
		require.ErrorContains(t, err, "is not a time", text)
	}
}
