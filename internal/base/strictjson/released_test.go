package strictjson_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// An owner's signature covers a document's text, so no later parser may read that text differently. Each line of the
// table is a quoted document, a tab, and what release fe59d6e made of it.
func TestDecode_ReadsRulesAsTheReleaseDid(t *testing.T) {
	t.Parallel()
	table, err := os.ReadFile("testdata/released_rules.tsv")
	require.NoError(t, err)
	require.NotEmpty(t, table)
	for line := range strings.Lines(string(table)) {
		quoted, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
		text, err := strconv.Unquote(quoted)
		require.NoError(t, err)
		require.Equal(t, want, rulesOutcome(text), quoted)
	}
}

// rulesOutcome gives the rules that were read, or the line of the fault.
func rulesOutcome(text string) string {
	rules, err := sandbox.ParseRules([]byte(text))
	if fault, ok := errors.AsType[*strictjson.Error](err); ok {
		return fmt.Sprintf("unreadable at line %d", fault.Line)
	}
	if err != nil {
		return "invalid"
	}
	read, _ := json.Marshal(rules)
	return string(read)
}
