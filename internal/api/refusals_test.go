package api

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestErrorsPage_ListsEveryCodeAsItIsSent(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/errors.md")
	require.NoError(t, err)
	var want []string
	for _, code := range sandbox.Codes() {
		statuses := mapped(append([]int{statusOf(code)}, otherStatuses[code]...), func(status int) string { return fmt.Sprint(status) })
		rule, retryable := "", "no"
		if code.Rule() != "" {
			rule = "`" + code.Rule() + "` "
		}
		if sandbox.Refuse(code, "").Retryable {
			retryable = "yes"
		}
		want = append(want, fmt.Sprintf("| `%s` | %s | %s| %s |", code, strings.Join(statuses, ", "), rule, retryable))
	}
	assert.ElementsMatch(t, want, regexp.MustCompile("(?m)^\\| `sandbox-([^|]*\\|){4}").FindAllString(string(page), -1))
}
