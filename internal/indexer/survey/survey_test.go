package survey

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseLabels_ReadsAListAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	labels, err := ParseLabels("\ufeffDesk  A , bots,,BOTS\r\n")
	require.NoError(t, err)
	require.Equal(t, []string{"bots", "desk a"}, labels)

	_, err = ParseLabels("a\x00b")
	require.ErrorContains(t, err, "does not print")
	var many strings.Builder
	for i := range maxLabels + 1 {
		fmt.Fprintf(&many, "%d,", i)
	}
	_, err = ParseLabels(many.String())
	require.ErrorContains(t, err, "100 is the most")
}
