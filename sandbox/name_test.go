package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Wallets are derived from these forms: a change here loses people their recovery.
func TestNormalizeName_KeepsItsForms(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"demo": "demo", "\ufeff Night\tBot\r\n": "night bot", "Cafe\u0301": "café", "ＢＯＴ－１": "bot-1", "a_b.c-d": "a_b.c-d", "<B>/x": "<b>/x",
	} {
		got, err := NormalizeName(given)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, given := range []string{"", " ", "..", "/", "a\x00", "a\x1b[2J", "a\u202eb", "\xff", strings.Repeat("é", 65), "6F1C2C43-6d3c-4a51-9b8e-0e3c1e2a7b10"} {
		_, err := NormalizeName(given)
		assert.Error(t, err, "%q", given)
	}
}

func TestNormalizeName_LeavesItsOwnResultAlone(t *testing.T) {
	t.Parallel()
	for c := rune(0); c < 0x3000; c++ {
		for _, given := range []string{"A" + string(c), string(c) + "\u0301"} {
			if name, err := NormalizeName(given); err == nil {
				again, err := NormalizeName(name)
				require.NoError(t, err)
				require.Equal(t, name, again, "%q", given)
			}
		}
	}
}
